import pytest

from nearword.text.sources import ReadOptions, read_documents


@pytest.fixture
def read(tmp_path):
    """Save a file, and return its documents."""

    def save_and_read(name, content, **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_documents([path], ReadOptions(**options)))

    return save_and_read


@pytest.fixture
def records(read):
    """Save a file, and return what `export` would write for it."""
    return lambda *file, **options: [document.record() for document in read(*file, **options)]
