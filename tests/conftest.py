"""A panned texture whose future is known, and a small predictor that follows it exactly."""

import gzip
import math
import random
import struct

import cv2
import numpy as np
import pytest
import torch
from hypothesis import HealthCheck, settings

from phasecast import models
from phasecast.models import MotionField, Predictor
from phasecast.ops import pytorch

# The same examples on every run, however busy the machine.
settings.register_profile(
    "repeatable", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")


@pytest.fixture(autouse=True)
def _seeded():
    """Fix the draws that take no generator: a new network's weights, and those in the docs' examples."""
    random.seed(0)
    np.random.seed(0)
    torch.manual_seed(0)


class Glider(Predictor):
    """Finds one whole-pixel shift a clip by circular correlation, and rolls the newest frame along it."""

    context = 3

    def __init__(self):
        super().__init__()
        self.register_buffer("gain", torch.ones(()))

    def observe(self, state, frame, elapsed=1.0):
        assert frame.dtype in (torch.uint8, torch.float32)
        assert frame.isfinite().all()
        if state is None:
            return frame, torch.zeros(len(frame), 2)
        earlier, later = (self._spectrum(image) for image in (state[0], frame))
        match = torch.fft.ifft2(later * earlier.conj()).real
        size = torch.tensor(match.shape[-2:])
        peak = torch.stack(torch.unravel_index(match.flatten(1).argmax(1), match.shape[-2:]), -1)
        return frame, ((peak + size // 2) % size - size // 2).flip(-1) / elapsed

    def predict(self, state, leads, *, sharp=False):
        frame, velocity = state
        for lead in leads:
            moved = torch.stack([self._roll(*pair) for pair in zip(frame, velocity * lead, strict=True)])
            moved = moved * self.gain
            yield moved.round().byte() if frame.dtype == torch.uint8 else moved

    def valid(self, state, leads):
        frame, velocity = state
        for lead in leads:
            inflow = velocity[:, 0, None, None, None] * lead
            yield (torch.arange(frame.shape[-1]) >= inflow).expand_as(frame[:, :1])

    def motion(self, state):
        frame, velocity = state
        shift = velocity[..., None, None].expand(-1, -1, *frame.shape[-2:])
        return MotionField(shift, torch.ones_like(shift[:, :1]))

    @staticmethod
    def _spectrum(frame):
        grey = frame.detach().double().mean(1)
        return torch.fft.fft2(grey - grey.mean((1, 2), keepdim=True))

    @staticmethod
    def _roll(image, shift):
        image = image.float()
        for axis, distance in zip((-1, -2), shift.tolist(), strict=True):
            whole = math.floor(distance)
            image = image.roll(whole, axis).lerp(image.roll(whole + 1, axis), distance - whole)
        return image


@pytest.fixture
def glider():
    return Glider()


@pytest.fixture
def stored_glider(glider, monkeypatch):
    """Let any path that ends in `.glider` stand for a checkpoint of the glider."""
    load = models.load_model
    monkeypatch.setattr(
        models,
        "load_model",
        lambda path, *more: glider if str(path).endswith(".glider") else load(path, *more),
    )


@pytest.fixture(params=[np.asarray, torch.as_tensor], ids=["array", "tensor"])
def kind(request):
    """Return what turns values into one of the two kinds that the shared logic takes."""
    return request.param


@pytest.fixture
def without_opencv(monkeypatch):
    """Keep tensors on PyTorch's own kernels, as they are on a GPU."""
    monkeypatch.setattr(pytorch, "is_plain", lambda tensor: False)


@pytest.fixture(scope="session")
def panned():
    """Return a maker of uint8 (T, 40, 56, 3) frames of a texture that wraps round at `velocity` (dx, dy)."""
    noise = np.random.default_rng(0).random((40, 56, 3))
    texture = cv2.normalize(cv2.GaussianBlur(noise, (0, 0), 1.2), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)

    def frames_at(times, velocity=(2, -4)):
        return np.stack([np.roll(texture, [round(v * t) for v in velocity], (1, 0)) for t in times])

    return frames_at


@pytest.fixture(scope="session")
def strokes():
    """Return scribbles that stand in for MNIST's digits: uint8 (12, 28, 28)."""
    digits = np.zeros((12, 28, 28), np.uint8)
    for digit, corners in zip(digits, np.random.default_rng(0).integers(5, 23, (12, 4, 2)), strict=True):
        cv2.polylines(digit, [corners.astype(np.int32)], False, 255, 2)
    return digits


@pytest.fixture(scope="session")
def mnist(strokes, tmp_path_factory):
    """Return a folder of IDX files: eight of the strokes to train on, gzipped, and the rest to test on."""
    folder = tmp_path_factory.mktemp("mnist")
    training, test = (
        struct.pack(">4I", 2051, *part.shape) + part.tobytes() for part in np.split(strokes, [8])
    )
    (folder / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(training))
    (folder / "t10k-images.idx3-ubyte").write_bytes(test)
    return folder
