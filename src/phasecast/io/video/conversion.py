"""Between a codec's YUV and RGB, with no bias: swscale's defaults lose a level, and its 16 bits 0.4%."""

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter

from phasecast.io.pixels import as_video_frame, in_eight_bits, pixel_format

# Each flag alone is biased. Chroma is repeated, which is quickest and adds no blur to a round trip.
TO_RGB = Interpolation.POINT | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
TO_YUV = Interpolation.BICUBIC | Interpolation.ACCURATE_RND


def is_yuv(stored: av.VideoFormat) -> bool:
    return not stored.is_rgb and len(stored.components) >= 3


class ToPictures:
    """Converts frames, by the matrix and range in their tags, to the grey or RGB that suits `stored`."""

    def __init__(self, stored: av.VideoFormat) -> None:
        colours = [component for component in stored.components if not component.is_alpha]
        self.grey, self.deep = len(colours) == 1 and not stored.has_palette, colours[0].bits > 8
        self._to_planes, self._to_pixels = VideoReformatter(), VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> np.ndarray:
        stored, full_range = frame.format, frame.color_range == ColorRange.JPEG
        if is_yuv(stored) and not self.deep:  # by way of planes takes half the time
            frame = self._to_planes.reformat(frame, format="gbrp", interpolation=TO_RGB)
        pixels = pixel_format(grey=self.grey, deep=self.deep)
        frame = self._to_pixels.reformat(frame, format=pixels, interpolation=TO_RGB)
        frame.make_writable()  # if nothing had to be converted, the decoder still uses this memory
        picture = frame.to_ndarray()
        if is_yuv(stored) and self.deep:
            return _stretched(picture, stored.components[0].bits if full_range else 8)
        return picture


def to_yuv(
    reformatter: VideoReformatter, picture: np.ndarray, encoder: av.VideoCodecContext, matrix: Colorspace
) -> av.VideoFrame:
    """Convert the result of `as_picture` to the encoder's format and range."""
    assert encoder.format is not None
    bits = encoder.format.components[0].bits
    if bits == 8:
        picture = in_eight_bits(picture)
    else:
        picture = picture - (picture >> 8)  # swscale takes 255 << 8 for white
        if encoder.color_range == ColorRange.JPEG:
            picture -= picture >> bits  # and would put that one past the highest code
    return reformatter.reformat(
        as_video_frame(picture),
        format=encoder.format,
        dst_colorspace=matrix,
        src_color_range=ColorRange.JPEG,
        dst_color_range=encoder.color_range,
        interpolation=TO_YUV,
    )


def _stretched(picture: np.ndarray, bits: int) -> np.ndarray:
    """Move white to 65535 from where swscale leaves it, with only its top `bits` set."""
    picture = picture.clip(max=np.uint16(2**16 - 2 ** (16 - bits)))
    picture += picture >> bits
    return picture
