"""Frames as a TIFF stack that ImageJ, napari and Bio-Formats open with the right axes."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from phasecast.io.axes import usual_axes
from phasecast.io.npy import spooled
from phasecast.io.tiff.calibration import Calibration
from phasecast.io.tiff.density import as_counts

IMAGEJ_DTYPES = ("uint8", "uint16", "float32")
OME_DTYPES = (*IMAGEJ_DTYPES, "int8", "int16", "int32", "uint32", "float64")
CLASSIC_BYTES = 2**32 - 2**26  # of pixels that leave room for the tags under TIFF's 4 GiB


def write_tiff(
    path: Path, frames: Iterable[np.ndarray], *, ome: bool, rate: Fraction | None, like: Calibration | None
) -> None:
    """Write frames exactly: as an ImageJ hyperstack, or as OME where that is asked for or holds more."""
    with spooled(frames, path.parent) as array:
        planes, height, width, channels = map(usual_axes(array.shape[1:]).size, "ZYXC")
        samples = like.samples if like and channels % like.samples == 0 else 3 if channels == 3 else 1
        samples = 1 if array.dtype == bool else samples  # single bits are only stored as grey
        stack = array.reshape(len(array), planes, height, width, -1, samples).transpose(0, 1, 4, 2, 3, 5)
        if samples == 1:
            stack = stack[..., 0]
        options = _flavour(stack, like or Calibration(), rate, ome=ome)
        options["metadata"]["axes"] = "TZCYXS"[: stack.ndim]
        grey = "miniswhite" if like and like.white_is_zero else "minisblack"
        signed, pages = "cf" in options["metadata"], (stack[index] for index in np.ndindex(stack.shape[:3]))
        tifffile.imwrite(
            path,
            map(as_counts, pages) if signed else pages,
            shape=stack.shape,
            dtype=np.uint16 if signed else stack.dtype,
            photometric="rgb" if samples in (3, 4) else grey,
            planarconfig="contig" if samples > 1 else None,
            bigtiff=stack.nbytes > CLASSIC_BYTES,
            **options,
        )


def _flavour(stack: np.ndarray, like: Calibration, rate: Fraction | None, *, ome: bool) -> dict[str, Any]:
    fits = (
        stack.dtype.name in IMAGEJ_DTYPES if stack.ndim == 5 else (stack.dtype, stack.shape[5]) == ("u1", 3)
    )
    signed = like.signed and stack.dtype == np.int16 and stack.ndim == 5
    if (fits or signed) and stack.nbytes <= CLASSIC_BYTES and not (ome or like.ome):
        return like.for_imagej(rate, signed=signed)
    if stack.dtype.name in OME_DTYPES:
        return like.for_ome(rate, channels=stack.shape[2])
    return {"ome": False, "metadata": {}}
