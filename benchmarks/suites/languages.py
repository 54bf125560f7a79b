"""What names in a second language add to `auto`, on tib-sid's German and English records.

Its own vocabulary has German names only. English ones come from the STW thesaurus, for each
subject whose name is a German name there. Without tags, they are stemmed as German.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.corpora import CORPORA, Corpus, labels
from benchmarks.measure import isolated, timed
from benchmarks.options import Options
from benchmarks.report import Row, seconds
from benchmarks.scorer import rank_metrics

_VARIANTS = {"German names": None, "With English names, untagged": "", "The same, tagged": "en"}


def run(options: Options) -> Iterator[Row]:
    corpus, stw = CORPORA["tib-sid"].at(options.data), options.data / "formats/skos/stw-skos.ttl.gz"
    for what, tag in _VARIANTS.items():
        yield {"Vocabulary": what} | isolated(_measure, corpus, stw, tag, options.threads)


def _english_names(stw: Path) -> dict[str, list[str]]:
    """The English names that go with each German one."""
    from classmark.formats.vocabularies import read_vocabulary

    scheme = read_vocabulary(stw)
    names = scheme.preferred.joined(scheme.alternative).of_concepts(~scheme.retired)
    by_concept = defaultdict(list)
    for text, concept, language in zip(names.texts, names.concepts, names.languages, strict=True):
        by_concept[concept, names.tags[language]].append(text)
    return {
        german: by_concept.get((concept, "en"), [])
        for (concept, tag), texts in by_concept.items()
        for german in (texts if tag == "de" else ())
    }


def _measure(corpus: Corpus, stw: Path, tag: str | None, threads: int) -> Row:
    import classmark
    from classmark.formats.vocabularies import read_vocabulary
    from classmark.runtime.pool import using_threads
    from classmark.vocabulary.concept import Concept

    scheme, english = read_vocabulary(corpus.vocabulary), {} if tag is None else _english_names(stw)
    concepts = []
    for uri, name in zip(scheme.uris, scheme.names(), strict=True):
        names = tuple((text, tag) for text in english.get(name, ()))
        concepts.append(Concept(uri, (name, "de"), names[1:], translations=names[:1]))
    documents, queries = classmark.read(corpus.train), list(classmark.read(corpus.test))
    with using_threads(threads):
        training, model = timed(
            lambda: classmark.train(documents, vocabulary=concepts, language=corpus.language)
        )
        predicting, predictions = timed(lambda: model.predict(queries, 10))
    rankings = [[(s.uri, s.score) for s in row] for row in predictions]
    return {
        "Subjects with English names": f"{sum(bool(c.translations) for c in concepts):,}",
        "nDCG@10": f"{rank_metrics(labels(corpus.test), rankings)['nDCG@10']:.4f}",
        "Train CPU s": seconds(training.cpu),
        "Predict CPU s": seconds(predicting.cpu),
    }
