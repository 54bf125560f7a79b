"""The bodies of classmark's own API. Those of replies serve only its OpenAPI description."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from classmark.analysis.document import Document
from classmark.analysis.fields import SEPARATOR
from classmark.explain.results import Attribute, Example, Span, Word
from classmark.review.database import Status
from classmark.review.queue import Progress
from classmark.search.feedback import Feedback
from classmark.search.results import Hit, QueryTerm
from classmark.server import limits

Id = Annotated[str, Field(max_length=limits.NAME_CHARACTERS)]
Name = Annotated[str, Field(min_length=1, max_length=limits.NAME_CHARACTERS)]
Names = Annotated[list[Name], Field(max_length=limits.RESULTS)]
Language = Annotated[str | None, Field(max_length=limits.NAME_CHARACTERS, examples=["en"])]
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
    attributes: dict[Name, FiniteFloat | str | list[str] | None] = Field(
        {}, description="The fields beside the text, or a table row's cells."
    )

    def document(self, labels: tuple[str, ...] = ()) -> Document:
        cells = {
            k: SEPARATOR.join(v) if isinstance(v, list) else v for k, v in self.attributes.items()
        }
        return Document(self.text, labels, (self.id or "").strip(), self.title, cells)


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
    label_language: Language = None


class LabelledRecord(Record):
    labels: Names = Field(min_length=1, description="All its labels, by id, name or synonym.")


class CorrectionRequest(StrictBody):
    documents: list[LabelledRecord] = Field(max_length=limits.BATCH_DOCUMENTS)
    replace: bool = Field(False, description="Let a different text overwrite a stored id.")


class RemovalRequest(StrictBody):
    ids: Names


class Removed(BaseModel):
    removed: int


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
    passage: Span | None = Field(None, description="In a long text, the passage explained.")


class Suggestion(BaseModel):
    label: str
    uri: str | None = None
    notation: str | None = None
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


class ConceptRequest(StrictBody):
    uris: Names
    language: Language = None


class Concept(BaseModel):
    label: str
    uri: str
    notation: str | None = None
    definition: str = Field(description="With its scope notes. It may be empty.")


class Concepts(BaseModel):
    concepts: list[Concept]


class NamedLabel(BaseModel):
    label: str
    uri: str | None


class StoredDocument(BaseModel):
    id: str
    title: str
    text: str
    labels: list[str]
    subjects: list[NamedLabel] = Field(description="The same labels, with their ids.")
    attributes: dict[str, float | str | None]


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
    languages: list[str] = Field(description="Those in which the vocabulary has names.")
    language: str | None = Field(description="The one of them that is shown by default.")
    describes_concepts: bool = Field(description="Whether `concepts` adds to a label's name.")
    search_only: bool
    searchable: bool
    why_not_searchable: str | None
    learning: bool
    why_not_learning: str | None
    revision: str | None
    trouble: str | None = Field(description="Why a change in the folder is not being served.")


class Summaries(BaseModel):
    projects: list[Summary]


class Health(BaseModel):
    status: Literal["ok", "stale"]


Order = Literal["file", "informative", "likely"]
Option = Annotated[str | None, Field(max_length=limits.NAME_CHARACTERS)]


class Upload(StrictBody):
    """The options of `classmark serve --queue`."""

    name: str = Field(
        max_length=limits.FILE_NAME_CHARACTERS,
        pattern=r"^[^/\\\x00-\x1f]*[^/\\\x00-\x20.]$",
        description="The file's name, without a folder.",
    )
    prefer: Option = None
    order: Order | None = None
    query: str | None = Field(None, max_length=limits.QUERY_CHARACTERS)
    text_columns: Names = []
    id_column: Option = None
    encoding: Option = None
    input_format: Option = None
    sheet: Option = None


class NextRequest(StrictBody):
    reviewer: Name = Field(description="Any name that no other reviewer uses.")
    count: int = Field(1, ge=1, le=limits.RESERVED_RECORDS)


class Decision(StrictBody):
    id: str
    status: Literal["decided", "skipped", "waiting"] = Field(
        "decided", description="`waiting` undoes a decision."
    )
    labels: Names | None = None
    version: int | None = Field(
        None, ge=0, description="The record's, as it was seen. A change since then gives 409."
    )
    reviewer: Name | None = Field(None, description="Who gets an undone record next.")


class Acceptance(StrictBody):
    precision: float = Field(gt=0, lt=1)
    dry_run: bool = Field(False, description="Only count the records.")


class Reopening(StrictBody):
    status: Literal["skipped", "accepted"]


class Count(BaseModel):
    records: int


class QueueRecord(BaseModel):
    position: int
    id: str
    title: str
    text: str
    fields: dict[str, Any] = Field(description="Its row's other cells, or an audit's finding.")
    status: Status
    labels: list[NamedLabel]
    version: int
    scores: list[float] = Field(description="Of labels that were accepted in bulk.")
    attributes: dict[str, float | str] = Field(description="For `predict`, beside its text.")


class QueueRecords(BaseModel):
    records: list[QueueRecord]


class QueueSummary(BaseModel):
    key: str
    name: str
    audit: bool
    order: Order
    prefer: NamedLabel | None
    otherwise: list[NamedLabel] | None = Field(
        description="The labels of a record that is not preferred, if the choice is yes or no."
    )
    query: str | None
    progress: Progress
    untaught: int = Field(description="Decisions that the model has yet to learn.")
    trouble: str | None = Field(description="Why it is not learning them.")


class QueueSummaries(BaseModel):
    queues: list[QueueSummary]
