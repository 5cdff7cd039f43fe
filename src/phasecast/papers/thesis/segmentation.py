"""Shapes on a black ground, each on a layer of its own, so that they can pass through one another."""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from phasecast.objects.video import nearest, number_blobs
from phasecast.predictor import Clips

_BLACK = 0.02  # of the range; half the pixels must be darker
_BRIGHT = 0.3  # of the range, above which pixels join into a shape
_SMALLEST = 0.1  # of the heaviest shape; a lighter one is taken for a piece of its neighbour
_CROWD = 2  # shapes for each layer; past it, layers cost time and part next to nothing
_STEADY = 0.6  # of a shape's mass that is in both frames; with less, it jumped clear of itself or is new


def part(past: Clips, most: int) -> tuple[Clips, Tensor]:
    """Return up to `most` layers of each clip as one batch, and the clip that each belongs to."""
    masks = [_masks(frames, most) for frames in past.detach().amax(2).cpu().numpy()]
    owners = torch.from_numpy(np.repeat(range(len(masks)), [*map(len, masks)])).to(past.device)
    return past[owners] * torch.from_numpy(np.concatenate(masks)).to(past.device)[:, None, None], owners


def merge(layers: Tensor, owners: Tensor) -> Tensor:
    """Return one frame for each clip: the largest value among its layers, in each pixel and channel."""
    return torch.stack([own.amax(0) for own in layers.split(owners.bincount().tolist())])


def _masks(frames: np.ndarray, most: int) -> np.ndarray:
    swept = frames.max(0)
    whole, bright = np.ones((1, *swept.shape), bool), swept > _BRIGHT
    if np.median(swept) > _BLACK:
        return whole
    blobs = number_blobs(bright)
    masses = np.stack([np.bincount(blobs.ravel(), (frame * bright).ravel()) for frame in frames])
    mass = masses.min(0) * (masses.min(0) > _STEADY * masses.max(0))
    shapes = np.argsort(-mass, kind="stable")[: np.count_nonzero(mass > _SMALLEST * mass.max())]
    if not 2 <= len(shapes) <= _CROWD * most:
        return whole
    layer = np.zeros(len(mass), int)
    layer[shapes] = np.minimum(1 + np.arange(len(shapes)), most)
    layers = nearest(layer[blobs])
    # Layers share the faint pixels along a cut, which would otherwise open into a dark seam.
    owned = (layers == number for number in range(1, 1 + layers.max()))
    return np.stack([own | (ndimage.binary_dilation(own, iterations=2) & ~bright) for own in owned])
