"""The sources of evidence that `auto` stacks. Each is one file, and one line here."""

from classmark.rankers.auto.schema import Source
from classmark.rankers.auto.sources import (
    embeddings,
    fields,
    label_names,
    linear,
    neighbours,
    priors,
    related,
)

#: A source's name starts the names of its columns and of its stored bundles.
SOURCES: dict[str, type[Source]] = {
    "neighbours": neighbours.Neighbours,
    "names": label_names.LabelNames,
    "linear": linear.LinearModels,
    "fields": fields.Fields,
    "priors": priors.Priors,
    "related": related.RelatedLabels,
    "embeddings": embeddings.Embeddings,
}
