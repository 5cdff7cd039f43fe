"""What people write instead: OpenCV's optical flow, and a semi-Lagrangian bicubic warp along it.

As a command: python -m benchmarks.peers METHOD CLIP HORIZON OUTPUT
"""

import sys
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

import phasecast

Flow = Callable[[np.ndarray, np.ndarray, None], np.ndarray]

FLOWS: dict[str, Callable[[], Flow]] = {
    "DIS medium": lambda: cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc,
    "DIS fast": lambda: cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST).calc,
    "Farneback": lambda: partial(
        cv2.calcOpticalFlowFarneback,
        pyr_scale=0.5,
        levels=3,
        winsize=15,
        iterations=3,
        poly_n=5,
        poly_sigma=1.2,
        flags=0,
    ),
}
MODELS = ("default", "fast")
METHODS = (*MODELS, *FLOWS)


class FlowForecaster:
    """Has the two methods of `phasecast.Forecaster` that are timed."""

    def __init__(self, method: str) -> None:
        self._flow, self._greys, self._grid = FLOWS[method](), [], None

    def observe(self, frame: np.ndarray) -> None:
        self._frame = frame
        self._greys = [
            *self._greys[-1:],
            cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) if frame.ndim == 3 else frame,
        ]
        if self._grid is None:
            self._grid = np.dstack(np.meshgrid(*(np.arange(n, dtype=np.float32) for n in frame.shape[1::-1])))

    def predict(self, horizon: int, layer: np.ndarray | None = None) -> np.ndarray:
        layer = self._frame if layer is None else layer
        back = self._flow(self._greys[1], self._greys[0], None)
        future, origin = np.empty((horizon, *layer.shape), layer.dtype), self._grid + back
        for lead, out in enumerate(future, 1):
            cv2.remap(layer, origin, None, cv2.INTER_CUBIC, out, cv2.BORDER_REPLICATE)
            if lead < horizon:
                origin += cv2.remap(back, origin, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        return future


def forecaster(method: str) -> "FlowForecaster | phasecast.Forecaster":
    return FlowForecaster(method) if method in FLOWS else phasecast.Forecaster(method)


def predict(method: str, frames: np.ndarray, horizon: int) -> np.ndarray:
    """Forecast in one call. Optical flow looks at the last two frames only."""
    if method not in FLOWS:
        return phasecast.predict(frames, horizon, model=method)
    peer = FlowForecaster(method)
    for frame in frames[-2:]:
        peer.observe(frame)
    return peer.predict(horizon)


if __name__ == "__main__":
    method, path, horizon, output = sys.argv[1:]
    clip = phasecast.read(path)
    phasecast.write(output, predict(method, clip[-2:].frames, int(horizon)), like=clip, overwrite=True)
