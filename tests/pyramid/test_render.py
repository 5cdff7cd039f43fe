"""How the work is divided, among strips, threads and leads, has no say in the result."""

import cv2
import numpy as np
import pytest
import torch
from rain import showers
from textures import as_bytes, panning, psnr

import phasecast
from phasecast.models import load_model
from phasecast.ops import strips
from phasecast.ops.threads import thread_count

LARGE = (450, 500)


@pytest.fixture
def threads(monkeypatch):
    """Return what sets the count of threads, whatever the machine has."""
    before = cv2.getNumThreads()

    def use(count):
        monkeypatch.setenv("OMP_NUM_THREADS", str(count))
        cv2.setNumThreads(count)
        assert thread_count() == count

    yield use
    cv2.setNumThreads(before)


def colour(count, size):
    return np.stack([panning(range(count), (2.5, -1), size=size, seed=seed) for seed in range(3)], -1)


@pytest.mark.parametrize(
    "clip",
    [lambda: as_bytes(colour(3, LARGE)), lambda: colour(3, LARGE), lambda: showers(3, size=(240, 250))],
    ids=["bytes", "floats", "rain"],
)
def test_the_count_of_threads_changes_nothing(threads, clip):
    frames, results = clip(), []
    for count in (1, 3):
        threads(count)
        forecaster = phasecast.Forecaster()
        for frame in frames:
            forecaster.observe(frame)
        results.append([forecaster.predict(1), forecaster.predict([1, 2, 3, 5, 9]), *forecaster.motion])
    np.testing.assert_equal(*results)


@pytest.mark.parametrize("gradients", [None, False, True], ids=["array", "tensor", "gradients"])
def test_strips_leave_no_seams(monkeypatch, gradients):
    frames, model = colour(4, (101, 70)), load_model("fast", {"fine_leads": 2})
    if gradients is not None:
        frames = torch.from_numpy(frames).movedim(-1, 1).requires_grad_(gradients)
    whole = phasecast.predict(frames, [1, 4], model=model)
    monkeypatch.setattr(strips, "_STRIP_PIXELS", 1000)
    torch.testing.assert_close(phasecast.predict(frames, [1, 4], model=model), whole, atol=1e-4, rtol=0)


def test_a_lead_does_not_depend_on_the_others():
    frames, model, leads = (
        colour(4, (67, 90)),
        load_model("default", {"fine_leads": 2}),
        [0.5, 1, 2, 2.5, 6, 20],
    )
    alone = np.concatenate([phasecast.predict(frames, [lead], model=model) for lead in leads])
    np.testing.assert_allclose(phasecast.predict(frames, leads, model=model), alone, atol=1e-4)


def test_leads_on_the_coarser_grid_follow_a_pan_as_well():
    frames, inner = panning([*range(6), 10], (2, -1), blur=3), np.s_[10:-20, 25:-10]
    fine, coarse = (
        phasecast.predict(frames[:6], [5], model=load_model("default", {"fine_leads": count}))[0]
        for count in (5, 4)
    )
    assert not np.array_equal(fine, coarse)
    assert min(psnr(future[inner], frames[6][inner]) for future in (fine, coarse)) > 34
