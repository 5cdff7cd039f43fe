"""Settings of the process that privacy and a frame's latency depend on. None changes a result."""

import os
import sys

# Turns that PyTorch's idle threads spin for before they sleep. Its runtime's own 300,000 keep the cores
# from OpenCV's threads, which run between PyTorch's steps; 0 makes every step wait for a wake-up.
_SPIN_COUNT = "3000"
_LARGEST_REUSED_BLOCK = 31 << 20  # bytes; glibc follows up to 32 MiB
# NumPy, SciPy and OpenCV each bring a BLAS, which reads one of these as it loads.
_BLAS_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def tune_process() -> None:
    """Apply them, leaving alone whatever the user has chosen."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime reads it as it loads
    if "torch" not in sys.modules and "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", _SPIN_COUNT)
    # glibc reuses freed blocks up to the largest size that it has seen freed. Larger ones go back to the
    # kernel, and each frame would fault them in again. This block is never touched, so it costs no memory.
    bytes(_LARGEST_REUSED_BLOCK)


def limit_blas(count: int | None) -> int | None:
    """Limit each BLAS that is yet to load, here and in workers. So `--threads` calls it as it is parsed."""
    if count is not None:
        os.environ.update(dict.fromkeys(_BLAS_VARIABLES, str(count)))
    return count


def limit_threads(count: int | None) -> None:
    """Set any count of threads for OpenCV, which ours follow, and for torch, without importing that."""
    if count is None:
        return
    import cv2

    cv2.setNumThreads(count)
    os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = str(count)
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(count)
