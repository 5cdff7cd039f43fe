"""Numbering the separate shapes in a mask."""

import cv2
import numpy as np
from scipy import ndimage

from phasecast.objects.video import nearest

_DEPTHS = (0.25, 0.4, 0.55)  # shares of a blob's thickness at which it is tried for necks
_BULGE = 1.5  # times as thick as its neck that a lobe must be
_THINNEST = 4  # pixels from a lobe's middle to its edge, at the least


def number_blobs(mask: np.ndarray, *, at_necks: bool) -> np.ndarray:
    """Label connected shapes from 1. `at_necks` also parts those that only touch, such as cars in a queue."""
    count, blobs = cv2.connectedComponents(mask.view(np.uint8))
    if not at_necks:
        return blobs
    depth = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 5).clip(max=max(mask.shape))
    for label, window in enumerate(ndimage.find_objects(blobs), 1):
        blob = blobs[window] == label
        lobes = max((_lobes(depth[window] * blob, share) for share in _DEPTHS), key=np.max)
        if lobes.max() > 1:
            blobs[window][blob] = nearest(lobes)[blob] + count - 1
            count += lobes.max()
    return blobs


def _lobes(depth: np.ndarray, share: float) -> np.ndarray:
    neck = share * depth.max()
    count, parts = cv2.connectedComponents((depth > neck).view(np.uint8))
    thick = np.bincount(parts[depth > max(_BULGE * neck, _THINNEST)], minlength=count) > 0
    return (thick.cumsum() * thick)[parts]
