"""The pyramids under `torch.compile`, with backends that trace whole graphs and need no C++ compiler."""

import numpy as np
import pytest
import torch
from textures import panning
from torch._dynamo import config
from torch._dynamo.utils import counters

import phasecast
from phasecast.models import load_model


@pytest.fixture(autouse=True)
def _no_graphs(without_opencv):
    torch.compiler.reset()
    counters.clear()


def assert_same_forecast(name, compiled, frames, horizon, times=None):
    frames = torch.from_numpy(frames[:, None])
    ours, theirs = (phasecast.predict(frames, horizon, model=m, times=times) for m in (name, compiled))
    assert (ours - theirs).abs().mean() < 1e-4


def test_one_unbroken_graph_serves_an_untidy_stream():
    name, times = "default", [0, 1, 2.1, 2.9, 4, 7, 8, 9.2, 10]
    frames = panning(times, (2, -1), size=(40, 56))
    frames[[2, 3, 5], 5:9, 5:9] = frames[6] = np.nan
    for count in (2, len(times)):
        compiled = load_model(name).compiled(backend="aot_eager")
        assert_same_forecast(name, compiled, frames[:count], [1, 2.5], times[:count])
        assert counters["stats"]["unique_graphs"] == 1
        assert not counters["graph_break"]

    with config.patch(recompile_limit=1):  # past the limit, another size runs uncompiled
        assert_same_forecast(name, compiled, frames[:2, :24, :32], 3)
        assert counters["stats"]["unique_graphs"] == 1
