"""Making writes last, on each operating system and kind of mount."""

import errno
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

RENAME_SECONDS = 5.0
_CANNOT_SYNC = errno.EINVAL, errno.ENOTSUP


def sync_file(descriptor: int) -> None:
    """Return once a file's bytes are on the disk."""
    if sys.platform == "darwin":  # where fsync stops at the drive's own cache
        import fcntl

        with suppress(OSError):  # network mounts have only fsync
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_folder(path: Path) -> None:
    """Return once a folder's names are on the disk, where folders can be synced at all."""
    if sys.platform == "win32":
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        sync_file(descriptor)
    except OSError as error:
        if error.errno not in _CANNOT_SYNC:
            raise
    finally:
        os.close(descriptor)


def rename_over(source: Path, target: Path) -> None:
    """Rename a file, atomically. Windows refuses for the moment that a reader has the target."""
    deadline = time.monotonic() + RENAME_SECONDS
    while True:
        try:
            source.replace(target)
            return
        except PermissionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.01)
