"""Finds labels' names in documents. A name is a set of words, so their order is free."""

from __future__ import annotations

import numpy as np

from classmark.runtime.arrays import Array
from classmark.runtime.jit import kernel, part

#: What `match_names` tells of each match, in order.
MATCH_COLUMNS = ("cover", "title_cover", "phrases", "near", "outermost", "earliness", "rarest")
#: What `resemble_names` tells of each candidate, in order.
RESEMBLANCE_COLUMNS = ("words", "title_words", "letters", "title_letters", "worst_letters")

GRAM_SLOTS = 1 << 18
_LANE = np.uint64(0xFFFF)
_LEAST_COVER = 0.6
# Other words that may stand inside a name, as "of the" does in "neoplasms of the lung".
_SLACK = 2
# A name's uses in one document are counted up to here, which bounds the work on any text.
_MOST_USES = 32


@part
def _extent(words: Array, at: int, name: Array) -> tuple[int, int]:
    """Return the bounds of the window that holds each word of the name nearest to `at`."""
    low = high = at
    reach = len(name) + _SLACK
    for word in name[1:]:
        for distance in range(1, reach + 1):
            if distance == reach:
                return 0, 2 * reach
            if at + distance < len(words) and words[at + distance] == word:
                high = max(high, at + distance)
                break
            if at >= distance and words[at - distance] == word:
                low = min(low, at - distance)
                break
    return low, high


@kernel
def match_names(
    cuts: Array, stream: Array, weights: Array, name_offsets: Array, name_words: Array,
    anchor_offsets: Array, anchored: Array, firsts: Array, uses: Array, following: Array,
    longest: Array, out_offsets: Array, out_names: Array, out: Array,
) -> int:  # fmt: skip
    """Write the names in each document, and a (matches, MATCH_COLUMNS) feature table.

    A name is looked for only where its rarest word, which is its first, occurs. `cuts` bounds each
    title and text in `stream`. Returns how many documents are done when `out` is full.
    """
    for document in range(len(out_offsets) - 1):
        words = stream[cuts[2 * document] : cuts[2 * document + 2]]
        title = cuts[2 * document + 1] - cuts[2 * document]
        for at in range(len(words) - 1, -1, -1):
            following[at], firsts[words[at]], longest[at] = firsts[words[at]], at + 1, 0
            uses[words[at]] += 1
        matches = out_offsets[document]
        for at in range(len(words)):
            if firsts[words[at]] != at + 1:
                continue
            for name in anchored[anchor_offsets[words[at]] : anchor_offsets[words[at] + 1]]:
                whole = cover = title_cover = np.float32(0)
                rarest = len(words)
                for word in name_words[name_offsets[name] : name_offsets[name + 1]]:
                    whole += weights[word]
                    cover += weights[word] * np.float32(firsts[word] > 0)
                    title_cover += weights[word] * np.float32(0 < firsts[word] <= title)
                    rarest = min(rarest, uses[word])
                if cover >= _LEAST_COVER * whole and matches < len(out):
                    out_names[matches] = name
                    out[matches] = 0
                    out[matches, 0], out[matches, 1] = cover / whole, title_cover / whole
                    out[matches, 6] = rarest
                    matches += 1
        # Twice, since a phrase is outermost only if no longer one, found later, holds it.
        for second in range(2):
            for match in range(out_offsets[document], matches):
                name = name_words[
                    name_offsets[out_names[match]] : name_offsets[out_names[match] + 1]
                ]
                at = int(firsts[name[0]])
                for _ in range(min(uses[name[0]], _MOST_USES) if out[match, 6] else 0):
                    low, high = _extent(words, at - 1, name)
                    if high - low < len(name) + _SLACK and not second:
                        out[match, 3] += 1
                        out[match, 5] = max(out[match, 5], 8 / (8 + low))
                    if high - low < len(name) and second:
                        out[match, 4] += longest[at - 1] <= len(name)
                    elif high - low < len(name):
                        out[match, 2] += 1
                        for inside in range(low, high + 1):
                            longest[inside] = max(longest[inside], len(name))
                    at = int(following[at - 1])
        for word in words:
            firsts[word] = uses[word] = 0
        if matches == len(out):
            return document
        out_offsets[document + 1] = matches
    return len(out_offsets) - 1


@kernel
def hash_grams(data: Array, offsets: Array, out_offsets: Array, grams: Array) -> None:
    """Hash each character 4-gram of each word, padded with a space on either side, to a slot.

    A word of one character has one slot. `grams` has a cell for each byte, and a spare one.
    """
    used = 0
    for word in range(len(offsets) - 1):
        letters = data[offsets[word] : offsets[word + 1]]
        window, seen = np.uint64(32), 1
        for i in range(len(letters) + (len(letters) > 0)):
            byte = np.uint64(letters[i] if i < len(letters) else 32)
            # Each character takes 16 bits of the window, into which its later bytes are stirred.
            if byte & np.uint64(0xC0) == 0x80:
                window = window & ~_LANE | ((window & _LANE) * np.uint64(67) + byte) & _LANE
            else:
                window = window << np.uint64(16) | byte
            if i + 1 >= len(letters) or letters[i + 1] & 0xC0 != 0x80:
                seen += 1
                grams[used] = window * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(46)
                used += seen >= 4 or i == len(letters)
        out_offsets[word + 1] = used


@kernel
def resemble_names(
    cuts: Array, stream: Array, numbers: Array, token_offsets: Array, token_grams: Array,
    offsets: Array, labels: Array, weights: Array,
    name_offsets: Array, name_words: Array, gram_offsets: Array, grams: Array, labels_here: int,
    word_marks: Array, gram_marks: Array, out: Array,
) -> None:  # fmt: skip
    """Write a (candidates, RESEMBLANCE_COLUMNS) table of how much of each name the text has.

    Letters find a name inside a compound, and its cognates in another language.
    """
    for document in range(len(offsets) - 1):
        # Marks are 1 for the text and 3 for the title; the last round clears them.
        for stage in range(3):
            mark = (1, 3, 0)[stage]
            start = cuts[2 * document + (stage == 0)]
            for word in stream[start : cuts[2 * document + 2 - (stage == 1)]]:
                word_marks[numbers[word]] = mark
                for gram in token_grams[token_offsets[word] : token_offsets[word + 1]]:
                    gram_marks[gram] = mark
            for candidate in range(offsets[document], offsets[document + 1] * (stage == 1)):
                name, row = labels[candidate], out[candidate]
                if name >= labels_here:
                    continue
                whole, worst = 0.0, 1.0
                for word in name_words[name_offsets[name] : name_offsets[name + 1]]:
                    anywhere = titled = 0
                    for gram in grams[gram_offsets[word] : gram_offsets[word + 1]]:
                        anywhere += gram_marks[gram] & 1
                        titled += gram_marks[gram] >> 1
                    each = 1 / (gram_offsets[word + 1] - gram_offsets[word])
                    whole += weights[word]
                    worst = min(worst, anywhere * each)
                    row[0] += weights[word] * (word_marks[word] & 1)
                    row[1] += weights[word] * (word_marks[word] >> 1)
                    row[2] += weights[word] * anywhere * each
                    row[3] += weights[word] * titled * each
                for column in range(4 if whole else 0):
                    row[column] /= whole
                row[4] = worst if whole else 0
