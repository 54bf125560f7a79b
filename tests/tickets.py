"""Generated support mail: plain tickets, the copies that people make of them, and form letters."""

import random
from string import ascii_lowercase

from classmark import Document

FOOTER = (
    "This message is private and meant only for the person named above. Should it reach you by "
    "mistake, kindly tell the sender at once and erase every copy. Opinions given here belong to "
    "their writer rather than to the company, whose registered office lies beside the old harbour."
)
COPIES = {
    "same": str,
    "upper": lambda text: text.upper() + " ",
    "reply": lambda text: f"Re: {text}",
    "forward": lambda text: f"Fwd: Re: {text}. Many thanks",
    "footer": lambda text: f"{text}\n{FOOTER}",
    "slip": lambda text: text.replace(" ", f"{text[:3]} ", 1),
}
_WORDS = ["".join(random.Random(n).choices(ascii_lowercase, k=6)) for n in range(600)]


def tickets(count, seed, labels=10, topical=0.3):
    """Twelve words each, of which a share come from the label's own twenty. Labels take turns."""
    draw = random.Random(seed)

    def word(label):
        own = draw.random() < topical
        return draw.choice(_WORDS[20 * label : 20 * label + 20] if own else _WORDS)

    texts = (" ".join(word(n % labels) for _ in range(12)) for n in range(count))
    return [Document(text, (f"L{n % labels}",)) for n, text in enumerate(texts)]


def form_letters(count, seed, verdicts=("granted", "not granted")):
    draw, letters = random.Random(seed), []
    for _ in range(count):
        verdict, name, town = draw.choice(verdicts), *draw.sample(_WORDS[:12], 2)
        text = (
            f"To {name}: we write about the parking permit that you asked for on day "
            f"{draw.randrange(28)} of last month. The {town} office has now looked at your papers "
            f"and at the rules for your street. The permit is {verdict}. Should anything be "
            "unclear, ring us on a working day and give the number of this letter."
        )
        letters.append(Document(text, (verdict,)))
    return letters
