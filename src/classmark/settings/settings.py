"""Every setting, with its default, its range and the methods that use it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from classmark.runtime.errors import SettingError, did_you_mean
from classmark.settings.methods import COUNTS, DEFAULT_METHOD, METHODS, Method
from classmark.settings.parsing import ALL, parse, setting

#: An export keeps what at least so many unrelated documents have.
SHARED_BY = 3

_WEIGHING = tuple(name for name, method in METHODS.items() if not method.by_presence)
_BAYES = tuple(name for name, method in METHODS.items() if method.is_bayes)


@dataclass(frozen=True)
class Settings:
    """Build one with `Settings.of`, which checks values and applies the method's own defaults."""

    method: str = setting(DEFAULT_METHOD, "The classifier.", choices=(*METHODS,))
    seed: int = setting(0, "Seeds every random choice.", high=2**32 - 1)
    search_only: bool = setting(False, "Index documents for search, and need no labels.")

    language: str = setting("en", "The stemmer's language, or none.")
    stem: bool = setting(True, "Reduce words to their Snowball stems.")
    stop_list: str = setting("none", "Words to leave out.", choices=("none", "english"))
    title_weight: float = setting(3.0, "How many times a title's word counts.", high=1000)
    pairs: bool = setting(False, "Add pairs of adjacent words as terms.")
    grams: int = setting(0, "Add character n-grams of this length as terms.", high=8)

    tf: str = setting(
        "log", "The weight of a count.", choices=("raw", "binary", "log", "log10", "bm25"),
        methods=_WEIGHING,
    )  # fmt: skip
    idf: str = setting(
        "bm25", "The weight of rarity.", choices=("none", "plain", "smooth", "bm25"),
        methods=_WEIGHING,
    )  # fmt: skip
    norm: str = setting(
        "cosine", "Length normalisation.", choices=("none", "cosine", "pivoted"), methods=_WEIGHING
    )
    slope: float = setting(0.75, "The slope of pivoted normalisation.", high=1, methods=_WEIGHING)
    k1: float = setting(1.2, "How slowly a count saturates under BM25.", methods=_WEIGHING)
    b: float = setting(0.75, "How much length matters under BM25.", high=1, methods=_WEIGHING)
    similarity: str = setting(
        "cosine", "How two vectors compare.", choices=("cosine", "dot", "euclidean"),
        methods=("knn", "rocchio", "gis"),
    )  # fmt: skip

    scale: str = setting("range", "How numeric columns are scaled.", choices=("range", "none"))
    ranges: str = setting("", "Stated ranges of numeric columns, in place of the training range.")
    select: str = setting(
        "none", "The measure by which features are kept.", choices=("none", "df", "chi2", "mi")
    )
    features: int = setting(2000, "How many features selection keeps.", low=1, high=ALL)
    weights: str = setting("", "A weight for each named feature, or cv to choose them.")

    k: int = setting(30, "Neighbours, or all.", low=1, high=ALL, methods=("knn", "gis"))
    vote: str = setting(
        "similarity", "A neighbour's weight.",
        choices=("majority", "similarity", "inverse", "gaussian", "ridge"), methods=("knn",),
    )  # fmt: skip
    power: float = setting(2.0, "The power of similarity in a vote.", high=64, methods=("knn",))
    sigma: float = setting(0.3, "The width of the Gaussian vote.", low=1e-9, methods=("knn",))
    ridge: float = setting(1.0, "Lambda in the local ridge vote.", low=1e-6, methods=("knn",))

    alpha: float = setting(
        0.1, "Smoothing; for rocchio, the weight of a label's own documents.", high=1e9,
        methods=(*_BAYES, "rocchio"),
    )  # fmt: skip
    beta: float = setting(1.0, "The weight of the other documents.", high=1e9, methods=("rocchio",))
    clip: bool = setting(
        True, "Set negative prototype weights to zero.", methods=("rocchio", "gis")
    )
    form: str = setting(
        "widrow-hoff", "How a prototype is generalised.", choices=("rocchio", "widrow-hoff"),
        methods=("gis",),
    )  # fmt: skip
    eta: float = setting(
        0.5, "The learning rate, or the weight of negative neighbours.", high=100, methods=("gis",)
    )
    pool: int = setting(
        200, "The documents around a seed that its prototype may draw on, or all.", low=1,
        high=ALL, methods=("gis",),
    )  # fmt: skip
    cost: float = setting(1.0, "The price of a training error.", low=1e-6, methods=("linear",))

    thresholds: str = setting(
        "label", "One threshold for each label, or one for all.", choices=("label", "global")
    )
    calibrate: bool = setting(False, "Turn scores into probabilities on held-out documents.")

    # The rest are no settings: they record what the data and the user gave.
    #: "text", "table", or "matrix" for numbers that stand in for the counts of terms.
    kind: str = "text"
    #: A table's feature columns.
    numeric: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    #: The fields beside a text that the model was fitted with.
    fields: tuple[str, ...] = ()
    #: In a model that another version of the stemmer made, the mark of that one.
    other_stemmer: str = ""
    #: The encoder's name, if there is one.
    encoder: str = ""
    #: Whether training had a vocabulary and no corpus.
    from_names: bool = False
    #: Whether the model must keep nothing that fewer than SHARED_BY documents have.
    for_export: bool = False
    #: The keys that the user set, which no default may override.
    given: tuple[str, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        for name in ("numeric", "categorical", "fields", "given"):  # JSON gives them back as lists.
            object.__setattr__(self, name, tuple(getattr(self, name)))

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Settings:
        """Values may be text, as `--set` gives them."""
        return cls().changed(given)

    def changed(self, changes: Mapping[str, Any]) -> Settings:
        """For the same data, with more keys set. Defaults that follow from them change too."""
        chosen = {key: _parse(key, value) for key, value in changes.items()}
        method = chosen.setdefault("method", self.method)
        if method == "auto" and chosen.get("search_only"):
            method = chosen["method"] = "knn"  # With no labels there is nothing for auto to learn.
        usable = used_by(method)
        for key in chosen:
            if key not in usable:
                users = ", ".join(_FIELDS[key].metadata["methods"])
                raise SettingError(f"'{key}' has no effect on {method}. It is for {users}.")
        chosen = {key: getattr(self, key) for key in self.given if key in usable} | chosen
        data = {"kind": self.kind, "numeric": self.numeric, "categorical": self.categorical}
        recorded = "fields", "other_stemmer", "encoder", "from_names"
        data |= {key: getattr(self, key) for key in recorded}
        values: dict[str, Any] = _defaults(chosen, self) | chosen | data
        settings = Settings(**values, given=tuple(chosen))
        _refuse_conflicts(settings)
        return settings

    def for_table(self, numeric: Sequence[str], categorical: Sequence[str]) -> Settings:
        """With a table's columns and defaults. `auto` becomes the plain method that suits them."""
        method = self.method
        if method == "auto":
            method = "knn" if numeric or self.weights else "categorical"
        columns: dict[str, Any] = {"numeric": numeric, "categorical": categorical}
        return replace(self, kind="table", **columns).changed({"method": method})

    def for_size(self, documents: int, assignments: int) -> Settings:
        """With the defaults that follow from the numbers of documents and of labels on them."""
        if self.method != "gis":
            return self
        sized: dict[str, Any] = {"k": self.k}
        if self.kind == "text" or (self.kind, self.similarity) == ("matrix", "cosine"):
            if assignments > _UNCLIPPED_ASSIGNMENTS:
                # Clipped prototypes are stored as one sum a label; others each take their own room.
                sized["clip"] = True
            elif "k" not in self.given:
                sized["k"] = _WIDE_NEIGHBOURHOOD
            sized["pool"] = min(max(2 * sized["k"], _LEAST_POOL), ALL)
        # A neighbourhood that takes in the whole corpus would leave one prototype a label.
        sized["k"] = min(sized["k"], max(2, documents // 4))
        return replace(self, **{key: sized[key] for key in sized if key not in self.given})

    @property
    def least_documents(self) -> int:
        """How many documents must have a word, a pair or a label for the model to keep it."""
        return SHARED_BY if self.for_export else 1

    @property
    def traits(self) -> Method:
        """What the method declares of itself."""
        return METHODS[self.method]

    @property
    def columns(self) -> tuple[str, ...]:
        return self.numeric + self.categorical

    def relevant(self) -> dict[str, Any]:
        """The settings that this method uses on this kind of data."""
        idle = _IDLE[self.kind] + ("features",) * (self.select == "none")
        return {key: getattr(self, key) for key in used_by(self.method) if key not in idle}


_FIELDS = {own.name: own for own in fields(Settings) if own.metadata}
_ANALYSIS = ("language", "stem", "stop_list", "title_weight", "pairs", "grams")
_FOR_TERMS = ("tf", "idf", "norm", "similarity", "select", "features", "weights", "beta", "clip")
_SCALING = ("scale", "ranges")
_IDLE = {
    "text": _SCALING,
    "table": (*_ANALYSIS, "tf", "idf", "norm", "slope", "k1", "b"),
    "matrix": _ANALYSIS + _SCALING,
}
#: What a search-only model takes in place of a classifier's defaults. Against a short query,
#: cosine favours short documents, and one rare word or a stray stop word decides too much.
SEARCH_DEFAULTS: dict[str, Any] = {
    "norm": "pivoted",
    "slope": 0.6,
    "idf": "smooth",
    "stop_list": "english",
    "title_weight": 2.0,
}
_RIDGE_NEIGHBOURS = 2000
_UNCLIPPED_ASSIGNMENTS, _WIDE_NEIGHBOURHOOD, _LEAST_POOL = 15_000, 200, 60


def used_by(method: str) -> list[str]:
    return [key for key, f in _FIELDS.items() if method in (f.metadata["methods"] or (method,))]


def _defaults(chosen: dict[str, Any], data: Settings) -> dict[str, Any]:
    """The defaults that follow from the method, the data and the other choices."""
    method = chosen["method"]
    values = dict(METHODS[method].defaults)
    if chosen.get("search_only") and method == "knn":
        values |= SEARCH_DEFAULTS
    if data.kind != "text":
        values |= COUNTS | ({"tf": "binary"} if method == "bernoulli" else {})
    if data.kind == "table":
        values |= METHODS[method].table_defaults
        # Unnamed columns are a vector, whose direction a shift to 0..1 would turn.
        unnamed = data.columns == tuple(map(str, range(len(data.columns))))
        if unnamed and chosen.get("similarity") in ("cosine", "dot"):
            values["scale"] = "none"
    # Cosine would undo these choices, so they bring their usual companions.
    if chosen.get("tf") == "bm25" and chosen.get("similarity") != "cosine":
        values["norm"] = "none"
    unit = (values | chosen).get("norm", "cosine") == "cosine"
    if method == "knn" and data.kind == "text" and not unit:
        values["similarity"] = "dot"
    if "features" in chosen:
        values["select"] = "chi2"
    if chosen.get("vote") == "ridge":
        values["k"] = 50
    if chosen.get("form") == "rocchio":
        values |= {"eta": 2.0, "clip": True} if data.kind == "text" else {"eta": 0.5}
    return values


def _refuse_conflicts(settings: Settings) -> None:
    if settings.encoder and not settings.traits.dense_ranker:
        users = ", ".join(name for name, method in METHODS.items() if method.dense_ranker)
        raise SettingError(f"{settings.method} cannot use an encoder. These can: {users}.")
    if settings.encoder and settings.kind != "text":
        raise SettingError("An encoder is for text, and this is a table. Leave it out.")
    if settings.encoder and not settings.traits.needs_text and not settings.search_only:
        idle = [key for key in settings.given if key in _FOR_TERMS]
        if idle := idle + ["vote=ridge"] * (settings.vote == "ridge"):
            raise SettingError(f"'{idle[0]}' has no effect on an encoder's vectors. Leave it out.")
    if settings.vote == "ridge" and _RIDGE_NEIGHBOURS < settings.k < ALL:
        refuse_ridge(settings.k)
    if settings.method == "gis" and settings.similarity == "dot":
        raise SettingError("gis compares by cosine or euclidean, not by dot.")
    if settings.form == "widrow-hoff" and settings.eta > 1:
        raise SettingError("With form=widrow-hoff, eta must be at most 1, or its steps diverge.")


def refuse_ridge(neighbours: int) -> None:
    """Its cost grows with the cube of the neighbours."""
    if neighbours > _RIDGE_NEIGHBOURS:
        raise SettingError(
            f"vote=ridge takes at most {_RIDGE_NEIGHBOURS:,} neighbours. Lower k; 50 is usual."
        )


def refuse_idle(settings: Settings) -> None:
    """Once the kind of data is known: a key that was set for another kind is a mistake."""
    for key in settings.given:
        if key in _IDLE[settings.kind] and key != "language":
            data = "text" if settings.kind == "text" else f"a {settings.kind}"
            raise SettingError(f"'{key}' has no effect on {data}. Leave it out.")


def _parse(key: str, value: Any) -> Any:
    if key not in _FIELDS:
        hint = did_you_mean(key, _FIELDS) or f" The settings are: {', '.join(_FIELDS)}."
        raise SettingError(f"Unknown setting '{key}'.{hint}")
    return parse(_FIELDS[key], value)
