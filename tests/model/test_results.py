import json

from hypothesis import given
from hypothesis import strategies as st

from classmark.explain.results import Evidence
from classmark.prediction.results import Prediction, Suggestion

texts = st.text('a0}"\\\n\u2028é😀') | st.none()
suggestions = st.builds(Suggestion, st.text(), st.floats(0, 1), texts, st.none())


@given(st.lists(suggestions, max_size=3), texts, st.booleans())
def test_a_line_of_json_is_the_dumped_dict(labels, identifier, explained):
    prediction = Prediction(labels)
    prediction.id, prediction.reason = identifier, None if labels else "the document is empty"
    for label in labels:
        label.evidence = Evidence([], [], []) if explained else None
    assert json.loads(prediction.as_json()) == prediction.as_dict()
    assert "\n" not in prediction.as_json()
