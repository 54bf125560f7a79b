"""Fields beside the text come through every reader, and a later file may lack them."""

import pandas as pd
import pytest
from command_line import runner, write_jsonl

import classmark

ROWS = [
    {"text": f"it stopped working {n}", "product": product, "agents": ["Li, A", f"Roe {n % 3}"],
     "price": price, "label": product.upper()}
    for n, (product, price) in enumerate([("phone", 20.5), ("tablet", 900)] * 15)
]  # fmt: skip
FIELDS = ("product", "agents", "price")
NEW = [{"text": "it stopped", "product": "tablet"}, {"text": "it stopped", "product": "phone"}]


def best(model, documents):
    return [prediction[0].label for prediction in model.predict(documents, 1)]


@pytest.fixture(scope="module")
def model():
    return classmark.train(classmark.read(pd.DataFrame(ROWS), feature_columns=FIELDS))


@pytest.mark.parametrize("text", [{}, {"text_column": "text"}])
def test_files_and_frames_give_the_same_fields(tmp_path, text):
    frame = pd.DataFrame(ROWS)
    frame.to_parquet(tmp_path / "a.parquet")
    frame.assign(agents=frame.agents.str.join("; ")).to_csv(tmp_path / "a.csv")
    nested = [{"text": r["text"], "metadata": {name: r[name] for name in FIELDS}} for r in ROWS]
    files = write_jsonl(tmp_path / "a.jsonl", ROWS), write_jsonl(tmp_path / "b.jsonl", nested)
    for source in (frame, tmp_path / "a.parquet", tmp_path / "a.csv", *files):
        first, *_ = classmark.read(source, feature_columns=FIELDS, **text)
        assert first.text == "it stopped working 0"
        assert first.attributes == {"product": "phone", "agents": "Li, A; Roe 0", "price": 20.5}


def test_later_input_needs_no_option_and_may_lack_fields(model, tmp_path):
    (tmp_path / "a.csv").write_text(
        "Text,PRODUCT,price\nit stopped,tablet,\nit stopped,phone,ask\n"
    )
    for documents in (
        NEW,
        pd.DataFrame(NEW),
        write_jsonl(tmp_path / "a.jsonl", NEW),
        tmp_path / "a.csv",
    ):
        assert best(model, documents) == ["TABLET", "PHONE"]
    assert best(model, pd.DataFrame({"text": ["it stopped working 1"]})) == ["TABLET"]


def test_a_column_of_labels_is_never_read_as_a_field():
    frame = pd.DataFrame({"text": ["wheeze"], "keywords": ["Asthma"], "journal": ["Thorax"]})
    (document,) = classmark.read(frame, field_columns=["keywords", "journal"])
    assert (document.labels, document.attributes) == (("Asthma",), {"journal": "Thorax"})


def test_named_features_stay_a_table_for_other_methods_and_beside_categories():
    frame = pd.DataFrame(ROWS)
    assert (
        classmark.train(classmark.read(frame, feature_column="price"), "knn").settings.kind
        == "table"
    )
    frame = frame.drop(columns="text").assign(description="new")
    assert classmark.train(classmark.read(frame, feature_column="price")).settings.kind == "table"


def test_listed_documents_read_back_as_they_were(model, tmp_path, capsys):
    run = runner(capsys)
    model.save(tmp_path / "m")
    listing = write_jsonl(
        tmp_path / "a.jsonl", run("documents", tmp_path / "m", "--format", "jsonl").records()
    )
    assert run("add", tmp_path / "m", listing).code == 0
    assert sorted(classmark.load(tmp_path / "m").documents(), key=str) == sorted(
        model.documents(), key=str
    )


XML = """<PubmedArticleSet><PubmedArticle><MedlineCitation><PMID>1</PMID><Article>
<Journal><Title>The Lancet</Title></Journal><ArticleTitle>Wheeze</ArticleTitle><AuthorList>
<Author><LastName>van Roe</LastName><ForeName>Jo B</ForeName><Initials>JB</Initials>
<Suffix>Jr</Suffix></Author><Author><CollectiveName>A Group</CollectiveName></Author>
<Author><LastName>Li</LastName><Initials>A</Initials></Author></AuthorList><Language>eng</Language>
<PublicationTypeList><PublicationType>Review</PublicationType></PublicationTypeList></Article>
<MedlineJournalInfo><MedlineTA>Lancet</MedlineTA></MedlineJournalInfo>
<ChemicalList><Chemical><NameOfSubstance>Albuterol</NameOfSubstance></Chemical></ChemicalList>
<KeywordList Owner="PIP"><Keyword>Indexed</Keyword></KeywordList>
<KeywordList Owner="NOTNLM"><Keyword><i>airway</i> tone</Keyword><Keyword>child</Keyword>
</KeywordList></MedlineCitation></PubmedArticle></PubmedArticleSet>"""
TAGGED = """PMID- 1\nTI  - Wheeze\nFAU - van Roe, Jo B Jr\nAU  - van Roe JB Jr\nCN  - A Group
AU  - Li A\nLA  - eng\nPT  - Review\nTA  - Lancet\nRN  - 0 (Albuterol)\nOTO - PIP\nOT  - Indexed
OTO - NOTNLM\nOT  - *airway\n      tone\nOT  - child\n"""


@pytest.mark.parametrize("content", [XML, TAGGED])
def test_pubmed_gives_its_fields_and_nothing_that_indexers_add(tmp_path, content):
    (tmp_path / "a").write_text(content)
    (document,) = classmark.read(tmp_path / "a")
    assert document.attributes == {
        "journal": "Lancet",
        "authors": "van Roe JB Jr; Li A",
        "language": "eng",
        "keywords": "airway tone; child",
    }


def test_ris_fields_are_named_by_their_tags(tmp_path):
    (tmp_path / "a.ris").write_text("TY  - JOUR\nTI  - Wheeze\nAU  - Li, A\nAU  - Roe, J\nER  - \n")
    (document,) = classmark.read(tmp_path / "a.ris", feature_column="AU")
    assert document.attributes == {"AU": "Li, A; Roe, J"}
