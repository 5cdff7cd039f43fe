import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from phasecast.objects.algebra import product, solution

# Idle threads sleep at once under this timeout, so each call that wakes one adds to its count of runs.
WAKINGS = """
import os, time, numpy as np
pool = set(os.listdir("/proc/self/task")) - {str(os.getpid())}
import phasecast
from phasecast.datasets import GeneratedSet

def fields(name):
    return [open(f"/proc/self/task/{thread}/{name}").read().rpartition(")")[2].split() for thread in pool]

def runs():
    while any(state != "S" for state, *_ in fields("stat")):  # one that waits for a core is not yet asleep
        time.sleep(0.01)
    return sum(int(count) for _, _, count in fields("schedstat"))

frames = GeneratedSet("solar_8").frames(0)[:10].max(-1)
phasecast.predict(frames, 1, model="objects")  # whatever the imports set off may wake any thread
before = runs()
phasecast.predict(frames, 1, model="objects")
print(runs() - before)
"""


def test_products_and_solutions_are_numpys_even_under_autocast():
    left, right = np.random.default_rng(0).random((2, 3, 5), np.float32)
    with torch.autocast("cpu"):
        matrix = product(left, right.T)
        np.testing.assert_allclose(matrix, left @ right.T, rtol=1e-6, strict=True)
        np.testing.assert_allclose(solution(matrix, product(matrix, np.arange(1.0, 4))), [1, 2, 3])


@pytest.mark.skipif(not Path("/proc/self/schedstat").exists(), reason="reads the scheduler's counts")
def test_a_forecast_leaves_numpys_threads_asleep():
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2", "OPENBLAS_THREAD_TIMEOUT": "4"}
    assert subprocess.check_output([sys.executable, "-c", WAKINGS], env=environment, text=True) == "0\n"
