"""Text analysis done slowly and plainly, a character at a time, for the fast path to match."""

import re
import unicodedata
from collections import Counter
from itertools import pairwise

import regex
import Stemmer

from classmark.analysis import language, unicode

_IGNORABLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")


def folded(text):
    text = unicodedata.normalize("NFKD", _IGNORABLE.sub("", text)).casefold()
    text = re.sub("i([\u0316-\u0333]*)\u0307", r"i\1", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", text)


def words_and_pairs(text):
    """The words in order, and the pairs of adjacent characters in scripts without spaces."""
    words, pairs = [], []
    # ASCII punctuation parts words first, so that "=" and a combining stroke do not become "≠".
    for chunk in re.split(r"[^a-zA-Z0-9\x80-\U0010ffff]", text):
        units = []
        for character in folded(chunk):
            kind = _kind(character)
            if units and (kind == "mark" or kind == units[-1][0] == "letter"):
                units[-1][1] += character
            else:
                units.append([kind, character])
        words += [unit for kind, unit in units if kind not in ("gap", "mark")]
        pairs += [a + b for (one, a), (two, b) in pairwise(units) if one == two == "unspaced"]
    return words, pairs


def _kind(character):
    category = unicodedata.category(character)
    if category[0] == "M":
        return "mark"
    if category[0] in "LN":
        return "unspaced" if unicode._UNSPACED.match(character) else "letter"
    return "picture" if category == "So" and ord(character) >= 0x2600 else "gap"


def term_counts(title, text, settings):
    stops = language._ENGLISH_STOP_WORDS.split() if settings.stop_list == "english" else []
    stemmed = settings.stem and settings.language != "none"
    stem = Stemmer.Stemmer(settings.language).stemWord if stemmed else str
    counts = Counter()
    for field, weight in [(title, settings.title_weight), (text, 1)]:
        words, pairs = words_and_pairs(field)
        words = [word for word in words if word not in stops]
        terms = [stem(word) or word for word in words + pairs]
        if settings.pairs:
            terms += [f"+{a} {b}" for a, b in pairwise(terms[: len(words)])]
        if size := settings.grams:
            for word in words + pairs:
                terms += [f"#{f' {word} '[i : i + size]}" for i in range(len(word) + 3 - size)]
        for term in terms:
            counts[term] += weight
    return {term: count for term, count in counts.items() if count}
