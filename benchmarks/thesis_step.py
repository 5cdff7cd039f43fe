"""Time one step of the thesis's predictor: `phasecast.spectral` against the literal transcription.

A step is two LFTs, the phase difference, the phase addition and the inverse LFT. The two forms take turns
on one thread, and each figure is a median of process CPU times.
"""

import runpy
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import torch

from phasecast import spectral

ALGORITHMS = runpy.run_path(str(Path(__file__).parents[1] / "tests/spectral/thesis_algorithms.py"))
STEPS = ALGORITHMS["predict_next_frame"], ALGORITHMS["predict_with_toolkit"]

BATCH, SIDE = 16, 65
WINDOW, HOP, PADDING = 9, 2, 2
WARM_UP_ROUNDS, ROUNDS = 2, 11


def time_step_ms(step: Callable[..., torch.Tensor], *, backward: bool) -> float:
    """Return the CPU time of one step and, if asked, of its gradient with respect to both frames."""
    frames = torch.rand(2, BATCH, SIDE, SIDE, generator=torch.Generator().manual_seed(0))
    earlier, later = frames.requires_grad_(backward)
    window = spectral.confined_gaussian(WINDOW, radial=True)
    start = time.process_time()
    prediction = step(earlier, later, window, HOP, PADDING)
    if backward:
        prediction.square().mean().backward()
    return 1000 * (time.process_time() - start)


def main() -> None:
    torch.set_num_threads(1)
    print(f"{BATCH} frames of {SIDE}x{SIDE}, window {WINDOW}, hop {HOP}, padding {PADDING}, one thread")
    for name, backward in (("forward", False), ("with backward", True)):
        rounds = [
            [time_step_ms(step, backward=backward) for step in STEPS] for _ in range(WARM_UP_ROUNDS + ROUNDS)
        ]
        literal, toolkit = map(statistics.median, zip(*rounds[WARM_UP_ROUNDS:], strict=True))
        print(
            f"{name:<14} literal {literal:6.1f} ms   phasecast {toolkit:6.1f} ms   {literal / toolkit:.1f}x"
        )
