"""Outputs that appear whole or not at all."""

import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an unused path in a hidden folder beside `path`, and rename it over `path` on success.

    The caller creates a file or folder there. It gets the permissions of what it replaces, and is private
    until then; a new one gets ordinary permissions. Any exception, Ctrl-C included, removes it and leaves
    `path` as it was. A symbolic link is written through.
    """
    target = Path(path).resolve()
    staging = target.with_name(f".{secrets.token_hex(8)}.partial")
    draft = staging / f".draft{target.suffix}"
    try:
        staging.mkdir(0o700 if target.exists() else 0o777)
        yield draft
        if draft.is_file():
            with draft.open("rb+") as file:  # or a power cut could keep the new name without the data
                os.fsync(file.fileno())
        if target.exists():
            copy_permissions(target, draft)
        draft.replace(target)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def copy_permissions(old: Path, new: Path) -> None:
    """Give `new` the mode, access list and group of `old`. Any other group gets no access."""
    wanted, given = old.stat(), new.stat()
    shutil.copystat(old, new)
    os.utime(new, ns=(given.st_atime_ns, given.st_mtime_ns))
    if given.st_gid != wanted.st_gid:
        try:
            os.chown(new, -1, wanted.st_gid)
        except OSError:
            new.chmod(stat.S_IMODE(wanted.st_mode) & ~stat.S_IRWXG)
