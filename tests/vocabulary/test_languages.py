import pytest

from classmark.analysis.language import stemmer
from classmark.runtime.errors import SettingError
from classmark.vocabulary.concept import Concept
from classmark.vocabulary.labels import Labels, compile_vocabulary

NAMES = {
    "en": "birds",
    "nb": "fugler",
    "nn": "fuglar",
    "fi": "linnut",
    "de": "Vögel",
    "pt": "aves (PT)",
    "pt-BR": "aves (BR)",
    "zh-Hans": "鸟",
    "zh-Hant": "鳥",
    "!": "odd",
}
CONCEPTS = [
    Concept(
        "a",
        translations=tuple((name, tag) for tag, name in NAMES.items()),
        definitions=(("They fly.", "en"), ("Ne lentävät.", "fi")),
    ),
    Concept("b", ("cooking", "en"), translations=(("ruoka", "fi"), ("烹饪", "zh-Hans"))),
]


@pytest.mark.parametrize(
    ("typed", "tag"),
    [
        *((tag, tag) for tag in NAMES if tag != "!"),
        *[("finnish", "fi"), ("Suomi", "fi"), ("ger", "de"), ("deu", "de"), ("de_AT.UTF-8", "de")],
        *[
            ("no", "nb"),
            ("nob", "nb"),
            ("PT_br", "pt-BR"),
            ("zh-TW", "zh-Hant"),
            ("chi", "zh-Hans"),
        ],
        *[("en-GB", "en"), ("porter", "en"), ("none", "en"), ("ru", "en")],
    ],
)
def test_a_language_as_people_type_it_chooses_names_and_a_stemmer(typed, tag):
    assert Labels(compile_vocabulary(CONCEPTS, typed)).names[0] == NAMES[tag]
    assert Labels(compile_vocabulary(CONCEPTS)).names_in(typed)[0] == NAMES[tag]
    assert (stemmer(typed) is None) == (tag.startswith("zh") or typed == "none")


def test_a_missing_name_falls_back_on_the_models_language():
    labels = Labels(compile_vocabulary(CONCEPTS, "fi"))
    assert list(labels.names_in("de")) == ["Vögel", "ruoka"]
    assert list(labels.definitions) == list(labels.definitions_in("de")) == ["Ne lentävät.", ""]
    assert labels.definitions_in("english")[0] == "They fly."
    assert Labels(compile_vocabulary(CONCEPTS, "zh-Hant")).names[1] == "烹饪"


def test_an_unknown_language_is_refused():
    with pytest.raises(SettingError, match="Unknown language 'qwerty'"):
        Labels(compile_vocabulary(CONCEPTS)).names_in("qwerty")
