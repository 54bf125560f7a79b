import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from classmark.arrays.strings import Strings
from classmark.runtime.errors import InputError
from classmark.vocabulary.concept import Concept, ConceptScheme
from classmark.vocabulary.editions import label_changes, with_edition, with_merge
from classmark.vocabulary.labels import Labels, compile_vocabulary

FIRST = [Concept("1", "Mercury"), Concept("2", "Aeroplanes"), Concept("3", "Aircraft")]


def labels_of(concepts, *others):
    labels = Labels(compile_vocabulary(concepts) if concepts else None)
    return labels.extended(Strings.of(others), np.array([0, len(others)]))[0]


def moved(labels, *concepts):
    return with_edition(labels, ConceptScheme.of(concepts), "en")


def merged(labels, *spellings, to):
    return with_merge(labels, labels.find(Strings.of(spellings)), to)


def fates(relabelling):
    """The identifier that each earlier label's documents now have, with `!` if it is retired."""
    labels, targets = relabelling
    return [labels.identifiers[n] + "!" * int(labels.retired[n]) for n in targets]


def changes(labels, relabelling, counts):
    return [
        (change.kind, change.label.name, *(label.name for label in change.to))
        for change in label_changes(labels, relabelling, np.array(counts))
    ]


def found(labels, spelling):
    number = labels.find(Strings.of([spelling]))[0]
    return labels.identifiers[number] if number >= 0 else None


@given(st.lists(st.none() | st.sets(st.integers(0, 7), max_size=2), min_size=8, max_size=8))
def test_successors_are_where_every_chain_ends(links):
    def ends(concept, path):
        if links[concept] is None:
            return {concept}
        if concept in path or not links[concept] - {concept}:
            return {-1}
        return set().union(*(ends(n, path | {concept}) for n in links[concept] - {concept}))

    scheme = ConceptScheme.of(
        [
            Concept(str(n), retired=to is not None, replaced_by=tuple(map(str, to or ())))
            for n, to in enumerate(links)
        ]
    )
    expected = [ends(concept, set()) for concept in range(8)]
    assert scheme.successors.tolist() == [e.pop() if len(e) == 1 else -1 for e in expected]


def test_a_name_that_passes_to_another_concept_takes_no_documents():
    labels = labels_of(FIRST, "Mercury/toxicity", "*Aeroplanes", "*Aircraft", "Gliders")
    relabelling = moved(
        labels,
        Concept("4", "Mercury"),
        Concept("1", "Mercury (planet)"),
        Concept("2", "Aeroplanes", replaced_by=("5",)),
        Concept("5", "Planes", replaced_by=("3",)),
        Concept("3", "Aircraft"),
        Concept("6", "Sailplanes", ("Gliders",)),
    )
    pairs = ["Mercury (planet)/toxicity", "*Aircraft", "*Aircraft"]
    assert fates(relabelling) == ["1", "3", "3", *pairs, "6"]
    assert changes(labels, relabelling, [1] * 7) == [
        ("added", "Mercury"),
        ("added", "Sailplanes"),
        ("renamed", "Mercury", "Mercury (planet)"),
        ("renamed", "Mercury/toxicity", pairs[0]),
        ("replaced", "Aeroplanes", "Aircraft"),
        ("replaced", "*Aeroplanes", "*Aircraft"),
        ("replaced", "Gliders", "Sailplanes"),
    ]
    spellings = ("Mercury", "2", "aeroplanes", "Mercury <1>", "<5>", "Mercury <9>")
    assert [found(relabelling.labels, s) for s in spellings] == ["4", "3", "3", "1", "3", None]


def test_split_and_dropped_concepts_keep_their_documents_until_they_are_settled():
    labels = labels_of(FIRST, "Mercury/toxicity")
    edition = [
        Concept("2", replaced_by=("4", "5")),
        *(Concept("4", "Jets"), Concept("5", "Biplanes"), Concept("6", "Mercury")),
    ]
    second = moved(labels, *edition)
    assert fates(second) == ["1!", "2!", "3!", "Mercury <1>/toxicity!"]
    assert changes(labels, second, [1, 1, 0, 1])[3:] == [
        ("retired", "Aircraft"),
        ("unsettled", "Mercury", "Mercury"),
        ("unsettled", "Aeroplanes", "Jets", "Biplanes"),
        ("unsettled", "Mercury/toxicity"),
    ]
    back = moved(second.labels, *FIRST)
    assert fates(back)[:4] == ["1", "2", "3", "Mercury/toxicity"]
    assert ("restored", "Aircraft") in changes(second.labels, back, [0] * 7)
    settled = merged(second.labels, "2", to="Jets").labels
    assert found(moved(settled, *edition).labels, "2") == "4"


def test_the_same_edition_changes_nothing():
    concepts = [*FIRST, Concept("4", "Old", replaced_by=("1",)), Concept("5", retired=True)]
    labels = labels_of(concepts, "Other", "Mercury/toxicity")
    assert changes(labels, moved(labels, *concepts), [1, 1, 1, 0, 0, 1, 1]) == []


def test_concepts_without_ids_are_followed_by_name():
    labels = labels_of([Concept("Birds", "Birds"), Concept("Fish", "Fish")])
    assert fates(moved(labels, Concept("1", "Aves", ("Birds",)))) == ["1", "Fish!"]


def test_a_merge_outlives_editions_and_can_be_undone():
    relabelling = merged(labels_of(FIRST, "planes"), "Aeroplanes", "planes", to="Aircraft")
    assert fates(relabelling) == ["1", "3", "3", "3"]
    later = moved(relabelling.labels, *FIRST).labels
    assert found(later, "Aeroplanes") == "3"
    assert fates(merged(later, "Aircraft", to="Aeroplanes"))[:3] == ["1", "2", "2"]
    reverse = moved(later, *FIRST[:2], Concept("3", "Aircraft", replaced_by=("2",)))
    assert fates(reverse)[:3] == ["1", "2", "2"]


def test_a_renamed_concept_keeps_its_uri():
    labels = merged(labels_of(FIRST), "Mercury", to="Hermes").labels
    assert (labels.names[0], found(labels, "Hermes"), found(labels, "Mercury")) == (
        "Hermes",
        "1",
        "1",
    )
    with pytest.raises(InputError, match="no concept 'urn://9'"):
        merged(labels, "Hermes", to="urn://9")


def test_labels_without_a_vocabulary():
    labels = labels_of([], "bill", "invoice", "post", "post/trends")
    assert fates(merged(labels, "bill", "invoice", to="money"))[:3] == ["money", "money", "post"]
    assert merged(labels, "bill", to="invoice").targets.tolist() == [1, 1, 2, 3]
    assert fates(merged(labels, "post", to="mail"))[2:] == ["mail", "mail/trends"]
    assert fates(moved(labels, Concept("1", "Invoice", ("bill",))))[:3] == ["1", "1", "post"]


def test_concepts_that_share_a_name_are_spelled_apart():
    labels = labels_of([Concept("a", "Cranes"), Concept("b", "Cranes"), Concept("c", "Owls")], "x")
    spellings = labels.spellings(np.arange(4))
    assert list(spellings) == ["Cranes <a>", "Cranes <b>", "Owls", "x"]
    assert labels.find(spellings).tolist() == [0, 1, 2, 3]
