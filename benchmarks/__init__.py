"""Speed, memory and quality beside OpenCV's optical flow. Run `python -m benchmarks --help`."""
