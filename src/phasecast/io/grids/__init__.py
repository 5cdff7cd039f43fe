"""Gridded data in files: NetCDF. Its libraries are imported only once such a file turns up."""
