"""Between frames as they are stored and the float planes that sums are done on."""

import torch
from torch import Tensor

from phasecast.resampling import opencv
from phasecast.resampling.scaling import Planes
from phasecast.resampling.warping import interleave


def to_planes(frame: Tensor) -> Planes:
    """Return float32 values with each channel contiguous."""
    if not frame.is_contiguous() and opencv.applies(frame) and frame.shape[1] <= opencv.MAX_CHANNELS:
        frame = opencv.split(frame)
    return frame.contiguous().float()


def to_bytes(planes: Planes) -> Tensor:
    """Round and saturate to uint8, channels last. Overwrites `planes`."""
    if opencv.applies(planes):
        return interleave(opencv.round_to_bytes(planes.relu_()))
    return interleave(planes.clamp(0, 255).round().to(torch.uint8))
