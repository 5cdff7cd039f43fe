"""The extensions of formats whose libraries are slow to import, and so are imported only for such a file."""

IMAGES = (".png", ".apng", ".jpg", ".jpeg", ".bmp", ".webp", ".gif")
UNREAD_IMAGES = (".heic", ".avif", ".exr", ".pgm", ".ppm", ".jp2")
"""Images all the same: to pass over them would silently drop frames."""
ANIMATIONS = (".apng", ".webp")
"""Those that FFmpeg writes."""
TIFFS = (".tif", ".tiff")
MAPS = (".gif", ".png", ".mp4", *ANIMATIONS)
"""Those in which a field is drawn with its colour bar."""
