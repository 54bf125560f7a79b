import pytest

import classmark

MEDLINE = """PMID- 1
TI  - Wheeze and inhalers
MH  - Asthma/*therapy

PMID- 2
TI  - Sugar tests
MH  - Diabetes/diagnosis
"""


@pytest.fixture
def file(tmp_path):
    def read(name, content, **options):
        (tmp_path / name).write_text(content)
        return classmark.read(tmp_path / name, **options)

    return read


@pytest.fixture
def tickets(file, tmp_path):
    rows = "Ref,Words,text,Queue\n1,refund card,x,billing;money\n2,crash login,x,bugs\n"
    options = {"text_column": "Words", "label_column": "Queue", "id_column": "Ref"}
    corpus = file("train.csv", rows, label_separator=";", **options)
    classmark.train(corpus, "knn", output=tmp_path / "model")
    return classmark.load(tmp_path / "model")


def test_a_file_with_the_training_columns_needs_no_options(tickets, file):
    corpus = file("test.csv", "ref,words,text,queue\n7,refund,crash,billing;money\n")
    assert classmark.evaluate(tickets, corpus)["micro_f1"] == 1
    assert tickets.predict(corpus)[0].id == "7"
    tickets.add(corpus)
    tickets.save()
    assert classmark.load(tickets.stored.path).reading == tickets.reading
    assert tickets.info()["labels"] == 3


def test_ids_and_labels_may_be_absent(tickets, file):
    (prediction,) = tickets.predict(file("new.csv", "Words,text\ncrash,refund\n"))
    assert [s.label for s in prediction] == ["bugs"]


def test_other_files_and_given_options_are_read_as_they_are(tickets, file):
    assert classmark.evaluate(tickets, file("a.csv", "text,label\ncrash,bugs\n"))["accuracy"] == 1
    told = file("b.csv", "Words,text,Queue\nrefund,crash,bugs\n", text_column="text")
    assert classmark.evaluate(tickets, told)["accuracy"] == 1


def test_a_separator_is_not_carried_to_another_column(tickets, file):
    with pytest.raises(classmark.InputError, match="--label-separator"):
        classmark.evaluate(tickets, file("c.csv", "Words,label\ncrash,a;b\nrefund,a\nlogin,b\n"))


def test_a_table_to_label_needs_no_label_column(file):
    table = file("train.csv", "sky,wind,play\nsun,1,yes\nrain,9,no\n", label_column="play")
    (prediction,) = classmark.train(table, "knn").predict(file("new.csv", "wind,sky\n8,rain\n"))
    assert prediction[0].label == "no"


def test_a_table_that_lacks_a_column_is_told_which(file):
    table = file("train.csv", "sky,wind,play\nsun,1,yes\nrain,9,no\n", label_column="play")
    rows = [({"sky": "sun", "wind": 1}, "yes"), ({"sky": "rain", "wind": 9}, "no")]
    for model in classmark.train(table, "knn"), classmark.train(rows, "knn"):
        assert model.predict(file("new.csv", "wind,sky\n8,rain\n"))[0][0].label == "no"
        for use in model.predict, model.add:
            with pytest.raises(classmark.InputError, match=r"new\.csv lacks 'wind'"):
                use(file("new.csv", "sky,play\nrain,no\n"))


def test_the_mesh_target_is_remembered_unless_another_is_given(file):
    model = classmark.train(file("train.nbib", MEDLINE, target="pairs"), "knn")
    plain = file("test.nbib", MEDLINE)
    assert classmark.evaluate(model, plain)["accuracy"] == 1
    assert classmark.evaluate(model, plain, target="descriptors")["accuracy"] == 0
    model.add(plain)
    assert model.predict(["wheeze"])[0][0].label == "Asthma/therapy"
