"""Radar scans as weather agencies publish them. Each format describes its `Scan`s; `reader` joins them."""
