"""The languages that have a stemmer, their stop words, and telling them apart."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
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
_LEAST_SCRIPT_FRACTION = 0.1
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
    """The languages of a text with these word counts, as in `de,en`, by scripts and stop words."""
    scripts: dict[str, Counter[str]] = defaultdict(Counter)
    for word, count in counts.items():
        if word[0].isalpha():
            script = "LATIN" if word.isascii() else unicodedata.name(word[0], "?").split()[0]
            scripts[script][word] = count
    total, found = sum(words.total() for words in scripts.values()), list[str]()
    for script, words in sorted(scripts.items(), key=lambda each: -each[1].total()):
        if words.total() >= _LEAST_SCRIPT_FRACTION * total:
            found += [_BY_SCRIPT[script]] if script in _BY_SCRIPT else _by_stop_words(words)
    # Names, keywords and code have few stop words.
    plain = sum(count for word, count in scripts["LATIN"].items() if word.isascii())
    return ",".join(found) or ("en" if plain >= 0.95 * total else NO_LANGUAGE)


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
