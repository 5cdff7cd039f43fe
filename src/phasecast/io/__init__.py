"""Clips from and to files: video, GIF, folders of images and `.npy`. Nothing here imports torch."""

from phasecast.io.clip import Clip
from phasecast.io.reading import read
from phasecast.io.writing import check_destination, write

__all__ = ["Clip", "check_destination", "read", "write"]
