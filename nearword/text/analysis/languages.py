"""The languages that have a stemmer, their stop words, and telling them apart."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from nearword.errors import UsageError
from nearword.text.analysis.words import split_words

NO_LANGUAGE = "none"
STEMMERS = {
    "ar": "arabic", "ca": "catalan", "da": "danish", "de": "german", "el": "greek",
    "en": "english", "es": "spanish", "eu": "basque", "fi": "finnish", "fr": "french",
    "ga": "irish", "hi": "hindi", "hu": "hungarian", "hy": "armenian", "id": "indonesian",
    "it": "italian", "lt": "lithuanian", "ne": "nepali", "nl": "dutch", "no": "norwegian",
    "pt": "portuguese", "ro": "romanian", "ru": "russian", "sr": "serbian", "sv": "swedish",
    "ta": "tamil", "tr": "turkish", "yi": "yiddish",
}  # fmt: skip
_UNSTEMMED = {
    "ja": "japanese", "km": "khmer", "ko": "korean", "lo": "lao", "my": "burmese", "th": "thai",
    "zh": "chinese", NO_LANGUAGE: NO_LANGUAGE,
}  # fmt: skip
NAMES = STEMMERS | _UNSTEMMED
_BY_SCRIPT = {"ARABIC": "ar", "ARMENIAN": "hy", "DEVANAGARI": "hi", "GREEK": "el", "TAMIL": "ta"}
_LEAST_STOP_FRACTION = 0.08  # prose has twice this or more; a neighbouring language has less
# A further script counts if it has this fraction of the words, or so many texts and words.
_LEAST_SCRIPT_FRACTION, _LEAST_TEXTS, _LEAST_WORDS = 0.1, 3, 300
_SCRIPT_WORDS = 30  # of a text, which tell its script
# The stop words that show a further language in one script: their fraction, and how many differ.
_FURTHER_FRACTION, _FURTHER_DISTINCT = 0.04, 15


def parse_languages(text: str) -> tuple[str, ...]:
    """The codes for a list such as `de,en` or `German`."""
    codes = {name: code for code, name in NAMES.items()} | {code: code for code in NAMES}
    try:
        return tuple(dict.fromkeys(codes[part.strip().lower()] for part in text.split(",")))
    except KeyError as unknown:
        raise UsageError(f"unknown language {unknown}; choose from {', '.join(NAMES)}") from None


@cache
def stop_words(code: str) -> frozenset[str]:
    """Snowball's stop list for a language, if it has one."""
    from whoosh.lang.stopwords import stoplists

    words = frozenset(split_words(" ".join(stoplists.get(code, ()))))
    return words - {"t"} if code == "en" else words  # T cells matter more than the end of "don't"


def guess_language(counts: Mapping[str, int]) -> str:
    """The main language of a text with these word counts."""
    return next(_languages_of(Counter(counts)), NO_LANGUAGE)


def guess_languages(texts: Iterable[list[str]]) -> tuple[str, ...]:
    """The languages of some texts, each given as its words. The commonest script's come first.

    Texts are grouped by script, so that a few in another one count, and stray words do not.
    """
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    sizes: Counter[str] = Counter()
    for words in texts:
        script = _main_script(dict.fromkeys(words[:_SCRIPT_WORDS], 1))
        groups[script].update(words)
        sizes[script] += 1
    total, found = sum(words.total() for words in groups.values()), list[str]()
    for script, counts in sorted(groups.items(), key=lambda group: -group[1].total()):
        several = sizes[script] >= _LEAST_TEXTS and counts.total() >= _LEAST_WORDS
        if script and (several or counts.total() >= _LEAST_SCRIPT_FRACTION * total):
            found += _languages_of(counts)
    return tuple(dict.fromkeys(found)) or (("en",) if groups.keys() <= {""} else (NO_LANGUAGE,))


def _languages_of(counts: Counter[str]) -> Iterator[str]:
    """The languages of words that are mostly in one script: by that, or else by stop words."""
    words = Counter({word: count for word, count in counts.items() if word[0].isalpha()})
    if (script := _main_script(words)) in _BY_SCRIPT:
        yield _BY_SCRIPT[script]
    elif found := list(_by_stop_words(words)):
        yield from found
    elif sum(count for word, count in words.items() if word.isascii()) >= 0.95 * words.total():
        yield "en"  # names, keywords and code have few stop words


def _main_script(counts: Mapping[str, int]) -> str:
    """The script that most of these words start in, or "" if none starts with a letter."""
    scripts: Counter[str] = Counter()
    for word, count in counts.items():
        if word[0].isalpha():
            scripts["LATIN" if word.isascii() else unicodedata.name(word[0], "?").split()[0]] += (
                count
            )
    return max(scripts, key=scripts.__getitem__, default="")


def _by_stop_words(words: Counter[str]) -> Iterator[str]:
    """The language that has most stop words here, and then any that has enough of the rest."""
    fraction, distinct, claimed = _LEAST_STOP_FRACTION, 3, frozenset[str]()
    while True:
        stops = {code: sum(map(words.__getitem__, stop_words(code) - claimed)) for code in STEMMERS}
        best = max(stops, key=lambda code: (stops[code], code == "en"))
        own = (stop_words(best) - claimed) & words.keys()
        if len(own) < distinct or stops[best] < fraction * words.total():
            return
        yield best
        fraction, distinct, claimed = _FURTHER_FRACTION, _FURTHER_DISTINCT, claimed | own
