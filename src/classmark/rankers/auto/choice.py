"""Chooses the kinds of term that `auto` indexes, from a sample of the corpus."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from classmark.values.document import Batch
from classmark.values.settings import Settings


def choose_settings(settings: Settings, given: Collection[str], sample: Sequence[Batch]) -> Settings:
    """`settings` with what suits the sample. Keys that the user has `given` stay as they are."""
    documents = max(1, sum(map(len, sample)))
    short = sum(len(batch.texts.used) + len(batch.titles.used) for batch in sample) / documents < 300
    chosen = {"pairs": short, "grams": 4 * short}
    return replace(settings, **{key: value for key, value in chosen.items() if key not in given})
