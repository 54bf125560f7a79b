"""Stemming and stop words, applied once to each distinct word and cached across batches."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from contextvars import ContextVar
from functools import cache

import numpy as np
import Stemmer
from xxhash import xxh3_64_hexdigest

from classmark.arrays.lexicon import Lexicon
from classmark.arrays.strings import Strings
from classmark.runtime.arrays import Array
from classmark.runtime.errors import ModelError, SettingError, did_you_mean
from classmark.runtime.pool import holding
from classmark.settings.settings import Settings
from classmark.vocabulary.languages import language_tag

#: Languages that Snowball has no stemmer for, and that are analysed without one.
_UNSTEMMED = """
none af am az be bg bn bo bs cs cy et fa gl gu he hr is ja ka kk km kn ko la lo lv mk ml mn mr ms
mt my pa pl se si sk sl sq sw te th tl uk ur uz vi zh
"""
_SPELLINGS = {"nb": "no", "nn": "no"}
# Every suffix of the English stemmer ends in one of these, so a large batch spares it other words.
_ENGLISH_ENDINGS = np.isin(np.arange(256), list(b"cdegilmnrsty"))

# Words whose stems Snowball has changed. Stored marks rest on this very list.
_PROBE_WORDS = """
added emergency internal interval organic university bietet aktuelle entwickeln system kerhon vanhin
huizen lichamelijk bijoux mauvais divano aplicacion ştiinţă generöst huset
"""

_ENGLISH_STOP_WORDS = """
a about above across after again against all almost along already also although always am among
amongst an and another any anyone anything are around as at be became because become becomes been
before behind being below besides between beyond both but by can cannot could did do does doing
done down during each eg either else enough especially etc even ever every except few for from
further had has have having he hence her here hers him himself his how however i ie if in indeed
instead into is it its itself just least less many may me might more moreover most mostly much must
my namely neither never nevertheless no none nor not now of off often on once only onto or other
others otherwise our ours out over own per perhaps rather same several shall she should since so
some something sometimes still such than that the their theirs them themselves then there thereby
therefore these they this those though through throughout thus to together too toward towards under
until up upon various very via was we were what whatever when whenever where whereas whereby
whether which while who whom whose why will with within without would yet you your
"""
_STOP_LISTS = {"none": set(), "english": set(_ENGLISH_STOP_WORDS.encode().split())}

_FEW_WORDS, _MOST_WORDS = 1000, 1_000_000

#: Words, and their terms in the same order. A first batch stays as it came, as it may be the last.
_Cached = tuple[Lexicon | Strings, Strings]
#: What is known under each language and stop list.
Memory = dict[tuple[str, str], _Cached]

_memory: ContextVar[Memory | None] = ContextVar("stems", default=None)


@cache
def primary_language(language: str) -> str:
    """Return a language tag's main code, such as `de` for `de-AT` or `DE_at`."""
    code = language.lower().replace("_", "-").partition("-")[0]
    return _SPELLINGS.get(code, code)


def has_dotless_i(language: str) -> bool:
    """Return whether the language's I is the capital of ı, and not of i."""
    return primary_language(language) in ("tr", "az", "tur", "aze", "turkish")


def stemmer(language: str) -> Stemmer.Stemmer | None:
    """Return the language's Snowball stemmer, or None for a known language without one."""
    code = primary_language(language)
    try:
        # A stemmer is not safe across threads, and its cache only slows distinct words.
        return Stemmer.Stemmer(code, 0)
    except (KeyError, UnicodeError):
        if code in _UNSTEMMED.split():
            return None
        with suppress(SettingError):  # It may be a name or a code that Snowball does not know.
            if primary_language(tag := language_tag(language)) != code:
                return stemmer(tag)
        raise SettingError(
            f"Unknown language '{language}'.{did_you_mean(code, Stemmer.algorithms())} "
            "Give a code such as en, de or fi, or 'none' for no stemming."
        ) from None


def has_stemmer(language: str) -> bool:
    try:
        return stemmer(language) is not None
    except SettingError:
        return False


@cache
def stemmer_mark(language: str) -> str:
    """Return a hash that tells a stemmer's versions apart, which its own number may not."""
    snowball = stemmer(language)
    stems = snowball.stemWords(_PROBE_WORDS.split()) if snowball else []
    return xxh3_64_hexdigest(" ".join(stems).encode())


def normalise_words(words: Strings, settings: Settings) -> Strings:
    """Return each word's term: its stem, or the empty string for a stop word."""
    if settings.other_stemmer:
        raise ModelError(
            f"This model was made with another version of the '{settings.language}' stemmer, so "
            "words would miss its terms. Run 'classmark refit' on it (for an export, on its "
            "source, and export again), or install the PyStemmer that made it."
        )
    snowball = stemmer(settings.language) if settings.stem else None
    stop_words = _STOP_LISTS[settings.stop_list]
    if not (snowball or stop_words):
        return words
    if len(words) <= _FEW_WORDS or stop_words or primary_language(settings.language) != "en":
        return _terms(words, snowball, stop_words)
    chosen = np.flatnonzero(_ENGLISH_ENDINGS[words.data[words.offsets[1:] - 1]])
    order = np.arange(len(words))
    order[chosen] = len(words) + np.arange(len(chosen))
    return Strings.concatenate([words, _terms(words.take(chosen), snowball, set())]).take(order)


def _terms(words: Strings, snowball: Stemmer.Stemmer | None, stop_words: set[bytes]) -> Strings:
    spellings = words.lines().split(b"\n")
    stems = snowball.stemWords(spellings) if snowball else spellings
    # Some stemmers take a whole word for a suffix, and it would pass for a stop word.
    if stop_words or stems.count(b"") > 1:
        pairs = zip(spellings, stems, strict=True)
        stems = [b"" if word in stop_words else stem or word for word, stem in pairs]
    return Strings.of_lines(b"\n".join(stems))


def remembering(memory: Memory) -> AbstractContextManager[None]:
    """Cache stems in `memory` inside the block, since stemming is slow and holds the GIL."""
    return holding(_memory, memory)


def terms_of(words: Strings, settings: Settings) -> Strings:
    """Return what `normalise_words` does, using the cache for a large batch."""
    if len(words) <= _FEW_WORDS or not settings.stem or (memory := _memory.get()) is None:
        return normalise_words(words, settings)
    key = settings.language, settings.stop_list
    if key not in memory:
        memory[key] = words, (terms := normalise_words(words, settings))
        return terms
    known, terms = memory[key]
    if isinstance(known, Strings):
        known, terms, _ = _extended(Lexicon(), Strings.blank(0), known, terms.take)
        memory[key] = known, terms
    known, terms, numbers = _extended(
        known, terms, words, lambda new: normalise_words(words.take(new), settings)
    )
    if len(known) <= _MOST_WORDS:
        memory[key] = known, terms
    return terms.take(numbers)


def _extended(
    known: Lexicon, terms: Strings, words: Strings, terms_at: Callable[[Array], Strings]
) -> tuple[Lexicon, Strings, Array]:
    """Return the cached words and terms with the new ones added, and each word's number."""
    grown, numbers = known.extended(words)
    new, places = np.empty(len(grown) - len(known), np.int64), np.flatnonzero(numbers >= len(known))
    new[numbers[places] - len(known)] = places
    return grown, Strings.concatenate([terms, terms_at(new)]), numbers
