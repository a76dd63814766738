"""The languages that have a stemmer, their stop words, and telling them apart."""

import unicodedata
from collections import Counter
from collections.abc import Mapping
from functools import cache

from nearword.errors import UsageError
from nearword.text.words import split_words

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
_LEAST_STOP_SHARE = 0.08  # prose has twice this or more; a neighbouring language has less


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
    """The language of a text with these word counts: by its script, or else its stop words."""
    scripts: Counter[str] = Counter()
    for word, count in counts.items():
        if word[0].isalpha():
            script = "ASCII" if word.isascii() else unicodedata.name(word[0], "?").split()[0]
            scripts[script] += count
    script = max(scripts, key=scripts.__getitem__, default="ASCII")
    if script in _BY_SCRIPT:
        return _BY_SCRIPT[script]
    stops = {code: sum(counts.get(word, 0) for word in stop_words(code)) for code in STEMMERS}
    best = max(stops, key=lambda code: (stops[code], code == "en"))
    distinct = len(stop_words(best) & counts.keys())
    if distinct >= 3 and stops[best] >= _LEAST_STOP_SHARE * scripts.total():
        return best
    # Names, keywords and code have few stop words.
    return "en" if scripts["ASCII"] >= 0.95 * scripts.total() else NO_LANGUAGE
