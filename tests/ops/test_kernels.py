"""OpenCV's kernels give what the PyTorch definitions give, and both put things in the right place."""

import pytest
import torch

from phasecast.ops import (
    SharpSource,
    bands,
    enlarge,
    enlarge_bands,
    filtered,
    interleave,
    join_bands,
    opencv,
    positions,
    shrink,
    smooth,
    split_bands,
    to_bytes,
    to_planes,
    warp,
)


@pytest.fixture(params=[(1, 1, 67, 90), (2, 3, 64, 72), (1, 4, 9, 5), (1, 2, 1, 7), (1, 6, 20, 33)], ids=str)
def image(request):
    return torch.rand(request.param, generator=torch.Generator().manual_seed(0))


def shifts_for(image, cell, fields):
    cells = [-(-side // cell) for side in image.shape[2:]]
    return 3 * torch.randn(len(image), fields, 2, *cells, generator=torch.Generator().manual_seed(1))


def as_bytes(image):
    return interleave((smooth(image) * 255).to(torch.uint8))


def sharp_warp(image, like):
    return join_bands(list(SharpSource(image).warp(shifts_for(image, 8, 1)[:, 0], 8, like)))


OPERATIONS = {
    "shrink by 2": (lambda x: shrink(x, 2), 1e-6),
    "shrink by 3": (lambda x: shrink(x, 3), 1e-6),
    "shrink by 4": (lambda x: shrink(x, 4), 1e-6),
    "enlarge": (lambda x: enlarge(x, 4, (4 * x.shape[2] - 1, 4 * x.shape[3] - 3)), 1e-5),
    "filter": (lambda x: filtered(x, [0.1, 0.2, 0.3, 0.4][: x.shape[2]], [0.5, 0.3, 0.2]), 1e-6),
    "warp": (lambda x: warp(x, shifts_for(x, 4, 3), 4), 3e-4),
    "cubic warp": (lambda x: warp(x, shifts_for(x, 4, 1), 4, cubic=True), 3e-4),
    "sharp warp": (lambda x: sharp_warp(x, [x]), 3e-4),
    "sharp warp of bytes": (lambda x: sharp_warp(as_bytes(x), [x]), 1.01),
    "to planes": (lambda x: to_planes(as_bytes(x)), 0),
    "to bytes": (lambda x: to_bytes(x * 300 - 20), 0),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_opencv_matches_pytorch(name, image, monkeypatch):
    operation, tolerance = OPERATIONS[name]
    quick = operation(image)
    monkeypatch.setattr(opencv, "applies", lambda *tensors: False)
    torch.testing.assert_close(quick, operation(image), atol=tolerance, rtol=0)


@pytest.mark.parametrize("gradients", [False, True])
def test_warp_moves_content_right_and_down(gradients):
    image = torch.rand(1, 1, 30, 41, generator=torch.Generator().manual_seed(0)).requires_grad_(gradients)
    shift = torch.tensor([3.0, 5.0]).view(1, 1, 2, 1, 1).expand(1, 1, 2, 8, 11)
    moved = warp(image, shift, 4)[:, 0]
    torch.testing.assert_close(moved[..., 5:, 3:], image[..., :-5, :-3], atol=1e-4, rtol=0)


@pytest.mark.parametrize("gradients", [False, True])
def test_bands_leave_no_seams(image, gradients, monkeypatch):
    monkeypatch.setattr(bands, "_BAND_PIXELS", 200)
    like = split_bands(image.requires_grad_(gradients), 8)
    assert len(like) == -(-image.shape[2] // 8) or image.shape[2] < 16
    torch.testing.assert_close(sharp_warp(image, like), sharp_warp(image, [image]), atol=1e-4, rtol=0)
    small = shrink(image, 4)
    torch.testing.assert_close(
        join_bands(list(enlarge_bands(small, 4, like))), enlarge(small, 4, image.shape)
    )


def test_enlarge_undoes_shrink_on_a_ramp():
    ramp = positions(torch.empty(80, 96))[None]
    again = enlarge(shrink(ramp, 4), 4, ramp.shape)
    torch.testing.assert_close(again[..., 2:-2, 2:-2], ramp[..., 2:-2, 2:-2])
