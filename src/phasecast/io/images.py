"""Still images, one to a frame."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from PIL import ExifTags, Image

from phasecast.errors import InputError
from phasecast.io.clip import Source
from phasecast.io.limits import MAX_PIXELS, check_frame_size, too_large
from phasecast.io.listing import shared_trait
from phasecast.io.orientation import Orientation
from phasecast.io.pixels import as_picture, as_video_frame, over_black
from phasecast.io.suffixes import UNREAD_IMAGES

STILL_FORMATS = ("PNG", "JPEG", "BMP", "WEBP", "GIF")


class _Layout(NamedTuple):
    height: int
    width: int
    grey: bool
    deep: bool

    def __str__(self) -> str:
        return f"{self.width}x{self.height} {16 if self.deep else 8}-bit {'grey' if self.grey else 'colour'}"


def read_images(path: Path, files: list[Path]) -> Source:
    """Open images as a frame each. Only headers are read."""
    layout = shared_trait({file: _layout(file) for file in files}, "images")
    shape = (len(files), layout.height, layout.width, *(() if layout.grey else (3,)))
    dtype = np.dtype(np.uint16 if layout.deep else np.uint8)
    return Source(path, shape, dtype, partial(_decode, files, layout), files=tuple(files))


def read_indices(path: Path, files: list[Path]) -> Source | None:
    """Open stills with a palette as their indices. Any other images give None."""
    with open_image(files[0]) as image:
        if image.mode != "P" or is_animated(image):
            return None
        size = image.size

    def decode(start: int, stop: int) -> Iterator[np.ndarray]:
        for file in files[start:stop]:
            with open_image(file) as image:
                if image.mode not in ("P", "L") or image.size != size:
                    raise InputError(f"{file} has no palette, or another size than {files[0]}; remove it")
                frame = np.array(image)
            yield frame

    return Source(path, (len(files), *size[::-1]), np.dtype(np.uint8), decode, files=tuple(files))


def write_png(path: Path, frame: np.ndarray) -> None:
    picture = as_video_frame(as_picture(frame))
    encoder = av.CodecContext.create("png", "w")
    encoder.width, encoder.height, encoder.pix_fmt = picture.width, picture.height, picture.format.name
    (packet,) = encoder.encode(picture) + encoder.encode(None)
    path.write_bytes(bytes(packet))


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """Open an image of permitted size, and turn Pillow's errors into one line."""
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(path, formats=STILL_FORMATS)  # our limit is lower than the one it warns of
        with image:
            check_frame_size(path, height=image.height, width=image.width)
            yield image
    except (InputError, PermissionError):
        raise
    except Image.DecompressionBombError as error:
        raise too_large(path, f"more than {2 * MAX_PIXELS:,}") from error
    except (OSError, SyntaxError, IndexError, ValueError, EOFError) as error:
        raise InputError(f"{path} is damaged or is not an image ({error})") from error


def is_animated(image: Image.Image) -> bool:
    # A camera's JPEG with a preview (MPO) has two frames, but is a still.
    return getattr(image, "is_animated", False) and image.format != "MPO"


def flatten(image: Image.Image, *, grey: bool = False) -> np.ndarray:
    """Return an 8-bit image as RGB or grey, with anything transparent shown over black."""
    if not image.has_transparency_data:
        return np.array(image.convert("L" if grey else "RGB"))
    rgb = over_black(np.asarray(image.convert("RGBA")))
    return rgb[..., 0] if grey else rgb


def _layout(file: Path) -> _Layout:
    if file.suffix.lower() in UNREAD_IMAGES:
        raise InputError(f"{file} is in a format that is not supported; convert it to PNG")
    with open_image(file) as image:
        if is_animated(image):
            raise InputError(f"{file} is an animated {image.format}, not a still; give it by itself")
        width, height = image.size[::-1] if _orientation(image).transpose else image.size
        if image.format != "PNG":
            return _Layout(height, width, grey=image.mode in ("1", "L"), deep=False)
    grey, deep = png_pixels(file)
    return _Layout(height, width, grey, deep)


def png_pixels(file: Path) -> tuple[bool, bool]:
    """Tell whether a PNG is grey, and whether it has 16 bits, which Pillow's mode hides for colour."""
    with file.open("rb") as png:
        bits, colour_type = png.read(26)[24:]
    return colour_type in (0, 4), bits == 16


def _orientation(image: Image.Image) -> Orientation:
    # The base method reads the header alone, where PNG's own would decode the pixels.
    return Orientation.from_exif(Image.Image.getexif(image).get(ExifTags.Base.Orientation))


def _decode(files: list[Path], layout: _Layout, start: int, stop: int) -> Iterator[np.ndarray]:
    for file in files[start:stop]:
        with open_image(file) as image:
            orientation = _orientation(image)
            frame = _deep_png(file, grey=layout.grey) if layout.deep else flatten(image, grey=layout.grey)
        yield orientation.apply(frame)


def _deep_png(file: Path, *, grey: bool) -> np.ndarray:
    """Decode with FFmpeg, because Pillow cuts 16-bit colour to 8 bits."""
    (frame,) = av.CodecContext.create("png", "r").decode(av.Packet(file.read_bytes()))
    return flatten_deep(frame, grey=grey)


def flatten_deep(frame: av.VideoFrame, *, grey: bool) -> np.ndarray:
    """Return a 16-bit PNG's pixels as `flatten` does 8-bit ones."""
    if not any(component.is_alpha for component in frame.format.components):
        return frame.to_ndarray().copy()  # an animation is drawn on in place
    rgb = over_black(frame.to_ndarray(format="rgba64be"))
    return rgb[..., 0] if grey else rgb
