"""Who may read an index's files. No write lets in anyone who was kept out before."""

import os
import stat
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

_NOT_OWNER = stat.S_IRWXG | stat.S_IRWXO


def create_like(path: Path, template: Path) -> BinaryIO:
    """A new file with the owner and group of another, and at most its permissions."""
    wanted = template.stat()
    file = open(path, "xb", opener=partial(os.open, mode=wanted.st_mode & 0o666))  # noqa: SIM115
    made = os.fstat(file.fileno())
    if sys.platform != "win32" and (made.st_uid, made.st_gid) != (wanted.st_uid, wanted.st_gid):
        with suppress(OSError):  # only root may give a file away
            os.fchown(file.fileno(), -1 if os.geteuid() else wanted.st_uid, wanted.st_gid)
        if os.fstat(file.fileno()).st_gid != wanted.st_gid:  # so its group is just anyone
            os.fchmod(file.fileno(), made.st_mode & 0o707 | (made.st_mode & 0o007) << 3)
    return file


def narrow(path: Path, mode: int) -> None:
    """Take from a file's group, and from others, the permissions that `mode` lacks."""
    current = stat.S_IMODE(path.stat().st_mode)
    if excess := current & _NOT_OWNER & ~mode:
        path.chmod(current ^ excess)
