"""Keeping an index as private as the files that it holds."""

import os
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from nearword.indexer.sync.known import lineage
from nearword.text.sources.files import STDIN
from nearword.text.sources.walk import SourceFile

_READ, _SEARCH = stat.S_IROTH, stat.S_IXOTH


def allowed_mode(files: Iterable[SourceFile], sources: Iterable[str], group: int) -> int:
    """The widest mode that shows an index of this `group` to nobody who cannot read every file."""
    files = [_redirected(file) if file.path == STDIN else file for file in files]
    files = [file for file in files if stat.S_ISREG(file.mode)]  # a pipe's mode says nothing
    required = {(file.mode, file.group, _READ) for file in files}
    # Only a source can be a link, and then the folders that count are those above its target.
    named = {"/dev/stdin" if source == STDIN else source for source in sources}
    folders = {
        os.path.realpath(file.path).rpartition(os.sep)[0]
        if file.path in named
        else file.path.rpartition(os.sep)[0]
        for file in files
    }
    real = {os.path.realpath(folder + os.sep) for folder in folders}
    for folder in {above for each in real for above in lineage(each)}:
        with suppress(FileNotFoundError):
            status = Path(folder).stat()
            required.add((status.st_mode, status.st_gid, _SEARCH))
    allowed = 0o777
    for mode, its_group, bit in required:
        members, others = mode & bit << 3, mode & bit
        if not (members and others):
            allowed &= 0o770 if members and its_group == group else 0o700
    return allowed


def _redirected(file: SourceFile) -> SourceFile:
    """Standard input, with the status of what is behind it."""
    with suppress(OSError):  # a program may have put an object with no descriptor there
        return SourceFile.of("/dev/stdin", file.name, os.fstat(sys.stdin.fileno()))
    return file
