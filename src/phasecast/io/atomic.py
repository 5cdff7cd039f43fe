"""Outputs that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an unused path beside `path`, and rename it over `path` when the block succeeds.

    The caller creates a file or folder there, so it gets ordinary permissions. Any exception, Ctrl-C
    included, removes it and leaves `path` as it was. A symbolic link is written through.
    """
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.partial{target.suffix}")
    try:
        yield draft
        if draft.is_file():
            with draft.open("rb+") as file:  # or a power cut could keep the new name without the data
                os.fsync(file.fileno())
        draft.replace(target)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        else:
            draft.unlink(missing_ok=True)
