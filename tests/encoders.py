"""A real encoder's name, and an object with `encode` that needs no download."""

import numpy as np
from xxhash import xxh32_intdigest

MINILM = "Xenova/all-MiniLM-L6-v2"


class Spelling:
    """Sums a random vector for each word's first four letters, and keeps what it was asked."""

    def __init__(self, seed=0):
        self.seed, self.asked = seed, []

    def encode(self, texts):
        self.asked += texts
        return [sum(map(self._vector, text.lower().split())) for text in texts]

    def _vector(self, word):
        return np.random.default_rng(xxh32_intdigest(word[:4].encode(), self.seed)).normal(size=96)
