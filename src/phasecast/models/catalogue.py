"""Every kind of model and every name for one. A model's code is imported only when it is asked for."""

from collections.abc import Mapping
from dataclasses import fields
from importlib import import_module
from typing import Any

from phasecast.predictor import Trainable

KINDS = {
    "phase-pyramid": "models.pyramid.PhasePyramid",
    "local-phase": "papers.thesis.LocalPhasePredictor",
    "relational": "papers.relational.Relational",
    "relational-as-written": "papers.relational.as_written.RelationalAsWritten",
    "objects": "models.fallbacks.Objects",
    "arena": "models.fallbacks.Arena",
    "fdtn": "papers.baselines.fdtn.FrequencyDomainTransformer",
    "vln": "papers.baselines.vln.VideoLadder",
    "pgp": "papers.baselines.pgp.GatingPyramid",
    "prednet": "papers.baselines.prednet.PredNet",
    "local-affine": "papers.baselines.local_affine.LocalAffine",
    "pixel-gru": "papers.baselines.pixel_gru.PixelGRU",
}
"""The class behind each kind that a checkpoint may hold."""

SHIPPED = (
    "default",
    "fast",
    "thesis",
    "thesis-as-written",
    "relational",
    "relational-as-written",
    "objects",
    "objects-moving-mnist",
)
"""The names whose checkpoints lie in `weights/`."""

UNTRAINED: dict[str, tuple[str, dict[str, Any]]] = {
    "conv-fdtn": ("fdtn", {"layers": "conv"}),
    "fc-fdtn": ("fdtn", {"layers": "dense"}),
    "vln": ("vln", {}),
    "pgp": ("pgp", {}),
    "prednet": ("prednet", {}),
    "local-affine": ("local-affine", {}),
    "pixel-gru": ("pixel-gru", {}),
}
"""The names that come without weights, each a kind and the settings in which it leaves the defaults."""


def build(kind: str, settings: Mapping[str, Any]) -> Trainable:
    """Return an untrained model. Raises `ValueError` for settings that do not make one."""
    module, _, name = KINDS[kind].rpartition(".")
    model = getattr(import_module(f"phasecast.{module}"), name)
    known = [field.name for field in fields(model.settings_type)]
    for setting in settings.keys() - known:
        raise ValueError(f"{kind} has no setting {setting!r}; it has {', '.join(known)}")
    return model(model.settings_type(**settings))
