"""Errors that a user can act on. Fronts print their message and no traceback."""

from __future__ import annotations

import difflib
from collections.abc import Iterable


class ClassmarkError(Exception):
    """A problem with the user's data, settings or model. The message names cause and remedy."""


class InputError(ClassmarkError, ValueError):
    """A corpus, vocabulary or document that cannot be used."""

    @classmethod
    def at(cls, source: str, line: int | None, message: str) -> InputError:
        return cls(f"{place(source, line)}: {message}")


class SettingError(ClassmarkError, ValueError):
    """An unknown setting, or a value that it cannot take."""


class ModelError(ClassmarkError):
    """A model folder that cannot be read or written."""


def place(source: str, line: int | None) -> str:
    return f"{source}, line {line}" if line else source


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a space and a sentence that offers the nearest choice, or nothing if none is near."""
    nearest = difflib.get_close_matches(word, list(choices), n=1, cutoff=0.5)
    return f" Did you mean '{nearest[0]}'?" if nearest else ""
