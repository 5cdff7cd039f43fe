"""How well labelled things are followed and foreseen, and how fast.

python -m benchmarks.tracking CLIP CENTRES.npy

The centres are `(frame, thing, xy)`, with NaN for what is out of view.
"""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from scipy.optimize import linear_sum_assignment

import phasecast
from benchmarks import tables

_NEAR = 30  # pixels within which a centre is right
_CONTEXT, _LEAD, _STRIDE = 40, 10, 30


def near(truth: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Return `(..., true, found)`: whether each pair of centres matches."""
    return np.linalg.norm(truth[..., None, :] - found[..., None, :, :], axis=-1) < _NEAR


def idf1(truth: np.ndarray, tracks: np.ndarray) -> float:
    """Return the F1 score when each thing has one track for the whole clip (Ristani et al. 2016)."""
    shared = near(truth, tracks).sum(0)
    matched = shared[linear_sum_assignment(shared, maximize=True)].sum()
    return float(4 * matched / (np.isfinite(truth).sum() + np.isfinite(tracks).sum()))


def foreseen(frames: np.ndarray, truth: np.ndarray) -> float:
    """Return the share of things whose nearest track is right, both now and `_LEAD` frames later."""
    right = []
    for end in range(_CONTEXT, len(frames) - _LEAD, _STRIDE):
        found = phasecast.find_objects(frames[end - _CONTEXT : end])
        ours = np.stack([found.tracks[-1], found.predict([_LEAD])[0]])
        for before, *theirs in truth[[end - _LEAD, end - 1, end - 1 + _LEAD]].swapaxes(0, 1):
            if np.isfinite([before, *theirs]).all():
                now, later = np.nan_to_num(
                    np.linalg.norm(ours - np.array(theirs)[:, None], axis=2), nan=np.inf
                )
                right.append(now.size > 0 and max(now.min(), later[now.argmin()]) < _NEAR)
    return float(np.mean(right))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tracking", description=__doc__)
    parser.add_argument("clip", type=Path)
    parser.add_argument("centres", type=Path)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    frames, truth = phasecast.read(arguments.clip).frames, np.load(arguments.centres)
    ahead, start = foreseen(frames, truth), time.process_time()
    tracks = phasecast.find_objects(frames).tracks
    rate = len(frames) / (time.process_time() - start)
    tables.header("IDF1", f"found {_LEAD} frames ahead", "frames a second of CPU time")
    tables.row(f"{idf1(truth, tracks):.2f}", f"{ahead:.2f}", f"{rate:.0f}")


if __name__ == "__main__":
    main()
