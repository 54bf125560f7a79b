"""Raw text, as scikit-learn hands it over."""

from __future__ import annotations

from typing import Any

from classmark.analysis.document import Batch, Document
from classmark.arrays.strings import Strings, Unencoded
from classmark.runtime.errors import InputError


def titles_and_texts(texts: Any) -> tuple[Strings, Unencoded]:
    """From strings, or from documents, which may have titles. Ids and labels are left aside."""
    if isinstance(texts, str | bytes):
        raise InputError("Give a list of texts, and not one string.")
    if len(getattr(texts, "shape", ())) > 1:
        raise InputError(f"Give one column of texts, and not a table of shape {texts.shape}.")
    texts = list(texts)
    if set(map(type, texts)) <= {str}:
        return Strings.blank(len(texts)), Unencoded(texts)
    for row, text in enumerate(texts):
        if not isinstance(text, str | Document):
            raise InputError(
                f"Text {row} is {str(text)[:40]} ({type(text).__name__}), and not a string. "
                "Decode bytes first, and give '' for a missing text."
            )
    titles = Strings.of(text.title if isinstance(text, Document) else "" for text in texts)
    return titles, Unencoded([text.text if isinstance(text, Document) else text for text in texts])


def text_batch(given: Any) -> Batch:
    titles, texts = titles_and_texts(given)
    blank, encoded = Strings.blank(len(titles)), texts.slice(slice(None))
    return Batch(blank, titles, encoded, Strings.blank(0), blank.offsets)


def for_text(tags: Any) -> Any:
    """An estimator's tags, changed to say that it takes raw text."""
    tags.input_tags.string, tags.input_tags.two_d_array = True, False
    return tags
