"""Where a frame holds only small round bodies, a fit of their profiles refines its detections."""

from collections.abc import Sequence

import numpy as np

from phasecast.objects.background import Measured
from phasecast.objects.detection import BANDS, Detection, Spot, looks_of
from phasecast.objects.layer import Sprite, grid, overlap
from phasecast.objects.levels import level_and_noise
from phasecast.objects.spot_fit import find_spots, profile
from phasecast.objects.video import Film, grey

_INSIDE = 1.5  # widths from a spot's centre, within which another is hard to tell from it
_REACH = 4.5  # widths, past which a spot is nothing
_CORE = 0.2  # the alpha from which a pixel is a spot's


def spot_detections(block: Sequence[Measured]) -> list[list[Detection]] | None:
    """Return each frame's bright spots, or else its dark ones; None if they explain too little."""
    film = Film(np.stack([grey(now.frame)[..., None] for now in block]), np.arange(len(block)))
    frames = film[:][..., 0]
    for dark in (False, True):
        if (spots := find_spots(1 - frames if dark else frames, film.noise, film.threshold)) is not None:
            peaks = 1 - spots.shapes[:, 3] if dark else spots.shapes[:, 3]
            spots.shapes[:, 3] = film.range.low + film.range.span * peaks
            return [
                _detections(now.frame, spots.shapes[spots.times == time]) for time, now in enumerate(block)
            ]
    return None


def spot_sprite(shape: np.ndarray) -> tuple[Sprite, float]:
    """Draw a `Spot.shape`, and return its twist. A flat one is drawn larger, or its edge would alias."""
    width = shape[0] + (zoom := float(shape[1]) / 2)
    reach = int(np.ceil(np.exp(width) * (_REACH - shape[1])))
    centre = complex(reach, reach)
    alpha = _alpha(grid((slice(0, 2 * reach + 1),) * 2) - centre, width, shape[1])
    colour = [*shape[3:], 1]
    image = alpha[..., None] * colour
    return Sprite(image.astype(np.float32), centre), -zoom


def _detections(frame: np.ndarray, shapes: np.ndarray) -> list[Detection]:
    places, widths = shapes[:, :2] @ [1, 1j], np.exp(shapes[:, 2])
    crowded = (np.abs(places[:, None] - places) < _INSIDE * widths).sum(1) > 1
    level = np.array([level_and_noise(plane)[0] for plane in np.moveaxis(frame, -1, 0)])
    found = []
    for place, (_, _, width, peak, flatness), within in zip(places.tolist(), shapes, crowded, strict=True):
        reach = int(_REACH * np.exp(width))
        window, _ = overlap(np.round(place) - reach * (1 + 1j), (2 * reach + 1,) * 2, frame.shape)
        alpha, patch = _alpha(grid(window) - place, width, flatness), frame[window].copy()
        if (core := alpha > _CORE).any():
            # The hue is taken from the spot's heart, where the ground shows the least.
            colour = level + np.tensordot(alpha**7, patch - level, 2) / (alpha**8).sum()
            spot = Spot(np.array([width, flatness, peak, *(colour + peak - colour.mean())]), bool(within))
            size, looks = np.exp([width, width]), looks_of(np.tile(spot.shape[3:], (BANDS, 1, 1)))
            found.append(Detection(window, core, core, patch, patch, place, size, looks, 0j, False, spot))
    return found


def _alpha(offsets: np.ndarray, width: float, flatness: float) -> np.ndarray:
    return profile(np.abs(offsets) ** 2 * np.exp(-2 * width), flatness)[0]
