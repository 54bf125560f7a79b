"""Language tags: what people type for them, and which of a vocabulary's suits a reader best."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from classmark.runtime.errors import SettingError

#: Values of the `language` setting that name no language of their own.
_STEMMERS = {"none": "", "porter": "en", "dutch_porter": "nl"}
#: CLDR's distances: up to this one, a reader of one language can be expected to read the other.
_READABLE = 25
#: Past the distance between two scripts of a language, and short of that between two languages.
_OTHER_LANGUAGE = 80


@lru_cache(256)
def language_tag(language: str) -> str:
    """Return the BCP 47 tag for a tag, a three-letter code or a language's name; "" for `none`."""
    import langcodes

    typed = language.strip()
    if typed.lower() in _STEMMERS:
        return _STEMMERS[typed.lower()]
    for tag in (typed, typed.replace("_", "-").partition("-")[0]):
        if langcodes.tag_is_valid(tag):
            return langcodes.standardize_tag(tag)
    try:
        return langcodes.find(typed).to_tag()
    except LookupError:
        raise SettingError(
            f"Unknown language '{language}'. Give a code such as en, de or pt-BR."
        ) from None


@lru_cache(4096)
def distance(wanted: str, tag: str) -> int:
    """Return how far `tag` is from the tag `wanted`: 0 if the same, 80 if unrelated."""
    if wanted.lower() == tag.lower():
        return 0
    if not (wanted and tag):
        return _OTHER_LANGUAGE
    import langcodes

    try:
        return min(1 + langcodes.tag_distance(wanted, tag), _OTHER_LANGUAGE)
    except ValueError:  # Vocabularies have malformed tags, and those match only themselves.
        return _OTHER_LANGUAGE


def is_among(language: str, languages: Sequence[str]) -> bool:
    """Return whether a language is one of several, whatever its region or script."""
    return any(distance(language_tag(language), tag) < _OTHER_LANGUAGE for tag in languages)


def ranks(tags: Sequence[str], *wanted: str) -> list[int]:
    """Return each tag's place, from 0, for a reader who prefers the `wanted` languages in order.

    Each wanted language comes with those that its readers can read. Then follow text with no
    tag, other scripts of the wanted languages, English, and the rest.
    """

    def key(tag: str) -> tuple[object, ...]:
        distances = [distance(language_tag(language), tag) for language in wanted]
        readable = [min(each, _READABLE + 2) for each in distances]
        return *readable, tag != "", *distances, distance("en", tag), tag

    # Most tables have no tags, and need not load the library's data.
    order = sorted(tags, key=key) if len(tags) > 1 else tags
    places = {tag: place for place, tag in enumerate(order)}
    return [places[tag] for tag in tags]
