"""Predict the next frames of any image sequence from local phase differences."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from phasecast.errors import InputError
from phasecast.process import tune_process

if TYPE_CHECKING:
    from phasecast import nowcasting, spectral
    from phasecast.api import Forecast, Forecaster, Motion, ensemble, estimate_motion, forecast, predict
    from phasecast.api.objects import FoundObjects, find_objects
    from phasecast.api.surprise import Surprise
    from phasecast.evaluation import Evaluation, evaluate
    from phasecast.io import Clip, read, write
    from phasecast.training import train

__version__ = "0.2.0"

tune_process()

__all__ = [
    "Clip",
    "Evaluation",
    "Forecast",
    "Forecaster",
    "FoundObjects",
    "InputError",
    "Motion",
    "Surprise",
    "__version__",
    "ensemble",
    "estimate_motion",
    "evaluate",
    "find_objects",
    "forecast",
    "nowcasting",
    "predict",
    "read",
    "spectral",
    "train",
    "write",
]

# Names load on first use, because importing torch takes seconds.
_SUBPACKAGES = {"nowcasting", "spectral"}
_EXPORTS = {
    "api": {"Forecast", "Forecaster", "Motion", "ensemble", "estimate_motion", "forecast", "predict"},
    "api.objects": {"FoundObjects", "find_objects"},
    "api.surprise": {"Surprise"},
    "evaluation": {"Evaluation", "evaluate"},
    "io": {"Clip", "read", "write"},
    "training": {"train"},
}

if not TYPE_CHECKING:  # so that type checkers still catch a misspelt name

    def __getattr__(name: str) -> Any:
        if name in _SUBPACKAGES:
            return import_module(f"{__name__}.{name}")
        for subpackage, names in _EXPORTS.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{subpackage}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
