"""The larger products and solves of NumPy arrays, on PyTorch's threads.

NumPy's BLAS has a pool of its own, which `torch.set_num_threads` does not reach. One product of a few hundred
thousand terms wakes it, and it then spins on every core for longer than a whole forecast takes.
"""

import numpy as np
import torch


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return `left @ right`."""
    with torch.autocast("cpu", enabled=False):  # a caller's would round to 16 bits
        return torch.matmul(*_tensors(left, right)).numpy()


def solution(matrix: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the x for which `matrix @ x` is `target`."""
    return torch.linalg.solve(*_tensors(matrix, target)).numpy()


def _tensors(*arrays: np.ndarray) -> list[torch.Tensor]:
    dtype = np.result_type(*arrays)
    return [torch.from_numpy(array.astype(dtype, copy=False)) for array in arrays]
