"""Two settings of the process that a frame's latency depends on. Neither changes a result."""

import os
import sys

# Turns that PyTorch's idle threads spin for before they sleep. Its runtime's own 300,000 keep the cores
# from OpenCV's threads, which run between PyTorch's steps; 0 makes every step wait for a wake-up.
_SPIN_COUNT = "3000"
_LARGEST_REUSED_BLOCK = 31 << 20  # bytes; glibc follows up to 32 MiB


def tune_process() -> None:
    """Apply both, leaving alone whatever the user has chosen."""
    if "torch" not in sys.modules and "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", _SPIN_COUNT)
    # glibc reuses freed blocks up to the largest size that it has seen freed. Larger ones go back to the
    # kernel, and each frame would fault them in again. This block is never touched, so it costs no memory.
    bytes(_LARGEST_REUSED_BLOCK)
