"""What `info` shows: the facts of a model, and what it takes one label to be."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import numpy as np

from classmark.arrays.ranking import top_k
from classmark.index.index import Index
from classmark.model.persistence import History
from classmark.prediction.classifier import Classifier
from classmark.prediction.scope import label_numbers
from classmark.runtime.errors import SettingError
from classmark.store.folder import Stored

TERMS = 20


def model_facts(index: Index, history: History, stored: Stored | None) -> dict[str, Any]:
    folder = {} if stored is None else {
        "path": str(stored.path), "format": stored.meta.get("format", 1), "bytes": stored.size,
        "modified": stored.modified.isoformat(timespec="seconds"),
    }  # fmt: skip
    return {
        "method": index.settings.method,
        "documents": index.documents,
        "labels": int(np.count_nonzero(index.label_counts)),
        "multilabel": index.multilabel,
        "vocabulary": index.labels.concepts,
        **({"encoder": index.encoder.name} if index.encoder else {}),
        "terms": int(np.count_nonzero(index.terms.strings().lengths)),
        "segments": len(index.segments),
        "holds_text": index.holds_text,
        "changes": asdict(history),
        "changed_since_fit": round(history.share(index.documents), 6),
        "settings": index.settings.relevant(),
        **folder,
    }


def label_profile(classifier: Classifier, label: str, limit: int = TERMS) -> dict[str, Any]:
    """A label's prior, and its top terms with the method's probabilities or weights."""
    index = classifier.index
    if index.settings.search_only:
        raise SettingError("This model was made with --search-only, so it has learned no labels.")
    if (
        index.settings.traits.is_bayes or index.settings.traits.needs_text
    ) and not index.holds_text:
        raise SettingError("This model is an export, which lacks the counts behind its labels.")
    number = int(label_numbers(index.labels, [label])[0])
    documents, names = int(index.label_counts[number]), index.terms.strings()
    terms = []
    if documents:
        weights = classifier.ranker.profile(number)
        # A term whose documents were all removed has no name any more.
        merit = np.where(names.lengths > 0, weights.merit, -np.inf)
        for term in top_k(merit[None], limit, names).ids.tolist():
            values = {name: float(f"{cells[term]:.6g}") for name, cells in weights.columns.items()}
            terms.append({"term": names[term], **values})
    facts = index.labels.described(number)
    if definition := index.labels.definitions[number]:
        facts["definition"] = definition
    facts["method"] = index.settings.method
    prior = documents / max(index.documents, 1)
    return facts | {"documents": documents, "prior": prior, "terms": terms}
