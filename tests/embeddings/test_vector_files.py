import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from nearword.embeddings.vectors import WordVectors
from nearword.errors import InputError, UsageError

FORMATS = ["binary", "text", "glove"]


def assert_equals_gensim(gensim, ours, path, format):
    theirs = gensim.KeyedVectors.load_word2vec_format(
        str(path), binary=format == "binary", no_header=format == "glove"
    )
    assert ours.words == theirs.index_to_key
    np.testing.assert_array_equal(ours.vectors, theirs.vectors)


@pytest.fixture
def load(tmp_path):
    def run(content, name="v.txt", **options):
        (tmp_path / name).write_bytes(content)
        return WordVectors.load(tmp_path / name, **options)

    return run


def test_every_public_sample_equals_gensims_reading(gensim, data):
    samples = sorted((data / "formats/vectors").iterdir())
    assert samples
    for path in samples:
        format = "glove" if "glove" in path.name else "binary" if path.suffix == ".bin" else "text"
        assert_equals_gensim(gensim, WordVectors.load(path), path, format)


@pytest.mark.parametrize("format", FORMATS)
@given(
    words=st.lists(
        st.text(st.characters(categories="LNPSM"), min_size=1), min_size=1, max_size=6, unique=True
    ),
    dim=st.integers(1, 5),
    draw=st.data(),
)
def test_we_and_gensim_read_what_we_write(gensim, tmp_path, format, words, dim, draw):
    numbers = st.floats(allow_nan=False, allow_infinity=False, width=32)
    written = WordVectors(words, draw.draw(arrays(np.float32, (len(words), dim), elements=numbers)))
    path = tmp_path / ("v.bin" if format == "binary" else "v.txt")
    written.save(path, format)
    assert_equals_gensim(gensim, written, path, format)
    assert_equals_gensim(gensim, WordVectors.load(path), path, format)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_a_large_file_loads_whatever_its_name(gensim, tmp_path, load, format, suffix):
    vectors = np.random.default_rng(0).normal(size=(1500, 200))
    written = WordVectors([f"wörd{row}" for row in range(1500)], vectors)
    path = tmp_path / f"v{suffix}"
    written.save(path, format)
    assert_equals_gensim(gensim, written, path, format)
    assert_equals_gensim(gensim, load(path.read_bytes(), "nameless"), path, format)
    assert WordVectors.load(path, limit=7).words == written.words[:7]


@pytest.mark.parametrize(
    "content",
    [
        b"2 2\n1990 1 2\nb 3 4.5\n",
        b"1990 1 2\nb 3 4.5",
        b"\xef\xbb\xbf2 2\r\n1990 1 2 \r\nb 3 4.5 \r\n\r\n",
        b"\n1990\t1\t2\n\nb\t3e0\t+4.5\n",
        b"2 2\r1990 1 2\rb 3 4.5\r",
        "2 2\r\n1990 1 2\r\nb 3 4.5\r\n".encode("utf-16"),
        gzip.compress(b"2 2\n1990 1 2\nb 3 4.5\n", mtime=0),
    ],
)
def test_ways_of_saving_one_file(load, content):
    vectors = load(content)
    assert vectors.words == ["1990", "b"]
    assert vectors.vectors.tolist() == [[1, 2], [3, 4.5]]


def test_odd_words_are_kept_or_counted(load, caplog):
    vectors = load(
        b"6 2\nnew york 1 2\n. . . 3 4\nna\xc3 5 6\nnew york 7 8\nx nan 1\ny\xc2\xa0z 9 9\n"
    )
    assert vectors.words == ["new york", ". . .", "y\xa0z"]
    assert vectors.vectors.tolist() == [[1, 2], [3, 4], [9, 9]]
    assert "skipped 3 of 6 words: 1 with broken UTF-8, 1 repeated" in caplog.text


def test_a_binary_word_cut_inside_a_character_is_skipped(load, caplog):
    one = np.float32(1).tobytes()
    assert load(b"2 1\nna\xc3 " + one + b"b " + one, "v.bin").words == ["b"]
    assert "1 with broken UTF-8" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a vector file"),
        (b"some plain words\n", "not a vector file"),
        (b"\xba\x16\x4f\x2f\x0c\0\0\0", "fastText model"),
        (b"3 2\na 1 2\nb 3 4\n", "promises 3 words, but it holds 2"),
        (b"1 2\na 1 2\nb 3 4\n", "promises 1 words, but it holds 2"),
        (b"2 2\na 1 2\nb 3\n", "line 3"),
        (b"2 2\na 1,5 2,5\nb 3,5 4,5\n", "line 2"),
        (b"a 1.0 2.0\nb 3.0 4.0 5.0\n", "line 2"),
        (b"2 2\na " + bytes(8) + b"\nb " + bytes(5), "cut off"),
    ],
)
def test_bad_files_name_the_fault(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


@pytest.mark.parametrize("format", FORMATS)
def test_spaces_are_written_as_underscores(gensim, tmp_path, format, caplog):
    WordVectors(["new york", "a\nb"], np.eye(2)).save(tmp_path / "v", format)
    assert_equals_gensim(
        gensim, WordVectors(["new_york", "a_b"], np.eye(2)), tmp_path / "v", format
    )
    assert "2 words hold spaces" in caplog.text


@pytest.mark.parametrize(
    ("words", "value"), [(["a b", "a_b"], 1), (["a", ""], 1), (["\ud800"], 1), (["a"], np.nan)]
)
def test_what_could_not_be_read_back_is_refused(tmp_path, words, value):
    path = tmp_path / "v.txt"
    path.write_text("precious")
    with pytest.raises(UsageError, match="cannot write"):
        WordVectors(words, np.full((len(words), 2), value)).save(path)
    assert path.read_text() == "precious"
