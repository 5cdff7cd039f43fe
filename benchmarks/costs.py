"""What a process costs. A new process's `ru_maxrss` starts at its parent's, which is kept out here."""

import json
import re
import resource
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

_MEGABYTES = (1 if sys.platform == "darwin" else 1024) / 1e6  # in a unit of `ru_maxrss`
_SMALL_PARENT = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, "-m", *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print([time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss])
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def command_cost(module: str, *arguments: object, folder: Path | None = None) -> Cost:
    """Run `python -m` on a module, and return its times and its peak memory."""
    command = [sys.executable, "-c", _SMALL_PARENT, module, *map(str, arguments)]
    seconds, cpu_seconds, peak = json.loads(subprocess.check_output(command, cwd=folder))
    return Cost(seconds, cpu_seconds, peak * _MEGABYTES)


def peak_megabytes() -> float:
    """Return the most memory that this process has held."""
    if sys.platform == "linux":
        return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * _MEGABYTES
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _MEGABYTES
