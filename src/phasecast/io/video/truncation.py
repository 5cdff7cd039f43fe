"""Tell a file that was cut short, which FFmpeg would play up to the cut without a word.

MP4, AVI and Matroska state the sizes of their outermost parts. Streams such as MPEG-TS state nothing.
"""

import struct
from pathlib import Path
from typing import BinaryIO

from phasecast.errors import InputError

MP4_BOXES = {b"ftyp", b"moov", b"mdat", b"moof", b"free", b"skip", b"wide", b"uuid", b"sidx", b"styp"}
MATROSKA_ELEMENTS = {b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"}  # the EBML header and the segment


def check_complete(path: Path) -> None:
    """Refuse a file that is shorter than it says it is."""
    actual = path.stat().st_size
    with path.open("rb") as file:
        stated = _stated_size(file, actual)
    if stated > actual:
        raise cut_short(path, f"after {actual:,} of at least {stated:,} bytes")


def cut_short(path: Path, where: str) -> InputError:
    """Return the refusal for a file that ends too early."""
    return InputError(f"{path} is damaged: it ends {where}; copy it again, or re-encode what is left")


def _stated_size(file: BinaryIO, actual: int) -> int:
    end = 0
    while end < actual:
        file.seek(end)
        size = _part_size(file.read(16).ljust(16, b"\0"))
        if not size:
            break
        end += size
    return end


def _part_size(header: bytes) -> int:
    """Return the size of the part that starts with `header`, or 0 if it is unknown or left open."""
    if header[:4] == b"RIFF":
        (size,) = struct.unpack_from("<I", header, 4)
        return 0 if size == 0xFFFFFFFF else 8 + size
    if header[:4] in MATROSKA_ELEMENTS:
        length = 9 - header[4].bit_length()  # leading zeros give the length of the number
        unknown = (1 << 7 * length) - 1
        size = int.from_bytes(header[4 : 4 + length]) & unknown
        return 0 if size == unknown else 4 + length + size
    size, kind, large_size = struct.unpack(">I4sQ", header)
    return (large_size if size == 1 else size) if kind in MP4_BOXES else 0
