"""Find the files that a name stands for, tell their format from their first bytes, and open them."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path

from phasecast.errors import InputError
from phasecast.io import foreign
from phasecast.io.agencies import reader as agencies
from phasecast.io.choice import Choice
from phasecast.io.clip import Clip, Source
from phasecast.io.coding import recoded
from phasecast.io.folders import FRAME_SUFFIXES
from phasecast.io.grids.reader import read_netcdf
from phasecast.io.listing import check_one_series, expanded, in_numeric_order, list_folder, shared_trait
from phasecast.io.names import Name, as_paths
from phasecast.io.npy import read_npy, read_npz
from phasecast.io.suffixes import UNREAD_IMAGES
from phasecast.io.video.reader import read_video

VIDEO, IMAGE, TIFF, NETCDF, HEIF = "video", "image", "TIFF", "NetCDF", "HEIF or AVIF"
NPY, NPZ = ".npy", ".npz"
SIGNATURES = {
    rb"\x93NUMPY": NPY,
    rb"PK\x03\x04": NPZ,
    rb"GIF8[79]a|\x89PNG|RIFF....WEBP|BM....\0\0\0\0": IMAGE,
    rb"II[*+]\0|MM\0[*+]": TIFF,
    rb"CDF[\x01\x02\x05]|\x89HDF": NETCDF,
    rb"....ftyp(heic|heix|mif1|avif)": HEIF,
}
LOOKED_AT = 10  # files of a folder with no images, to name their format; DICOM's often have no extension
TAKEN_BY = {
    "variable": (NETCDF, NPZ, TIFF, agencies.HDF5, agencies.GRIB, agencies.GEOTIFF),
    "axes": (NPY, NPZ, TIFF),
}


def read(
    path: Name | Sequence[Name],
    *,
    variable: str | None = None,
    axes: str | None = None,
    no_data: float | Sequence[float] = (),
    scale: float | None = None,
    offset: float | None = None,
    units: str | None = None,
    palette: bool = True,
) -> Clip:
    """Open a video, an animation, a TIFF stack, a NetCDF field, radar scans or a NumPy array as a lazy clip.

    Video and images come upright, as grey or RGB: uint8, or uint16 where the file has more than 8 bits.
    The others keep their dtype and channels, unless their numbers are codes for floats.

    Args:
        path: A file; or a folder, a pattern or a list of images, TIFFs, scans or NetCDF files. Never a URL.
        variable: Which NetCDF field, `.npz` array or TIFF series to read, if there are several.
        axes: A TIFF's or an array's axes where the file does not tell, such as "TCYX" or "TZYX".
        no_data: One or more stored numbers that mean no data.
        scale: With `offset`, what gives a value: `offset + scale * number`. They outrank the file's own.
            With any of these three, a picture's palette is left out, and its indices are the numbers.
        units: Those of the values, such as "dBZ" or "mm/h".
        palette: False reads the indices of pictures that have one, such as masks of labels.

    Raises:
        InputError: the file is missing, empty, damaged, too large, ambiguous or of an unsupported kind.
    """
    names, marks = as_paths(path), tuple(no_data) if isinstance(no_data, Iterable) else (no_data,)
    choice = Choice(variable, axes, marks, scale, offset, units, palette).checked()
    try:
        files = _files_of(names[0]) if len(names) == 1 else in_numeric_order(names)
        kinds = {file: kind_of(file, alone=len(files) == 1) for file in files}
        # GDAL's tags do not make a stack a map, if the user names its axes.
        kinds = {file: TIFF if axes and kind == agencies.GEOTIFF else kind for file, kind in kinds.items()}
        kind = shared_trait(kinds, "files", "{} data".format)
        whole = names[0] if len(names) == 1 else Path(os.path.commonpath([file.absolute() for file in files]))
        return Clip(_open(kind, whole.absolute(), [file.absolute() for file in files], choice))
    except OSError as error:
        raise InputError(f"{error.filename or names[0]} cannot be read: {error.strerror}") from error


def _files_of(path: Path) -> list[Path]:
    if path.is_dir():
        files, scans = list_folder(path, FRAME_SUFFIXES), list_folder(path, agencies.SUFFIXES)
        # An archive of scans often holds forecasts too, or a quick look of each scan.
        is_archive = len(scans) > 1 or (scans and {*files} <= {*scans})
        if is_archive and agencies.agency_format(scans[0], _head(scans[0])):
            return scans
        if files:
            return files
        heads = map(_head, islice(filter(Path.is_file, path.iterdir()), LOOKED_AT))
        names = chain(map(foreign.by_name, chain([path], path.iterdir())), map(foreign.by_content, heads))
        if name := next(filter(None, names), None):
            raise foreign.not_read(path, name)
        raise InputError(
            f"{path} holds no images; expected PNG, JPEG, BMP, WebP, TIFF, NetCDF or radar files"
        )
    return expanded(path)


def kind_of(file: Path, *, alone: bool) -> str:
    head = _first_bytes(file)
    if not file.name.lower().endswith(foreign.WRAPPED) and (agency := agencies.agency_format(file, head)):
        return agency
    kind = next((kind for start, kind in SIGNATURES.items() if re.match(start, head, re.DOTALL)), None)
    name_tells = kind is None or file.name.lower().endswith(foreign.WRAPPED)
    if name := foreign.by_content(head) or (foreign.by_name(file) if name_tells else None):
        raise foreign.not_read(file, name)
    if kind:
        return kind
    # A JPEG starts as a Motion JPEG stream does, so only its name or its company tells them apart.
    images = (".jpg", ".jpeg", *UNREAD_IMAGES) if alone else FRAME_SUFFIXES
    return IMAGE if file.suffix.lower() in images else VIDEO


def _open(kind: str, path: Path, files: list[Path], choice: Choice) -> Source:
    for option, kinds in TAKEN_BY.items():
        if getattr(choice, option) is not None and kind not in kinds:
            raise InputError(f"{option}= (--{option}) is for {', '.join(kinds)}, not {kind}; leave it out")
    if kind == HEIF:
        raise InputError(f"{files[0]} is a {kind} image, which is not supported; convert it to PNG")
    if kind == NETCDF:
        return read_netcdf(path, files, choice)
    if kind in agencies.FORMATS:
        return agencies.read_scans(kind, path, files, choice)
    return recoded(_open_plain(kind, path, files, choice), choice)


def _open_plain(kind: str, path: Path, files: list[Path], choice: Choice) -> Source:
    if kind == TIFF:
        from phasecast.io.tiff.reader import read_tiff

        return read_tiff(path, files, choice)
    if kind == IMAGE:
        from phasecast.io.animation import read_animation
        from phasecast.io.images import read_images, read_indices

        check_one_series(files)
        if (choice.codes or not choice.palette) and (indexed := read_indices(path, files)):
            return indexed
        return read_images(path, files) if len(files) > 1 else read_animation(files[0])
    if len(files) > 1:
        raise InputError(f"{files[0]} and {files[1]} are each a whole {kind} clip; give one of them")
    if kind == VIDEO:
        return read_video(files[0])
    return (read_npy if kind == NPY else read_npz)(files[0], choice)


def _first_bytes(path: Path) -> bytes:
    if not path.exists():
        raise InputError(f"{path} does not exist; expected a file, a folder, or a pattern that files match")
    if path.is_dir():
        raise InputError(f"{path} is a folder among other names; give it by itself")
    if not path.is_file():
        raise InputError(
            f"{path} is a pipe or a device; save it to a file, or pipe it to `phasecast predict -`"
        )
    if not (head := _head(path)):
        raise InputError(f"{path} is empty (0 bytes)")
    return head


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(foreign.HEAD_BYTES)
