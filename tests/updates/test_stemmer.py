"""A model stores stems, so it must not be read with another stemmer."""

import pytest

import classmark
from classmark.analysis import language

CORPUS = [("an emergency at the universities", "campus"), ("emerging universal rules", "law")]


class Clipper:
    def stemWords(self, words):
        return [word[:3] for word in words]


@pytest.fixture(params=["auto", "knn", "nb"])
def foreign(request, tmp_path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(language, "stemmer", lambda _: Clipper())
        language.stemmer_mark.cache_clear()
        classmark.train(CORPUS, request.param, output=tmp_path / "model")
    language.stemmer_mark.cache_clear()
    return tmp_path / "model"


def test_it_opens_but_reads_no_text(foreign):
    model = classmark.load(foreign)
    assert sorted(document.text for document in model.documents()) == [text for text, _ in CORPUS]
    assert model.info()["documents"] == 2
    for use in model.predict, model.search, lambda text: model.add([(text, "law")]):
        with pytest.raises(classmark.ModelError, match="classmark refit"):
            use("emergency")


def test_a_copy_keeps_the_mark(foreign, tmp_path):
    classmark.load(foreign).save(tmp_path / "copy")
    with pytest.raises(classmark.ModelError, match="stemmer"):
        classmark.load(tmp_path / "copy").predict("emergency")


def test_a_refit_makes_it_the_model_that_training_would(foreign):
    with classmark.edit(foreign) as model:
        model.refit()
    model = classmark.load(foreign)
    fresh = classmark.train(CORPUS, model.settings.method)
    assert model.predict("an emergency", limit=2) == fresh.predict("an emergency", limit=2)


def test_a_model_without_stems_has_no_use_for_the_stemmer(tmp_path, monkeypatch):
    classmark.train(CORPUS, "nb", stem=False, output=tmp_path / "model")
    monkeypatch.setattr("classmark.model.persistence.stemmer_mark", lambda _: "another")
    assert classmark.load(tmp_path / "model").predict("emergency")[0][0].label == "campus"


def test_the_mark_is_the_one_that_stored_models_have():
    assert language.stemmer_mark("en") == "b84affc8d6366553"
