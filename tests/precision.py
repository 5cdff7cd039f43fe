"""OpenCV 4 rounds the places that it warps from to 1/32 pixel, and OpenCV 5 does not."""

import cv2

ROUNDS = cv2.getVersionMajor() < 5


def bound(exact, *, rounded):
    """Return the bound on an error that suits the installed OpenCV."""
    return rounded if ROUNDS else exact
