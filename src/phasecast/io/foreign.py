"""Formats that are not read, so that their files are called neither damaged nor video."""

import re
from pathlib import Path

from phasecast.errors import InputError

READ = "video, GIF, PNG, JPEG, BMP, WebP, TIFF, NetCDF, GRIB, .npy or .npz"
HEAD_BYTES = 132
# Each format's extensions, and how its files start, where that tells.
FORMATS: dict[str, tuple[tuple[str, ...], bytes | None]] = {
    "DICOM": ((".dcm", ".dicom"), rb".{128}DICM"),
    "Nikon ND2": ((".nd2",), rb"\xda\xce\xbe\x0a"),
    "Zeiss CZI": ((".czi",), rb"ZISRAWFILE"),
    "Leica LIF": ((".lif",), None),
    "Olympus OIB, OIR or VSI": ((".oib", ".oir", ".vsi"), None),
    "Imaris": ((".ims",), None),
    "Phantom CINE": ((".cine",), rb"CI\x2c\0"),
    "Photron MRAW": ((".mraw", ".cih", ".cihx"), None),
    "SEQ": ((".seq",), rb"\xed\xfe\0\0"),
    "SPE": ((".spe",), None),
    "SER": ((".ser",), rb"LUCAM-RECORDER"),
    "FITS": ((".fits", ".fit"), rb"SIMPLE  ="),
    "MRC": ((".mrc", ".mrcs"), None),
    "NIfTI": ((".nii", ".nii.gz"), None),
    "MATLAB": ((".mat",), rb"MATLAB \d"),
    "OpenEXR": ((".exr",), rb"v/1\x01"),
    "JPEG 2000": ((".jp2",), rb"\0\0\0\x0cjP  "),
    "Netpbm": ((".pgm", ".ppm"), None),
    "Zarr": ((".zarr", ".zarr.zip", ".zarray", ".zgroup", "zarr.json"), None),
}
# These are TIFF, HDF5 or ZIP inside, of which a reader would take a thumbnail or nothing.
WRAPPED = (".vsi", ".ims", ".mat", ".zarr.zip")


def not_read(path: Path, name: str | None = None) -> InputError:
    """Return the refusal for a file in the format `name`, or in an unknown one."""
    what = f"is {name}, a format that is not read" if name else "is in a format that is not read"
    return InputError(f"{path} {what}; convert it to one that is: {READ}")


def by_name(path: Path) -> str | None:
    return next((name for name, (ends, _) in FORMATS.items() if path.name.lower().endswith(ends)), None)


def by_content(head: bytes) -> str | None:
    return next(
        (name for name, (_, start) in FORMATS.items() if start and re.match(start, head, re.DOTALL)), None
    )
