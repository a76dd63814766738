import numpy as np
import pytest

from nearword.embeddings.evaluation import evaluate, score_analogies
from nearword.embeddings.vectors import WordVectors
from nearword.errors import InputError


def both(gensim, words, vectors):
    theirs = gensim.KeyedVectors(vectors.shape[1])
    theirs.add_vectors(words, vectors)
    return WordVectors(words, vectors), theirs


@pytest.mark.parametrize("top", [70, 1000])
def test_analogies_agree_with_gensim_by_section(gensim, tmp_path, top):
    random = np.random.default_rng(0)
    stems, endings = random.normal(size=(20, 1, 12)), random.normal(size=(4, 12))
    vectors = (stems + endings).reshape(80, 12) + random.normal(0, 0.6, (80, 12))
    words = [f"s{stem}e{ending}" for stem in range(20) for ending in range(4)]
    ours, theirs = both(
        gensim, [*words, "S1E0", "S2E1"], np.vstack([vectors, vectors[[4, 9]] + 0.05])
    )
    lines = []
    for end in (1, 2, 3):
        lines.append(f": ending {end}")
        lines += [f"S{a}e0 s{a}e{end} s{b}e0 s{b}e{end}" for a in range(21) for b in range(a)]
    (tmp_path / "q.txt").write_text("\n".join(lines))
    _, sections = theirs.evaluate_word_analogies(str(tmp_path / "q.txt"), restrict_vocab=top)
    scores = evaluate(ours, tmp_path / "q.txt", top)
    assert [score.section for score in scores] == ["ending 1", "ending 2", "ending 3", "total"]
    for score, section in zip(scores, sections, strict=True):
        assert score.covered == len(section["correct"]) + len(section["incorrect"])
        assert score.value == pytest.approx(len(section["correct"]) / score.covered)
    assert scores[-1].items == 630
    assert 0.1 < scores[-1].value < 0.9


@pytest.mark.parametrize("name", ["wordsim353.tsv", "simlex999.txt"])
def test_similarity_agrees_with_gensim(gensim, data, name):
    path = data / "formats/vectors/lee_fasttext.vec"
    theirs = gensim.KeyedVectors.load_word2vec_format(str(path))
    lower = [word for word in theirs.index_to_key if word.islower()]
    ours, theirs = both(gensim, lower, theirs[lower])
    _, spearman, missing = theirs.evaluate_word_pairs(str(data / "words" / name))
    [score] = evaluate(ours, data / "words" / name)
    assert score.value == pytest.approx(spearman.statistic, abs=1e-4)
    assert score.coverage == pytest.approx(1 - missing / 100)


@pytest.fixture
def fan():
    return WordVectors(list("abcd"), np.array([[1, 0], [3, 1], [1, 1], [0, 1]]))


@pytest.mark.parametrize(
    "text",
    [
        "a b 9.5\na c 5\na d 1\na x 3\n",
        "score,a,b\n9.5,a,b\n5,a,c\n1,a,d\n3,a,x\n",
        "word1 word2 score\na b 9.5\na c 5\na d 1\na x 3\n",
        "# Rated, by people\nA\tB\t9.5\na\tc\t5\na\td\t1\na\tx\t3\n",
        "Ratings;;\nWord 1;Word 2;Mean\na;b;9,5\na;c;5\na;d;1\na;x;3\n",
        ",w1,w2,POS,score,sd\n0,a,b,N,9.5,1\n1,a,c,N,5,2\n2,a,d,V,1,3\n3,a,x,V,3,4\n",
    ],
)
def test_ways_of_saving_ratings(tmp_path, fan, text):
    (tmp_path / "r").write_text(text)
    [score] = evaluate(fan, tmp_path / "r")
    assert (score.value, score.covered, score.items) == (pytest.approx(1), 3, 4)


def test_nothing_covered_gives_no_score(tmp_path, fan):
    (tmp_path / "r").write_text("x y 1\nx z 2\n")
    assert evaluate(fan, tmp_path / "r")[0].value is None
    assert score_analogies(fan, {"": [list("abcx")]})[0].value is None


def test_a_question_with_no_word_left_to_answer_is_wrong():
    assert score_analogies(WordVectors(["a", "b"], np.eye(2)), {"": ["abba"]})[0].value == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        (": one\na b c d\na b c\n", "line 3: expected an analogy"),
        ("a b 1\na c 2\na d high\na d 3\n", "line 3: expected a rating"),
    ],
)
def test_bad_files_name_the_line(tmp_path, fan, text, message):
    (tmp_path / "r").write_text(text)
    with pytest.raises(InputError, match=message):
        evaluate(fan, tmp_path / "r")
