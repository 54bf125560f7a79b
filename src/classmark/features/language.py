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
