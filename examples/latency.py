"""Hide a slow detector's latency, by carrying its mask and its box to the frame that is on screen.

Run it as `python examples/latency.py picture.png`. The camera and the detector are stand-ins: a patch of the
demo clip drives over the rest of it, and the detector knows where it was.
"""

import sys
from collections.abc import Iterator
from datetime import timedelta

import cv2
import numpy as np
from PIL import Image

import phasecast
from phasecast.cli.demo import CLIP

RATE, FRAMES = 25, 24
LATE = 3  # frames that the detector takes
COLOURS = {"late": (255, 90, 70), "carried": (90, 255, 130)}


def camera() -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each frame, and the object's true mask in it."""
    clip = phasecast.read(CLIP)[:FRAMES].frames
    look = cv2.GaussianBlur(255 - clip[0, ::-1], (0, 0), 1)
    shape = cv2.ellipse(np.zeros(look.shape[:2], np.uint8), (60, 90), (44, 28), 15, 0, 360, 1, -1)
    for t, frame in enumerate(clip):
        move = np.array([[1, 0, 7.0 * t], [0, 1, 0.08 * t * t]])
        moved, mask = (cv2.warpAffine(picture, move, shape.shape[::-1]) for picture in (look, shape))
        yield np.where(mask[..., None], moved, frame), mask > 0


def main(picture: str) -> dict[str, float]:
    frames, truths = zip(*camera(), strict=True)
    forecaster, latency = phasecast.Forecaster(), [timedelta(seconds=LATE / RATE)]
    overlaps: dict[str, list[float]] = {name: [] for name in COLOURS}
    for t in range(FRAMES - LATE):
        forecaster.observe(frames[t], t / RATE)  # the frame that the detector has just finished with
        if t == 0:
            continue
        masks = {"late": truths[t], "carried": forecaster.carry(truths[t], latency)[0]}
        for name, mask in masks.items():
            overlaps[name].append((mask & truths[t + LATE]).sum() / (mask | truths[t + LATE]).sum())

    # A box's corners lie on the background, so its centre is carried.
    left, top, width, height = cv2.boundingRect(masks["late"].astype(np.uint8))
    centre = np.array([[left + width / 2, top + height / 2]])
    centres = {"late": centre[0], "carried": forecaster.carry_points(centre, latency)[0, 0]}
    panels = [_drawn(frames[-1], masks[name], centres[name], (width, height), name) for name in COLOURS]
    Image.fromarray(np.hstack(panels)).save(picture)
    return {name: float(np.mean(values)) for name, values in overlaps.items()}


def _drawn(
    frame: np.ndarray, mask: np.ndarray, centre: np.ndarray, box: tuple[int, int], name: str
) -> np.ndarray:
    panel, colour = frame.copy(), COLOURS[name]
    outlines, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    cv2.drawContours(panel, outlines, -1, colour, 2)
    cv2.rectangle(panel, (*np.rint(centre - np.array(box) / 2).astype(int), *box), colour)
    return cv2.putText(panel, name, (8, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.7, colour, 2, cv2.LINE_AA)


if __name__ == "__main__":
    for name, overlap in main(sys.argv[1] if len(sys.argv) > 1 else "latency.png").items():
        print(f"{name}: IoU {overlap:.2f}")
