"""Tell a file's format from its first bytes, and open it."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from phasecast.errors import InputError
from phasecast.io.clip import Clip, Source
from phasecast.io.gif import read_gif
from phasecast.io.images import read_images
from phasecast.io.npy import read_npy
from phasecast.io.video.reader import read_video

READERS: dict[bytes, Callable[[Path], Source]] = {
    rb"\x93NUMPY": read_npy,
    rb"GIF8[79]a": read_gif,
    rb"\x89PNG|RIFF....WEBP|BM....\0\0\0\0": read_images,
}
UNSUPPORTED = {
    rb"II[*+]\0|MM\0[*+]": "a TIFF file",
    rb"CDF[\x01\x02\x05]|\x89HDF": "a NetCDF or HDF5 file",
    rb"PK\x03\x04": "an .npz or zip archive",
    rb"....ftyp(heic|heix|mif1|avif)": "a HEIF or AVIF image",
}


def read(path: str | os.PathLike[str]) -> Clip:
    """Open a video, a GIF, a folder of images or a `.npy` file as a lazy clip.

    Frames come upright, as grey or RGB: uint8, or uint16 where the file has more than 8 bits. A `.npy`
    file keeps its dtype and channels. `path` is only ever a name on disk, never a URL or a pattern.

    Raises:
        InputError: the file is missing, empty, damaged, too large or of an unsupported kind.
    """
    file = Path(path)
    try:
        return Clip(_reader_for(file)(file.absolute()))
    except OSError as error:
        raise InputError(f"{error.filename or file} cannot be read: {error.strerror}") from error


def _reader_for(path: Path) -> Callable[[Path], Source]:
    if path.is_dir():
        return read_images
    head = _first_bytes(path)
    for signature, kind in UNSUPPORTED.items():
        if re.match(signature, head, re.DOTALL):
            raise InputError(f"{path} is {kind}, which is not supported; save its frames as .npy or as PNGs")
    for signature, reader in READERS.items():
        if re.match(signature, head, re.DOTALL):
            return reader
    # A JPEG starts as a Motion JPEG stream does, so only its name tells them apart.
    return read_images if path.suffix.lower() in (".jpg", ".jpeg") else read_video


def _first_bytes(path: Path) -> bytes:
    if not path.exists():
        raise InputError(f"{path} does not exist; expected a video, a GIF, a folder of images or a .npy file")
    if not path.is_file():
        raise InputError(f"{path} is a pipe or a device, which is not supported; save it to a file first")
    with path.open("rb") as file:
        head = file.read(16)
    if not head:
        raise InputError(f"{path} is empty (0 bytes)")
    return head
