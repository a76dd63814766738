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
    """A new file with the owner, group and permissions of another. A folder's go by the umask."""
    wanted = template.stat()
    mode = wanted.st_mode & 0o666
    file = open(path, "xb", opener=partial(os.open, mode=mode))  # noqa: SIM115
    if sys.platform != "win32":
        with suppress(OSError):  # only root may give a file away
            os.fchown(file.fileno(), -1 if os.geteuid() else wanted.st_uid, wanted.st_gid)
        made = os.fstat(file.fileno())
        if stat.S_ISDIR(wanted.st_mode):
            mode &= made.st_mode
        if made.st_gid != wanted.st_gid:  # so its group is just anyone
            mode = mode & 0o707 | (mode & 0o007) << 3
        with suppress(OSError):  # a file system without modes
            os.fchmod(file.fileno(), mode)
    return file


def narrow(path: Path, mode: int) -> None:
    """Take from a file's group, and from others, the permissions that `mode` lacks."""
    current = stat.S_IMODE(path.stat().st_mode)
    if excess := current & _NOT_OWNER & ~mode:
        path.chmod(current ^ excess)
