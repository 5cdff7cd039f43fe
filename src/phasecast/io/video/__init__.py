"""Video through PyAV."""
