"""Pyramids with settings and weights of a test's own choosing."""

import torch

from phasecast.models import new_model


def random_pyramid(seed, **settings):
    """Return a pyramid in which every weight has a say, those of the heads too."""
    model, generator = new_model("default", settings), torch.Generator().manual_seed(seed)
    for weights in model.requires_grad_(False).parameters():
        spread = 0.5 * weights.shape[1] ** -0.5 if weights.ndim == 2 else 0.05
        weights.copy_(
            spread * torch.randn(weights.shape, generator=generator) + (weights.ndim == 1) * weights
        )
    return model
