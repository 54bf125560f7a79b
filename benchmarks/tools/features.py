"""Snowball-stemmed log tf-idf from scikit-learn, for the peers that take vectors."""

import re
from typing import Any

import Stemmer

_WORD = re.compile(r"\w+")


class StemmedWords:
    def __init__(self, language: str) -> None:
        self.language = language
        # The default cache holds 10,000 words and thrashes, which would slow the peers unfairly.
        self.stemmer = Stemmer.Stemmer(language, 1_000_000)

    def __call__(self, text: str) -> list[str]:
        return list(self.stemmer.stemWords(_WORD.findall(text)))

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return StemmedWords, (self.language,)


def tfidf(language: str | None, **settings: Any) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    tokenizer = StemmedWords(language) if language else list
    return TfidfVectorizer(tokenizer=tokenizer, token_pattern=None, sublinear_tf=True, **settings)
