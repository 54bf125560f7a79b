"""A controlled vocabulary, as its readers deliver it."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Concept:
    """One label of a vocabulary. `uri` has no angle brackets; `broader` holds parents' uris."""

    uri: str
    label: str
    synonyms: tuple[str, ...] = ()
    broader: tuple[str, ...] = ()
    notation: str | None = None
