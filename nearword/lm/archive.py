"""The model file: a zip of `.npy` arrays, with no pickle. Arrays leave here only when checked.

The arrays' names and types are a released format, which every later version must read.
"""

import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from nearword.arrays import Array
from nearword.errors import InputError
from nearword.text.sources.files import replacing

FORMAT = 1
_FORMAT_NAME = "nearword_lm_format"


def write_archive(path: Path, arrays: Mapping[str, Any]) -> None:
    """Write the arrays. An existing file is replaced only on success."""
    with replacing(path) as file:
        np.savez(file, **{_FORMAT_NAME: FORMAT, **arrays})


def text_array(lines: list[str]) -> Array:
    """Strings that hold no line break, as an array."""
    return np.frombuffer("\n".join(lines).encode(), np.uint8)


@dataclass(frozen=True)
class Archive:
    """The arrays of a file whose names start with `prefix`."""

    path: Path
    arrays: Mapping[str, Any]
    prefix: str = ""

    @classmethod
    def read(cls, path: Path) -> "Archive":
        """Read a whole file. The zip's checksums vouch for its bytes."""
        try:
            with zipfile.ZipFile(path) as file:
                arrays = {
                    name.removesuffix(".npy"): np.lib.format.read_array(file.open(name))
                    for name in file.namelist()
                }
        except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}.") from error
        except (zipfile.BadZipFile, zlib.error, OSError, EOFError, *_BAD_CONTENTS) as error:
            raise _damage(path, str(error)) from error
        archive = cls(path, arrays)
        if (found := archive.array(_FORMAT_NAME, np.int64)) != FORMAT:
            raise InputError(
                f"{path} has format {found}, and this nearword reads format {FORMAT}. "
                "Upgrade nearword, or train the model again."
            )
        return archive

    def __contains__(self, name: str) -> bool:
        return self.prefix + name in self.arrays

    def within(self, prefix: str) -> "Archive":
        """The arrays whose names go on with this prefix, such as one submodel's."""
        return replace(self, prefix=self.prefix + prefix)

    def array(self, name: str, dtype: Any, *shape: int | None) -> Array:
        """A finite array of this type and shape (None: any length)."""
        self.require(name in self, name)
        array: Array = self.arrays[self.prefix + name]
        self.require(array.dtype == dtype and array.ndim == len(shape), name)
        self.require(all(a in (None, b) for a, b in zip(shape, array.shape, strict=True)), name)
        self.require(np.isfinite(array).all(), name)
        return array

    def lines(self, name: str) -> list[str]:
        """The strings of an array that `text_array` made."""
        return self.array(name, np.uint8, None).tobytes().decode(errors="replace").split("\n")

    def require(self, condition: Any, name: str) -> None:
        """Raise the error for a damaged array `name` unless the condition holds."""
        if not condition:
            raise _damage(self.path, f"bad or missing {self.prefix}{name}")


# zipfile's words for encryption and odd methods; numpy's for pickles, and for impossible shapes.
_BAD_CONTENTS = (RuntimeError, ValueError, MemoryError)


def _damage(path: Path, cause: str) -> InputError:
    return InputError(
        f"{path} is not a language model, or is cut off or altered ({cause}). "
        "Make one with `nearword lm train`."
    )
