"""TIFF stacks: plain, ImageJ, OME and Micro-Manager."""
