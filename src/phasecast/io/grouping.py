"""Whether several names are the parts of one clip, or a clip each."""

import os
from collections.abc import Sequence
from pathlib import Path

from phasecast.errors import InputError
from phasecast.io.agencies.reader import FORMATS
from phasecast.io.folders import FRAME_SUFFIXES
from phasecast.io.listing import expanded
from phasecast.io.reading import HEIF, IMAGE, NETCDF, TIFF, kind_of

_LOOKED_AT = 25  # names, spread over the list; a folder's worth of frames would take long to open twice


def each_named(names: Sequence[str]) -> list[Path]:
    """Return the files and folders that names and patterns stand for, each once."""
    paths = (path for name in names for path in expanded(Path(name)))
    return list({os.path.realpath(path): path for path in paths}.values())


def is_one_clip(paths: Sequence[Path]) -> bool:
    """Tell whether most are stills, TIFFs, scans or NetCDF files, which `read` joins in time."""
    sample = paths[:: 1 + len(paths) // _LOOKED_AT]
    return len(paths) == 1 or 2 * sum(map(_is_part, sample)) > len(sample)


def _is_part(path: Path) -> bool:
    from phasecast.io.images import is_animated, open_image

    try:
        if (kind := kind_of(path, alone=False)) != IMAGE:
            return kind in (TIFF, NETCDF, HEIF, *FORMATS)
        with open_image(path) as image:
            return not is_animated(image)
    except (InputError, OSError):  # reading it will say what is wrong
        return path.suffix.lower() in FRAME_SUFFIXES and not path.is_dir()
