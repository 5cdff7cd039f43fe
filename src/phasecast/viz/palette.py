"""One palette for a whole animation."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

# The palette is fitted to one pixel in this many: a smaller number is slower and hardly better.
SAMPLE_STRIDE = 41


def on_one_palette(pictures: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Return the pictures dithered to 256 shared colours, so that a GIF of them does not flicker.

    The palette starts from the colours farthest apart, which keeps small vivid things such as a key.
    """
    sample = np.concatenate([picture.reshape(-1, 1, 3)[::SAMPLE_STRIDE] for picture in pictures])
    # Pillow's `kmeans` is a tolerance: refining stops once fewer pixels than this change colour.
    palette = Image.fromarray(sample).quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=len(sample) // 20)
    images = (Image.fromarray(x).quantize(palette=palette) for x in pictures)
    return [np.array(image.convert("RGB")) for image in images]
