"""What depends on the language: stemming and the stop list, applied once to each distinct word."""

from __future__ import annotations

from functools import cache

import numpy as np
import Stemmer

from classmark.base.errors import SettingError, did_you_mean
from classmark.values.lexicon import Lexicon
from classmark.values.settings import Settings
from classmark.values.strings import Strings

#: Languages that Snowball has no stemmer for, and that are analysed without one.
_UNSTEMMED = """
none af am az be bg bn bo bs cs cy et fa gl gu he hr is ja ka kk km kn ko la lo lv mk ml mn mr ms
mt my pa pl se si sk sl sq sw te th tl uk ur uz vi zh
"""
_SPELLINGS = {"nb": "no", "nn": "no"}
# Every suffix of the English stemmer ends in one of these, so a large batch spares it other words.
_ENGLISH_ENDINGS = np.isin(np.arange(256), list(b"cdegilmnrsty"))
_FEW_WORDS = 1000

_ENGLISH_STOP_WORDS = """
a about above after again against all also am among an and any are as at be because been before
being below between both but by can could did do does doing done down during each either few for
from further had has have having he her here hers him his how however i if in into is it its itself
just may me might more most must my neither no nor not of off on once only onto or other our ours
out over own same shall she should since so some such than that the their theirs them then there
therefore these they this those though through thus to too under until up upon very was we were
what when where whether which while who whom whose why will with within without would yet you your
"""


def primary_language(language: str) -> str:
    """`de` for `de-AT` or `DE_at`."""
    code = language.lower().replace("_", "-").partition("-")[0]
    return _SPELLINGS.get(code, code)


def stemmer(language: str) -> Stemmer.Stemmer | None:
    code = primary_language(language)
    try:
        # A stemmer is not safe across threads, and its cache only slows distinct words.
        return Stemmer.Stemmer(code, 0)
    except (KeyError, UnicodeError):
        if code in _UNSTEMMED.split():
            return None
        raise SettingError(
            f"Unknown language '{language}'.{did_you_mean(code, Stemmer.algorithms())} "
            "Give a code such as en, de or fi, or 'none' for no stemming."
        ) from None


@cache
def _stop_words() -> Lexicon:
    return Lexicon.of(Strings.of(_ENGLISH_STOP_WORDS.split()))


def normalise_words(words: Strings, settings: Settings) -> Strings:
    """Each word's term: its stem, or the empty string for a stop word."""
    terms = words
    if settings.stem and len(words) and (snowball := stemmer(settings.language)):
        if primary_language(settings.language) == "en" and len(words) > _FEW_WORDS:
            chosen = np.flatnonzero(_ENGLISH_ENDINGS[words.data[words.offsets[1:] - 1]])
            order = np.arange(len(words))
            order[chosen] = len(words) + np.arange(len(chosen))
            terms = Strings.concatenate([words, _stems(snowball, words.take(chosen))]).take(order)
        else:
            terms = _stems(snowball, words)
    if settings.stop_list == "english":
        terms = terms.blanked(_stop_words().find(words) >= 0)
    return terms


def _stems(snowball: Stemmer.Stemmer, words: Strings) -> Strings:
    spellings = words.lines().split(b"\n")
    stems = snowball.stemWords(spellings)
    terms = Strings.of_lines(b"\n".join(stems))
    if terms.lengths.all():
        return terms
    # Some stemmers take a whole word for a suffix, and it would pass for a stop word.
    kept = (stem or word for stem, word in zip(stems, spellings, strict=True))
    return Strings.of_lines(b"\n".join(kept))
