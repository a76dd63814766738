"""PDF. PDFium is not thread-safe and can hang or crash, so it runs in processes of its own."""

import atexit
import faulthandler
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import IO, Any, BinaryIO

import msgspec

from nearword import limits
from nearword.extras import needs
from nearword.text.documents import PAGE_BREAK
from nearword.text.sources.base import Unreadable, WholeFile, check_size, whole_bytes

# PDFium writes U+FFFE or U+0002 for a hyphen that breaks a word at the end of a line.
_TIDY = str.maketrans({"\r": None, "\ufffe": None, "\x02": None, "\0": None, PAGE_BREAK: "\n"})


class _Request(msgspec.Struct):
    content: bytes
    seconds: float


class _Reply(msgspec.Struct):
    title: str = ""
    pages: list[str] = []
    problem: str = ""


def read_pdf(stream: BinaryIO) -> Iterator[WholeFile]:
    """A PDF file as one document, with `PAGE_BREAK` between its pages."""
    with needs("documents", "Reading PDF"):
        import pypdfium2  # noqa: F401 (a worker could not say that it is missing)

    request = _Request(whole_bytes(stream), limits.PDF_SECONDS)
    worker = _Worker.take()
    reply = worker.ask(request)
    _idle.append(worker)
    if reply.problem:
        raise Unreadable(reply.problem)
    text = PAGE_BREAK.join(reply.pages)
    if not text.strip():
        raise Unreadable("has no text; it may be a scan. Run it through OCR, such as ocrmypdf.")
    check_size(len(text))
    yield WholeFile(text, "" if reply.title.lower() == "untitled" else reply.title, "page")


class _Worker:
    """A process that parses one file after another. A thread has it to itself while it asks."""

    def __init__(self) -> None:
        # Not multiprocessing, which would run the user's script again.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )

    @classmethod
    def take(cls) -> "_Worker":
        with suppress(IndexError):
            while (worker := _idle.pop())._process.poll() is not None:
                worker.stop()
            return worker
        return cls()

    def ask(self, request: _Request) -> _Reply:
        assert self._process.stdin and self._process.stdout
        start = time.monotonic()
        try:
            _send(self._process.stdin, request)
            return msgspec.msgpack.decode(_receive(self._process.stdout), type=_Reply)
        except (OSError, msgspec.DecodeError) as error:
            self.stop()
            cause = "crashed the PDF parser, or took it over its memory limit"
            if time.monotonic() - start >= request.seconds:
                cause = f"took over the limit of {request.seconds:g} s to parse"
            raise Unreadable(f"{cause}. Split it, or print it to a new PDF.") from error
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        with suppress(OSError), self._process:  # closes the pipes and waits
            self._process.kill()


_idle: list[_Worker] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


@atexit.register
def _stop_workers() -> None:
    while _idle:
        _idle.pop().stop()


def _send(pipe: IO[bytes], message: msgspec.Struct) -> None:
    content = msgspec.msgpack.encode(message)
    pipe.writelines([len(content).to_bytes(8), content])
    pipe.flush()


def _receive(pipe: IO[bytes]) -> bytes:
    return pipe.read(int.from_bytes(pipe.read(8)))


def _serve() -> None:
    """A worker's main loop. It ends when the parent closes the pipe, or dies."""
    import pypdfium2

    with suppress(ImportError, ValueError, OSError):  # Windows and macOS have no such limit
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (limits.PDF_MEMORY_BYTES,) * 2)
    while message := _receive(sys.stdin.buffer):
        request = msgspec.msgpack.decode(message, type=_Request)
        # This watchdog needs neither the GIL nor a living parent.
        faulthandler.dump_traceback_later(request.seconds, exit=True)
        reply = _parse(pypdfium2, request.content)
        faulthandler.cancel_dump_traceback_later()
        _send(sys.stdout.buffer, reply)


def _parse(pdfium: Any, content: bytes) -> _Reply:
    try:
        with closing(pdfium.PdfDocument(content)) as document:
            reply = _Reply()
            with suppress(UnicodeError):
                reply.title = document.get_metadata_value("Title")
            for page in document:
                with closing(page):
                    reply.pages.append(page.get_textpage().get_text_range().translate(_TIDY))
            return reply
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            return _Reply(problem="is encrypted. Save a copy with no password.")
        return _Reply(problem="is damaged, or is not a PDF. Copy or export it again.")


if __name__ == "__main__":
    _serve()
