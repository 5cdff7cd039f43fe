"""OpenCV's kernels give what the PyTorch definitions give, and both put things in the right place."""

import numpy as np
import pytest
import torch
from precision import bound

from phasecast import ops
from phasecast.ops import Source, enlarge, positions, shrink, warp
from phasecast.ops.arrays import concatenate, kernels
from phasecast.ops.strips import enlarge_strip, strips

SHAPES = [
    (1, 1, 67, 90),
    (2, 3, 64, 72),
    (1, 4, 9, 5),
    (1, 2, 1, 7),
    (3, 5, 21, 33),
    (2, 1, 7, 1),
    (1, 6, 20, 33),
]


@pytest.fixture(params=SHAPES, ids=str)
def image(request):
    return np.random.default_rng(0).random(request.param, np.float32)


def like(image, values):
    return values if isinstance(image, np.ndarray) else torch.from_numpy(values)


def noise(image, *shape):
    return like(image, np.random.default_rng(1).standard_normal((len(image), *shape), np.float32))


def shifts_for(image, cell, *fields):
    return 3 * noise(image, *fields, 2, *(-(-side // cell) for side in image.shape[2:]))


def as_bytes(image, *, interleaved=True):
    """Return values of little contrast, which a bicubic kernel does not carry past a byte's range."""
    values = (np.asarray(image) * 128 + 64).astype(np.uint8)
    return like(image, np.moveaxis(np.moveaxis(values, 1, -1).copy(), -1, 1) if interleaved else values)


def sharp_warp(image):
    source = Source.of(image, zoom=2)
    return source.sample(source.nodes(shifts_for(image, 8, 1), 8), 8, image.shape)


def summed(image):
    return kernels(image).sum_channels(image, tuple(range(1, 1 + image.shape[1])))


def solved(image):
    factors = noise(image, 3, 6)
    return kernels(image).solve(factors @ factors.mT, noise(image, 3, 2))


WARPED = bound(3e-4, rounded=2.5 / 64)  # on each axis, a slope of a little over 1 times half a rounding step
OPERATIONS = {
    "pad": (lambda x: ops.pad(x, 2, 4), 0),
    "pad to a multiple": (lambda x: ops.pad(x, 0, 5), 0),
    "pad fields": (lambda x: ops.pad(shifts_for(x, 4, 3), 1), 0),
    **{f"shrink by {n}": (lambda x, n=n: shrink(x, n), 1e-6) for n in (2, 3, 4, 5, 6, 12)},
    **{
        f"enlarge by {n}": (lambda x, n=n: enlarge(x, n, (n * x.shape[2] - 1, n * x.shape[3] - 1)), 2e-5)
        for n in (2, 3, 4)
    },
    "smooth": (ops.smooth, 1e-6),
    "smooth a view": (lambda x: ops.smooth(x[..., ::2, ::2]), 1e-6),
    "log": (lambda x: kernels(x).log(1 + 1e6 * x[..., ::2]), 2e-6),
    "sigmoid": (lambda x: kernels(x).sigmoid(1000 * (x - 0.5) ** 3), 1e-6),
    "dilate": (lambda x: ops.dilate(x - 2), 0),
    "filter": (
        lambda x: ops.filtered(x, [0.1, 0.2, 0.3, 0.4][: x.shape[2]], [0.5, 0.3, 0.2][: x.shape[3]]),
        1e-6,
    ),
    "moments": (lambda x: concatenate([*kernels(x).moments(x)]), 1e-6),
    "solve": (solved, 1e-5),
    "splat": (lambda x: ops.splat(x, shifts_for(x, 1)), 1e-5),
    "accumulate": (lambda x: ops.accumulate(x * 2, x, noise(x, 1, *x.shape[2:])), 1e-6),
    "warp": (lambda x: warp(x, shifts_for(x, 4), 4), WARPED),
    "warp by pixels": (lambda x: warp(x, shifts_for(x, 1), 1), WARPED),
    "warps": (lambda x: ops.warps(x, shifts_for(x, 6, 3), 6), WARPED),
    "cubic warp": (lambda x: warp(x, shifts_for(x, 4), 4, cubic=True), WARPED),
    "sharp warp": (sharp_warp, WARPED),
    "sharp warp of bytes": (lambda x: sharp_warp(as_bytes(x)), 1.5 + 128 * WARPED),
    "sharp warp of planar bytes": (lambda x: sharp_warp(as_bytes(x, interleaved=False)), 1.5 + 128 * WARPED),
    "sum of channels": (lambda x: summed(x), 1e-5),
    "sum of bytes": (lambda x: summed(as_bytes(x)), 0),
    "to planes": (lambda x: ops.to_planes(as_bytes(x)), 0),
    "to bytes": (lambda x: ops.to_bytes(x * 300 - 20), 0),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_opencv_matches_pytorch(name, image, request):
    operation, tolerance = OPERATIONS[name]
    original, on_arrays, handed_over = image.copy(), operation(image), operation(torch.from_numpy(image))
    request.getfixturevalue("without_opencv")
    definition = operation(torch.from_numpy(image)).numpy()
    assert isinstance(on_arrays, np.ndarray)
    for result in (on_arrays, handed_over.numpy()):
        np.testing.assert_allclose(result, definition, atol=tolerance, rtol=0, strict=True)
    np.testing.assert_array_equal(image, original)


@pytest.mark.parametrize("factor", [2, 3])
def test_enlarging_gives_the_same_with_gradients(image, factor):
    size = [factor * side for side in image.shape[2:]]
    recorded = enlarge(torch.from_numpy(image).requires_grad_(), factor, size).detach()
    np.testing.assert_allclose(recorded, enlarge(image, factor, size), atol=2e-5)


def test_a_sum_of_many_bytes_does_not_wrap(kind):
    frame = kind(np.full((1, 300, 2, 3), 255, np.uint8))
    assert (kernels(frame).sum_channels(frame, (1,) * 300) == 300 * 255).all()


@pytest.mark.parametrize("cubic", [False, True])
def test_warp_moves_content_right_and_down(kind, cubic):
    image = np.random.default_rng(0).random((1, 1, 30, 41), np.float32)
    shift = np.tile(np.float32([3, 5]).reshape(1, 2, 1, 1), (8, 11))
    moved = warp(kind(image), kind(shift), 4, cubic=cubic)
    np.testing.assert_allclose(moved[..., 5:, 3:], image[..., :-5, :-3], atol=1e-4)


@pytest.mark.parametrize(
    "convert", [np.asarray, lambda x: (x > 0.5) * np.uint8(255)], ids=["floats", "bytes"]
)
def test_a_sharp_warp_by_whole_pixels_loses_nothing(kind, convert):
    image = convert(np.random.default_rng(0).random((1, 3, 30, 41), np.float32))
    source, shift = (
        Source.of(kind(image), zoom=2),
        np.tile(np.float32([3, 0]).reshape(1, 1, 2, 1, 1), (8, 11)),
    )
    moved = source.sample(source.nodes(kind(shift), 4), 4, image.shape)[:, 0]
    np.testing.assert_allclose(moved[..., 3:], image[..., :-3], atol=1e-4 * image.max())


@pytest.mark.parametrize("size", [(1, 7), (67, 90), (707, 450)])
@pytest.mark.parametrize("factor", [1, 3, 4])
def test_strips_leave_no_seams(kind, size, factor):
    image = kind(np.random.default_rng(0).random((1, 2, *size), np.float32))
    small, parts = shrink(image, factor), strips(image, 2 * factor)
    assert (len(parts) > 1) == (size[0] > 100)
    joined = concatenate([enlarge_strip(small, factor, rows, size[1]) for rows in parts], 2)
    np.testing.assert_allclose(joined, enlarge(small, factor, size), atol=1e-4)


def test_enlarge_undoes_shrink_on_a_ramp(kind):
    ramp = positions(kind(np.zeros((80, 96), np.float32)))[None]
    again = enlarge(shrink(ramp, 4), 4, ramp.shape)
    np.testing.assert_allclose(again[..., 2:-2, 2:-2], ramp[..., 2:-2, 2:-2], atol=1e-5)
