"""A model that many jobs share, each of which loads it for itself."""

import hashlib
from typing import NamedTuple, Self

import safetensors.torch

from phasecast.api.loading import place_model
from phasecast.errors import InputError
from phasecast.io.digests import digest
from phasecast.models import Predictor


class ModelSpec(NamedTuple):
    """A model: its `name` for people, its `source` for workers, and a `digest` of its weights."""

    name: str
    source: str
    context: int
    digest: str

    @classmethod
    def of(cls, name: str, source: str) -> Self:
        model = place_model(source, None)
        return cls(name, source, model.context, _digest_of(model))

    def loaded(self) -> Predictor:
        """Return the model, unless it is no longer the one that the work is filed under."""
        if _digest_of(model := place_model(self.source, None)) != self.digest:
            raise InputError(
                f"the model {self.name} is not the one that this run began with; use a copy of a checkpoint "
                "that is still being trained, and the same phasecast on every machine"
            )
        return model


def _digest_of(model: Predictor) -> str:
    weights = safetensors.torch.save({key: x.contiguous().clone() for key, x in model.state_dict().items()})
    return digest(type(model).__name__, getattr(model, "settings", None), hashlib.sha256(weights).hexdigest())
