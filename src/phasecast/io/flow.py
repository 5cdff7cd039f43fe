"""Optical flow as data: Middlebury's `.flo`, NumPy and NetCDF. One field is held at a time."""

import struct
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZIP_STORED

import numpy as np

from phasecast.errors import InputError
from phasecast.io.atomic import atomic_path
from phasecast.io.clip import Clip
from phasecast.io.destinations import check_file, check_folder, inputs_of
from phasecast.io.folders import atomic_frames, frame_name
from phasecast.io.grids.reader import require_libraries
from phasecast.io.grids.writer import write_motion_netcdf
from phasecast.io.npy import write_archive, write_npy

Field = tuple[np.ndarray, np.ndarray]
"""A shift and its confidence, from one frame to the next."""

FLO = ".flo"
SUFFIXES = (FLO, ".npy", ".npz", ".nc")


def check_fields(path: Path, suffix: str, source: Clip, *, overwrite: bool) -> None:
    """Refuse a destination that cannot hold the motion of `source`, or whose writing would lose something."""
    if suffix == FLO and len(source.shape) == 5:
        raise InputError(f"{source.path} has planes, which {FLO} cannot hold; use .npy, .npz or .nc")
    if suffix == ".nc":
        require_libraries(path)
    if suffix == FLO and len(source) > 2:
        check_folder(path, FLO, inputs_of(source), overwrite=overwrite)
    else:
        check_file(path, inputs_of(source), overwrite=overwrite)


def write_fields(path: Path, suffix: str, fields: Iterator[Field], source: Clip) -> None:
    """Write the field after each frame of `source` but the last. Several `.flo` files make a folder."""
    shifts = (shift for shift, _ in fields)
    if suffix == FLO and len(source) > 2:
        with atomic_frames(path, FLO) as folder:
            for index, shift in enumerate(shifts):
                write_flo(folder / frame_name(index, FLO), shift)
        return
    with atomic_path(path) as draft:
        if suffix == FLO:
            write_flo(draft, *shifts)
        elif suffix == ".nc":
            write_motion_netcdf(draft, fields, source[:-1])
        elif suffix == ".npz":
            write_archive(draft, ("shift", "confidence"), fields, ZIP_STORED)
        else:
            write_npy(draft, shifts)


def write_flo(path: Path, shift: np.ndarray) -> None:
    height, width = shift.shape[:2]
    path.write_bytes(struct.pack("<4sii", b"PIEH", width, height) + shift.astype("<f4").tobytes())
