"""What a notebook shows of a result. It is embedded, so it is kept small however large the result is."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from io import BytesIO

import numpy as np
from PIL import Image

from phasecast.viz.flow import Field, WheelPainter, speed_scale, surest_plane
from phasecast.viz.legends import WIDTH, Legend
from phasecast.viz.panels import GROUND, Panel, side_by_side
from phasecast.viz.sizes import resized, shown_size, spread
from phasecast.viz.tones import Tones
from phasecast.viz.wheel import colour_motion

MOST_FRAMES = 30
_LEAST_SIDE, _MOST_SIDE = 256, 560  # pixels
_CAPTION = 240  # pixels that the longest caption of a forecast needs
_FRAME_MS, _QUALITY = 160, 85


def motion_png(field: Field) -> bytes:
    field = surest_plane(field)
    size = shown_size(field[1].shape, least=WIDTH, most=_MOST_SIDE)
    Image.fromarray(WheelPainter(size, speed_scale([field])).paint(field)).save(file := BytesIO(), "PNG")
    return file.getvalue()


def forecast_html(frames: Sequence[np.ndarray], valid: Sequence[np.ndarray], leads: Sequence[float]) -> str:
    """Play frames under their leads, dimmed where they are not valid."""
    tones, size = Tones.of(frames), shown_size(frames[0].shape, least=_LEAST_SIDE, most=_MOST_SIDE)

    def drawn(frame: np.ndarray, mask: np.ndarray, lead: float) -> np.ndarray:
        picture, known = tones.picture(frame), mask.reshape(-1, *mask.shape[-2:]).max(0)
        dimmed = resized(np.where(known[..., None], picture, picture // 2), size)
        canvas = np.full((size[1], max(size[0], _CAPTION), 3), GROUND, np.uint8)
        canvas[:, : size[0]] = dimmed
        return side_by_side([Panel(canvas, f"Forecast +{lead:.5g}", "dim: not valid" * (not known.all()))])

    return animation_html(map(drawn, frames, valid, leads), "The forecast's frames")


def scene_html(frames: np.ndarray, shifts: np.ndarray) -> str:
    """Play frames beside their true motion."""
    indices = spread(len(frames), MOST_FRAMES)
    size = shown_size(frames.shape[1:], least=_LEAST_SIDE, most=_MOST_SIDE)
    tones = Tones.of(frames[indices])
    speed = speed_scale((shifts[index], np.ones(shifts.shape[1:3])) for index in indices)
    rows = [
        side_by_side(
            [
                Panel(resized(tones.picture(frames[index]), size), "Scene", f"frame {index}"),
                Panel(resized(colour_motion(shifts[index], full_speed=speed), size), "True motion"),
            ]
        )
        for index in indices
    ]
    legend = Legend(rows[0].shape[1])
    legend.wheel(speed)
    return animation_html(map(legend.under, rows), "A generated scene beside its true motion")


def animation_html(pictures: Iterable[np.ndarray], description: str) -> str:
    """Return an image element that holds the pictures as a loop."""
    first, *others = map(Image.fromarray, pictures)
    options = {"duration": _FRAME_MS, "quality": _QUALITY, "method": 2}
    first.save(file := BytesIO(), "WEBP", save_all=True, append_images=others, **options)
    data = b64encode(file.getvalue()).decode()
    return f'<img alt="{escape(description)}" src="data:image/webp;base64,{data}">'
