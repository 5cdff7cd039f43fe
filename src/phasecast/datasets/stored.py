"""Files that hold many sequences."""

import zipfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from tokenize import TokenError

import numpy as np

from phasecast.errors import InputError
from phasecast.io.atomic import atomic_path
from phasecast.io.sets import is_time_first

_DAMAGE = (EOFError, RuntimeError, SyntaxError, TokenError, ValueError, zipfile.BadZipFile, zlib.error)


def read_sequences(path: Path) -> np.ndarray:
    """Return `(sequences, time, ...)` from a `.npy` file, which is mapped, or from `frames` in a `.npz`."""
    try:
        sequences = np.load(path, mmap_mode="r")
        if not isinstance(sequences, np.ndarray):
            with sequences as arrays:
                sequences = arrays[arrays.files[0] if len(arrays.files) == 1 else "frames"]
        if not isinstance(sequences, np.ndarray):  # NumPy hands over any other member of a zip as bytes
            raise ValueError(type(sequences))
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist") from error
    except KeyError as error:
        raise InputError(f"{path} has no array called frames; save the sequences under that name") from error
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged, or is not a .npy or .npz file of numbers") from error
    return sequences.swapaxes(0, 1) if is_time_first(path, sequences.shape) else sequences


def write_sequences(path: Path, samples: Iterable[Mapping[str, np.ndarray]], count: int) -> None:
    """Write `count` samples as a `.npz`, atomically. `frames` become float16, and are never all in memory."""
    facts: dict[str, list[np.ndarray]] = {}
    with (
        atomic_path(path) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        with archive.open("frames.npy", "w", force_zip64=True) as member:
            for index, sample in zip(range(count), samples, strict=True):
                if not index:
                    shape = (count, *sample["frames"].shape)
                    header = {"descr": "<f2", "fortran_order": False, "shape": shape}
                    np.lib.format.write_array_header_1_0(member, header)
                member.write(sample["frames"].astype("<f2").tobytes())
                for name in sample.keys() - {"frames"}:
                    facts.setdefault(name, []).append(sample[name])
        for name in sorted(facts):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, np.stack(facts[name]))
