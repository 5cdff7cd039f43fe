"""Arrays to pictures. Every picture is uint8 RGB of shape (H, W, 3)."""

from phasecast.viz.palette import on_one_palette
from phasecast.viz.panels import Panel, side_by_side
from phasecast.viz.wheel import colour_motion, with_colour_key

__all__ = ["Panel", "colour_motion", "on_one_palette", "side_by_side", "with_colour_key"]
