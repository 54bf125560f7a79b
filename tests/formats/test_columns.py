import pytest

from classmark.formats.corpus import read
from classmark.runtime.errors import InputError, SettingError


def cell(text):
    return 'text,labels\nt,"' + text.replace('"', '""') + '"\n'


@pytest.mark.parametrize(
    ("header", "used"),
    [
        ("PMID,Title,Abstract,MeSH Terms", "id title text labels"),
        ("ticket_id,subject,body,category", "id title text labels"),
        ("subject,body", "title text"),
        ("text,subject", "text labels"),
        ("title,abstract,subject", "title text labels"),
        ("summary,description,label", "title text labels"),
    ],
)
def test_usual_names(write, header, used):
    names = header.split(",")
    (summary,) = read(write("a.csv", f"{header}\n{','.join('x' * len(names))}\n")).summary()
    assert summary.used == {role: (name,) for role, name in zip(used.split(), names, strict=True)}


def test_named_columns(documents):
    content = "Nr,A,B,Team,label\n7,one,two,x,y\n"
    options = {"text_column": ["a", "B"], "label_column": "team", "id_column": "Nr"}
    (document,) = documents("a.csv", content, **options)
    assert (document.id, document.text, document.labels) == ("7", "one\ntwo", ("x",))


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (
            "Gripe,label\nmy card was lost,a\n",
            {},
            "--text-column, such as 'Gripe'.*'Gripe', 'label'",
        ),
        ("text,team\nt,a\n", {"label_column": "teem"}, "Did you mean 'team'"),
        ("text,category,tags\nt,a,b\n", {}, "could each hold the labels"),
        ("text,text,label\nt,u,b\n", {}, "two columns are named 'text'"),
    ],
)
def test_unclear_columns(documents, content, options, message):
    with pytest.raises(InputError, match=message):
        documents("a.csv", content, **options)


@pytest.mark.parametrize(
    "label", ["Influenza, Human", "NA", "007", "1.10", "=SUM(A1)", "a/b", "N,N-Dimethyl", "[x] y"]
)
def test_labels_stay_as_written(pairs, label):
    assert pairs("a.csv", cell(label)) == [("t", (label,))]


@pytest.mark.parametrize(
    "literal", ['["a", "b, c"]', "['a', 'b, c']", "('a', 'b, c')", "['a' 'b, c']"]
)
def test_list_literals(pairs, literal):
    assert pairs("a.csv", cell(literal)) == [("t", ("a", "b, c"))]


@pytest.mark.parametrize(
    ("text", "mark"), [("a;b", ";"), ("a, b", ","), ("a|b", "|"), ("a,b", ",")]
)
def test_lists_are_never_split_on_a_guess(pairs, text, mark):
    with pytest.raises(InputError, match=r"line 2: .*--label-separator"):
        pairs("a.csv", cell(text))
    assert pairs("a.csv", cell(text), label_separator=mark) == [("t", ("a", "b"))]
    assert pairs("a.csv", cell(text), label_separator="") == [("t", (text,))]
    assert pairs("a.csv", cell(text), ignore_labels=True) == [("t", ())]


def test_capitalised_lists_show_by_their_parts(pairs):
    with pytest.raises(InputError, match="--label-separator"):
        pairs("a.csv", 'text,label\nt,"Billing, Refund"\nu,Refund\n')


def test_labels_are_cleaned(pairs):
    found = pairs("a.csv", cell(" é;e\u0301\xa0;;b;b"), label_separator=";")
    assert found == [("t", ("é", "b"))]


def test_bad_options():
    for options in ({"text_colum": "a"}, {"encoding": "x"}, {"target": "x"}, {"input_format": "x"}):
        with pytest.raises(SettingError):
            read("-", **options)


def test_attributes(documents, any_block_size):
    content = "id;age;income;region;class\n1;25;1.234,5;EU;y\n2;?;7,25;NA;n\n"
    assert [d.attributes for d in documents("a.csv", content)] == [
        {"age": 25, "income": 1234.5, "region": "EU"},
        {"age": None, "income": 7.25, "region": "NA"},
    ]
    forced = documents("a.csv", content, feature_columns=["Age"], categorical_columns=["age"])
    assert [d.attributes for d in forced] == [{"Age": "25"}, {"Age": "?"}]


def test_money_and_percentages_are_numbers(documents, any_block_size):
    content = 'pay,fee,rate,class\n"$76,000.50",3 €,25%,y\n-$31,4,7.5 %,n\n'
    assert [d.attributes for d in documents("a.csv", content)] == [
        {"pay": 76000.5, "fee": 3, "rate": 0.25},
        {"pay": -31, "fee": 4, "rate": 0.075},
    ]
    with pytest.raises(InputError, match="line 3: '£5' in column 'pay' is not in"):
        documents("a.csv", "pay,class\n$4,y\n£5,n\n")


def test_predictions_are_not_taken_for_the_users_own_labels(pairs):
    with pytest.raises(InputError, match="'labels', 'category' could each"):
        pairs("a.csv", "text,category,labels,scores\nx,mine,guess,0.5\n")
    assert pairs("a.csv", "text,labels,scores\nx,mended,0.5\n") == [("x", ("mended",))]


def test_a_stray_word_among_numbers(documents, any_block_size):
    with pytest.raises(InputError, match="line 22: 'old' in column 'age'"):
        documents("a.csv", "age,class\n" + "25,y\n" * 20 + "old,n\n")


def test_many_words_among_numbers_are_categories(documents):
    found = documents("a.csv", "doors,class\n" + "2,y\n4,y\n5more,n\n" * 2)
    assert [d.attributes["doors"] for d in found[:3]] == ["2", "4", "5more"]


def test_thousands_or_a_fraction(documents):
    content = 'x,class\n"1,234",y\n'
    with pytest.raises(InputError, match="--decimal"):
        documents("a.csv", content)
    assert documents("a.csv", content, decimal=".")[0].attributes == {"x": 1234}
    assert documents("a.csv", content, decimal=",")[0].attributes == {"x": 1.234}


def test_files_share_a_column_but_not_its_decimal_mark(write):
    corpus = read(write("a.csv", "x,class\n1.5,y\n"), write("b.csv", "X;class\n2,5;n\n"))
    assert [d.attributes for d in corpus] == [{"x": 1.5}, {"x": 2.5}]
