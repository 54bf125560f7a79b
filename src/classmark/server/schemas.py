"""The bodies of classmark's own API. Those of replies serve only its OpenAPI description."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from classmark.analysis.document import Document
from classmark.explain.results import Attribute, Example, Word
from classmark.search.feedback import Feedback
from classmark.search.results import Hit, QueryTerm
from classmark.server import limits

Id = Annotated[str, Field(max_length=limits.NAME_CHARACTERS)]
Name = Annotated[str, Field(min_length=1, max_length=limits.NAME_CHARACTERS)]
Names = Annotated[list[Name], Field(max_length=limits.RESULTS)]
Limit = Annotated[int, Field(ge=1, le=limits.RESULTS)]
Threshold = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[FiniteFloat, Field(ge=0)]


class StrictBody(BaseModel):
    # A misspelt option would otherwise be ignored without a word.
    model_config = ConfigDict(extra="forbid")


class Record(StrictBody):
    id: Id | None = None
    title: str = ""
    text: str = Field("", examples=["Acute carbon monoxide poisoning during pregnancy"])
    attributes: dict[Name, FiniteFloat | str | None] = Field({}, description="A table row's cells.")

    def document(self, labels: tuple[str, ...] = ()) -> Document:
        return Document(self.text, labels, (self.id or "").strip(), self.title, self.attributes)


class PredictRequest(StrictBody):
    """With no `limit`, `threshold` or `precision`, the model decides how many labels to give."""

    documents: list[Record] = Field(max_length=limits.BATCH_DOCUMENTS)
    limit: Limit | None = None
    threshold: Threshold | None = None
    precision: Annotated[float, Field(gt=0, lt=1)] | None = None
    #: For the one label in `within`.
    recall: Annotated[float, Field(gt=0, lt=1)] | None = None
    exclude: Names = []
    within: Names = []
    explain: bool = False


class LabelledRecord(Record):
    labels: Names = Field(min_length=1, description="All its labels, by id, name or synonym.")


class CorrectionRequest(StrictBody):
    documents: list[LabelledRecord] = Field(max_length=limits.BATCH_DOCUMENTS)
    replace: bool = Field(False, description="Let a different text overwrite a stored id.")


class SearchRequest(StrictBody):
    query: str = Field("", max_length=limits.QUERY_CHARACTERS, examples=["carbon monoxide"])
    limit: Limit = 10
    relevant: Names = []
    irrelevant: Names = []
    pseudo: int = Field(0, ge=0, le=limits.RESULTS)
    rounds: int = Field(1, ge=1, le=limits.FEEDBACK_ROUNDS)
    exclude_judged: bool = False
    alpha: Weight = Feedback.alpha
    beta: Weight = Feedback.beta
    gamma: Weight = Feedback.gamma
    terms: int = Field(Feedback.terms, ge=0, le=limits.RESULTS)


class Evidence(BaseModel):
    """Spans count Unicode code points, and not UTF-16 units as JavaScript does."""

    words: list[Word]
    attributes: list[Attribute] = []
    documents: list[Example]
    basis: Literal["removal", "shared"]


class Suggestion(BaseModel):
    label: str
    uri: str | None = None
    score: float
    evidence: Evidence | None = None


class Prediction(BaseModel):
    id: str | None
    labels: list[Suggestion]
    reason: str | None = Field(None, description="Why there are no labels.")


class Predictions(BaseModel):
    predictions: list[Prediction]


class SearchResults(BaseModel):
    hits: list[Hit]
    query: list[QueryTerm] = Field(description="As it was run, after any feedback.")
    reason: str | None = Field(description="Why there are no hits.")


class Completion(BaseModel):
    label: str
    uri: str | None
    matched: str | None = Field(description="The synonym or notation, where the name is not it.")
    documents: int


class Completions(BaseModel):
    labels: list[Completion]


class StoredDocument(BaseModel):
    id: str
    title: str
    text: str
    labels: list[str]


class Saved(BaseModel):
    ids: list[str]
    added: int
    replaced: int
    new_labels: list[str] = Field(description="Those that the model did not have before.")


class Summary(BaseModel):
    id: str
    method: str
    kind: str
    documents: int
    labels: int
    multilabel: bool
    search_only: bool
    searchable: bool
    learning: bool
    why_not_learning: str | None
    revision: str | None
    trouble: str | None = Field(description="Why a change in the folder is not being served.")


class Summaries(BaseModel):
    projects: list[Summary]


class Health(BaseModel):
    status: Literal["ok", "stale"]
