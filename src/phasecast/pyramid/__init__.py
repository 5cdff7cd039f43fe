"""The default forecast, whole: optical flow from local phase, trajectories, occlusion and rendering.

Read `forecast.step`, `forecast.advance` and `render.render`, in that order. `predictor` calls them. All of it
takes NumPy arrays or tensors, and none of it imports torch.
"""

from phasecast.pyramid.migration import migrated
from phasecast.pyramid.networks import Weights
from phasecast.pyramid.predictor import Pyramid, Stream
from phasecast.pyramid.settings import KIND, PyramidSettings

__all__ = ["KIND", "Pyramid", "PyramidSettings", "Stream", "Weights", "migrated"]
