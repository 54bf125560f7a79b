"""Small multi-label corpora of made-up words, with enough labels for hard negatives."""

import numpy as np


def records(count, labels=40, seed=0):
    random = np.random.default_rng(seed)

    def words(numbers):
        return " ".join(f"w{number:x}q" for number in numbers)

    made = []
    for number in range(count):
        own = random.choice(labels, random.integers(1, 4), replace=False)
        topical = random.choice(own, 12) * 9 + random.integers(9, size=12)
        text = words([*topical, *random.zipf(1.3, 10) + 1000])
        names = [words([label * 9]) for label in own]
        made.append(
            {"id": f"d{number}", "title": words(topical[:2]), "text": text, "labels": names}
        )
    return made


def answers(model, documents, **options):
    """The model's decisions and its rankings, with scores."""
    both = model.predict(documents, **options) + model.predict(documents, limit=8, **options)
    return [prediction.as_dict() for prediction in both]
