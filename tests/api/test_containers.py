"""What goes in comes out: container, axes, dtype and units."""

import numpy as np
import pytest
import torch

from phasecast import InputError, estimate_motion, forecast, predict


def as_tensor(frames):
    return torch.from_numpy(frames).movedim(-1, -3)


def read_only(frames):
    frames = frames.copy()
    frames.flags.writeable = False
    return frames


ARRAYS = {
    "colour": lambda x: x,
    "grey": lambda x: x[..., 0],
    "one channel": lambda x: x[..., :1],
    "six channels": lambda x: np.concatenate([x, x], -1),
    "negative strides": lambda x: x[:, ::-1, :, ::-1],
    "Fortran order": np.asfortranarray,
    "read-only": read_only,
    "byte-swapped": lambda x: (x.astype(np.uint16) * 257).astype(np.dtype(np.uint16).newbyteorder()),
    "bool": lambda x: x > 128,
    "int8": lambda x: (x.astype(int) - 128).astype(np.int8),
    "int32 with an offset": lambda x: x.astype(np.int32) + 2**30,
    "float64 with an offset": lambda x: x / 256 + 1e12,
    **{name: lambda x, name=name: x.astype(name) for name in ("int16", "uint32", "int64", "uint64")},
    **{name: lambda x, name=name: (x / 256).astype(name) for name in ("float16", "float32", "float64")},
}


@pytest.mark.parametrize("convert", ARRAYS.values(), ids=ARRAYS)
def test_an_array_is_continued_in_its_own_form(panned, glider, convert):
    clip = convert(panned(range(5)))
    np.testing.assert_array_equal(predict(clip[:3], 2, model=glider), clip[3:], strict=True)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.uint16, torch.int64, torch.bfloat16, torch.float64])
def test_a_tensor_is_continued_in_its_own_dtype(panned, glider, dtype):
    clip = as_tensor(panned(range(5))).to(dtype)
    torch.testing.assert_close(predict(clip[:3], 2, model=glider), clip[3:], rtol=0, atol=0)


def test_each_clip_of_a_batch_keeps_its_own_motion_and_offset(panned, glider):
    clips = as_tensor(np.stack([panned(range(5)) + 1e12, panned(range(5), (-3, 1)) / 256]))
    assert torch.equal(predict(clips[:, :3], 2, model=glider), clips[:, 3:])


def test_lists_and_generators_of_frames(panned, glider):
    clip = panned(range(4))
    np.testing.assert_array_equal(predict(list(clip[:2]), 2, model=glider), clip[2:])
    assert torch.equal(predict(iter(as_tensor(clip[:2])), 2, model=glider), as_tensor(clip[2:]))


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int32, np.int64, np.uint64, np.float16])
def test_overshoot_is_clamped_not_wrapped(glider, dtype):
    info = np.finfo(dtype) if dtype == np.float16 else np.iinfo(dtype)
    frames = np.array([[[info.min, info.max]]] * 2, dtype)
    glider.gain += 0.5
    np.testing.assert_allclose(predict(frames, 1, model=glider), frames[:1], rtol=1e-15)


def test_integers_are_rounded_not_truncated(glider):
    glider.gain -= 0.03
    assert predict(np.array([[[10, -10]]] * 2, np.int16), 1, model=glider).tolist() == [[[10, -10]]]


def test_a_forecast_carries_its_mask_and_leads(panned, glider):
    result = forecast(panned(range(2)), [1, 3], model=glider)
    np.testing.assert_array_equal(result.frames, panned([2, 4]))
    assert (result.valid.shape, result.valid.dtype) == ((2, 40, 56), bool)
    assert (~result.valid).sum(-1).max(-1).tolist() == [2, 6]
    assert result.leads.tolist() == [1, 3]
    assert forecast(as_tensor(panned(range(2)))[None], 3, model=glider).valid.shape == (1, 3, 1, 40, 56)


@pytest.mark.parametrize(
    ("convert", "batch"), [(np.asarray, ()), (as_tensor, ()), (lambda x: as_tensor(x)[None], (1,))]
)
def test_motion_is_dx_dy_from_earlier_to_later(panned, glider, convert, batch):
    earlier, later = map(convert, panned(range(2), (3, -5)))
    shift, confidence = estimate_motion(earlier, later, model=glider)
    assert type(shift) is type(confidence) is type(earlier)
    assert (shift.shape, confidence.shape) == ((*batch, 40, 56, 2), (*batch, 40, 56))
    assert (np.asarray(shift) == (3, -5)).all()


def test_motion_lies_on_the_earlier_frames_grid(panned, glider, monkeypatch):
    monkeypatch.setattr(glider, "motion", lambda state: (state[0][:, :2], state[0][:, 2:]))
    earlier, later = panned(range(2)).astype(np.float32)
    np.testing.assert_array_equal(estimate_motion(earlier, later, model=glider).confidence, earlier[..., 2])


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        (np.zeros((4, 3, 32, 48)), r"\(3, 32, 48\).*channels-first"),
        (torch.zeros(4, 32, 48, 3), r"\(32, 48, 3\).*channels-last"),
        (np.zeros((32, 48, 3)), "colour image"),
        (np.zeros((32, 48)), r"shape \(32, 48\).*\(T, H, W\)"),
        (np.zeros((2, 4, 32, 48, 3)), "batches as tensors"),
        (torch.zeros(4, 32, 48), r"\(4, 32, 48\).*unsqueeze"),
        (np.zeros((4, 0, 48)), r"\(0, 48\)"),
        (np.zeros((1, 32, 48)), "at least 2 frames, but got 1"),
        ([], "at least 2 frames, but got 0"),
        ([np.zeros((32, 48)), np.zeros((32, 40))], r"\(32, 40\).*\(32, 48\)"),
        ([np.zeros((32, 48)), np.zeros((32, 48), np.uint8)], "uint8.*float64"),
        ([[[1, 2], [3]]] * 2, "different lengths"),
        (np.zeros((2, 32, 48), complex), "complex128"),
        (np.array([[[np.nan, -3.4e38]]] * 2, np.float32), r"-3.4e\+38.*NaN"),
        (np.array([[[0, 1e300]]] * 2), r"1e\+300"),
        (np.broadcast_to(np.uint8(0), (2, 100_000, 100_000)), "100000x100000 is over the limit"),
        ("clip.mp4", r"phasecast\.read"),
        (None, "NoneType"),
    ],
)
def test_unusable_frames_are_named(frames, message):
    with pytest.raises(InputError, match=message):
        predict(frames, model="persistence")


def test_an_oversized_result_is_refused():
    with pytest.raises(InputError, match=r"37\.3 GiB.*stream"):
        predict(np.zeros((2, 2000, 2000), np.uint8), 10_000, model="persistence")
