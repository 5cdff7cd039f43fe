"""Time each public call and command once on a small and on a large clip, to show where the gaps are.

Figures are CPU time on one thread, so they hold on a busy machine. A command's include its imports.
"""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch

import phasecast
from benchmarks import tables
from benchmarks.costs import command_cost
from benchmarks.footage import resized
from phasecast import metrics, nowcasting, spectral, viz

SIZES, FRAMES, HORIZON = ((320, 240), (1920, 1080)), 12, 5
FORMATS = ("mp4", "gif", "tif", "nc", "npy")
COMMANDS = (
    f"predict CLIP --horizon {HORIZON}",
    f"predict CLIP --horizon {HORIZON} --compare",
    "motion CLIP",
    "motion CLIP --arrows",
    "objects CLIP",
    f"evaluate CLIP --horizon {HORIZON}",
    f"evaluate CLIP --horizon {HORIZON} --report report.html",
)
UNSIZED = ("--help", "demo --threads 1", "generate solar_3 --count 1000", "train --steps 1 --threads 1")

Calls = dict[str, Callable[[], object]]


def main(path: Path) -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as name:
        folders = [Path(name, str(width)) for width, _ in SIZES]
        small, large = map(_calls, (resized(path, size, FRAMES) for size in SIZES), folders)
        tables.header("ms", *(f"{width}x{height}" for width, height in SIZES))
        for label, call in small.items():
            call()  # its imports
            tables.row(f"`{label}`", _timed(call), _timed(large[label]))
        for command in COMMANDS:
            times = (_run(f"{command} --threads 1 --overwrite", folder) for folder in folders)
            tables.row(f"`phasecast {command}`", *times)
        for command in UNSIZED:
            tables.row(f"`phasecast {command}`", _run(command, Path(name)), "")


def _calls(clip: np.ndarray, folder: Path) -> Calls:
    folder.mkdir()
    field = clip.mean(-1, np.float32)
    planes, window = torch.from_numpy(field)[:, None] / 255, spectral.hann(16)
    shift, spectra = phasecast.estimate_motion(*clip[:2]).shift, spectral.lft(planes[0], window, hop=8)
    calls: Calls = {
        "predict": partial(phasecast.predict, clip, HORIZON),
        "forecast": partial(phasecast.forecast, clip, HORIZON),
        **{
            f"predict, {model}": partial(phasecast.predict, clip, HORIZON, model=model)
            for model in ("fast", "objects")
        },
        "predict, thesis, 1 frame": partial(phasecast.predict, clip, 1, model="thesis"),
        "estimate_motion": partial(phasecast.estimate_motion, *clip[:2]),
        "evaluate": partial(phasecast.evaluate, clip, HORIZON),
        "find_objects": partial(phasecast.find_objects, clip),
        "nowcasting.motion": partial(nowcasting.motion, field),
        "nowcasting.forecast": partial(nowcasting.forecast, field, None, HORIZON),
        "spectral.lft": partial(spectral.lft, planes[0], window, hop=8),
        "spectral.ilft": partial(spectral.ilft, spectra, window, hop=8, shape=field.shape[1:]),
        "metrics.ssim": partial(metrics.ssim, *planes[:2]),
        "metrics.fss": partial(metrics.fss, *planes[:2], 0.5),
        "viz.colour_motion": partial(viz.colour_motion, shift),
    }
    for suffix in FORMATS:
        path = folder / f"clip.{suffix}"
        calls[f"write, .{suffix}"] = partial(
            phasecast.write, path, field if suffix == "nc" else clip, overwrite=True
        )
        calls[f"read, .{suffix}"] = lambda path=path: phasecast.read(path).frames.sum()
    return calls


def _timed(call: Callable[[], object]) -> str:
    start = time.process_time()
    call()
    return f"{1000 * (time.process_time() - start):,.0f}"


def _run(command: str, folder: Path) -> str:
    arguments = command.replace("CLIP", "clip.mp4").split()
    return f"{1000 * command_cost('phasecast', *arguments, folder=folder).cpu_seconds:,.0f}"
