"""Objects drawn over their frames, and their links over time."""

import colorsys
from collections.abc import Callable, Mapping, Sequence
from html import escape

import cv2
import numpy as np

from phasecast.viz.notebook import MOST_FRAMES, animation_html
from phasecast.viz.sizes import resized, shown_size
from phasecast.viz.tones import Tones

_LEAST_SIDE = 512  # pixels that a small frame is enlarged towards, so that labels fit
_TINT = 0.4
_TRAIL = 40  # frames of a track that are drawn
_MOST_CURVES = 12
_MOST_LINES = 20  # of text under a notebook's animation


def object_colour(index: int) -> tuple[int, ...]:
    """Return a vivid colour, far in hue from those of the nearby indices."""
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb((0.08 + index * 0.618034) % 1, 0.8, 1))


def draw_objects(
    picture: np.ndarray,
    labels: np.ndarray,
    tracks: np.ndarray,
    parents: np.ndarray,
    future: np.ndarray | None = None,
) -> np.ndarray:
    """Return the picture with masks, tracks, numbers, and an arrow from each object to its parent.

    `labels` (H, W) holds each pixel's object or -1, and `tracks` (T, K, 2) ends at this frame. Centres in
    the `future` (L, K, 2) are drawn as dots.
    """
    zoom = max(1, _LEAST_SIDE // max(picture.shape[:2]))
    canvas, labels = (each.repeat(zoom, 0).repeat(zoom, 1) for each in (picture, labels))
    places = (tracks[-_TRAIL:] + 0.5) * zoom - 0.5
    present = np.flatnonzero(np.isfinite(places[-1]).all(1)).tolist()
    for index in present:
        mask, colour = labels == index, object_colour(index)
        canvas[mask] = (1 - _TINT) * canvas[mask] + _TINT * np.array(colour)
        outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(canvas, outlines, -1, colour)
    for index in present:
        trail = places[np.isfinite(places[:, index]).all(1), index].round().astype(np.int32)
        cv2.polylines(canvas, [trail], False, object_colour(index), 1, cv2.LINE_AA)
        if parents[index] in present:
            _arrow(canvas, places[-1, index], places[-1, parents[index]])
        for colour, thickness in (((0, 0, 0), 3), (object_colour(index), 1)):
            corner = (trail[-1] + (6, -6)).tolist()
            cv2.putText(
                canvas, str(index), corner, cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, thickness, cv2.LINE_AA
            )
    if future is not None:
        for lead, index in np.argwhere(np.isfinite(future[..., 0])).tolist():
            dot = ((future[lead, index] + 0.5) * zoom - 0.5).clip(-1e6, 1e6).round().astype(int).tolist()
            cv2.circle(canvas, dot, 2, object_colour(index), -1, cv2.LINE_AA)
    return canvas


class Previews:
    """Small copies of a few `frames`, by index, evenly spread over however many are added."""

    def __init__(self) -> None:
        self.frames: dict[int, np.ndarray] = {}
        self._count, self._stride = 0, 1

    def add(self, index: int, frame: np.ndarray) -> None:
        if self._count % self._stride == 0:
            step = -(-max(frame.shape[:2]) // _LEAST_SIDE)
            self.frames[index] = frame[::step, ::step].copy()
        if len(self.frames) > MOST_FRAMES:
            self.frames, self._stride = dict([*self.frames.items()][::2]), 2 * self._stride
        self._count += 1


def objects_html(
    frames: Mapping[int, np.ndarray],
    labels_at: Callable[[int], np.ndarray],
    tracks: np.ndarray,
    parents: np.ndarray,
    lines: Sequence[str],
) -> str:
    """Play the objects over previews of their frames, above a line of text for each."""
    tones = Tones.of(frames.values())

    def drawn(time: int) -> np.ndarray:
        labels = labels_at(time)
        size = shown_size(labels.shape, least=_LEAST_SIDE, most=_LEAST_SIDE)
        places = (tracks[: time + 1][-_TRAIL:] + 0.5) * np.divide(size, labels.shape[::-1]) - 0.5
        labels = cv2.resize(labels.astype(np.int32), size, interpolation=cv2.INTER_NEAREST_EXACT)
        return draw_objects(resized(tones.picture(frames[time]), size), labels, places, parents)

    more = [f"and {len(lines) - _MOST_LINES} more"] * (len(lines) > _MOST_LINES)
    text = escape("\n".join([*lines[:_MOST_LINES], *more]) or "No objects")
    return f"{animation_html(map(drawn, frames), 'The objects and their tracks')}<pre>{text}</pre>"


def plot_links(curves: Mapping[tuple[int, int], np.ndarray], frames: np.ndarray) -> np.ndarray:
    """Return a plot of each `(parent, child)` link's probability; of the likeliest, if there are many."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    canvas = FigureCanvasAgg(figure := Figure(figsize=(8, 4), dpi=110, layout="constrained"))
    axes = figure.subplots()
    shown = sorted(curves, key=lambda link: (link[0] < 0, -np.nansum(curves[link])))[:_MOST_CURVES]
    for rank, (parent, child) in enumerate(shown):
        label = f"{child} has no parent" if parent < 0 else f"{child} relative to {parent}"
        colour, style = 0.8 * np.array(object_colour(child)) / 255, ("-", "--", "-.", ":")[rank % 4]
        axes.plot(frames, curves[parent, child], style, color=tuple(colour), label=label)
    axes.set(xlabel="frame", ylabel="probability", ylim=(-0.03, 1.03))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if shown:
        figure.legend(loc="outside right upper", frameon=False)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].copy()


def _arrow(canvas: np.ndarray, start: np.ndarray, end: np.ndarray) -> None:
    tip = min(0.5, 8 / (float(np.hypot(*(end - start))) + 1))
    first, last = (point.round().astype(int).tolist() for point in (start, end))
    cv2.arrowedLine(canvas, first, last, (255, 255, 255), 1, cv2.LINE_AA, tipLength=tip)
