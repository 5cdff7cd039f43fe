import pytest
import torch

from phasecast.models import save_checkpoint
from phasecast.models.pyramid import PhasePyramid
from phasecast.pyramid import PyramidSettings
from phasecast.training import streaming


@pytest.fixture
def tiny(tmp_path):
    """Return the checkpoint of an untrained pyramid that is quick to train."""
    torch.manual_seed(0)
    widths = dict.fromkeys(["refiner_width", "carrier_width", "carrier_wide", "arrival_width"], 4)
    save_checkpoint(PhasePyramid(PyramidSettings(levels=1, **widths)), tmp_path / "tiny.safetensors")
    return tmp_path / "tiny.safetensors"


@pytest.fixture(autouse=True)
def _short_steps(monkeypatch):
    monkeypatch.setattr(streaming, "_STREAMS", 1)
    monkeypatch.setattr(streaming, "_VALIDATION_CLIPS", 8)
    monkeypatch.setattr(streaming, "_FEWEST_VALIDATION_BATCHES", 2)
