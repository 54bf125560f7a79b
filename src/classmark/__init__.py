"""classmark assigns labels to documents.

>>> import classmark
>>> model = classmark.train([("China soccer", "sports"), ("China trade", "politics")])
>>> model.predict(["soccer"])[0][0].label
'sports'
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from classmark.runtime import VERSION
from classmark.runtime.errors import ClassmarkError, InputError, ModelError, SettingError

__version__ = VERSION

if TYPE_CHECKING:
    from classmark.analysis.document import Document as Document
    from classmark.evaluation.scoring import Evaluation as Evaluation
    from classmark.evaluation.scoring import evaluate as evaluate
    from classmark.evaluation.tuning.result import Tuning as Tuning
    from classmark.evaluation.tuning.search import tune as tune
    from classmark.explain.results import Evidence as Evidence
    from classmark.formats.corpus import Corpus as Corpus
    from classmark.formats.corpus import read as read
    from classmark.index.matrix import Nearest as Nearest
    from classmark.index.matrix import nearest as nearest
    from classmark.model.model import Model as Model
    from classmark.model.model import edit as edit
    from classmark.model.model import load as load
    from classmark.model.model import train as train
    from classmark.prediction.results import Prediction as Prediction
    from classmark.prediction.results import Suggestion as Suggestion

# Imported on first use, so that `classmark --help` loads neither Numba nor SciPy.
_HOMES = {
    "Evaluation": "evaluation.scoring",
    "evaluate": "evaluation.scoring",
    "Tuning": "evaluation.tuning.result",
    "tune": "evaluation.tuning.search",
    "Corpus": "formats.corpus",
    "read": "formats.corpus",
    "Nearest": "index.matrix",
    "nearest": "index.matrix",
    "Model": "model.model",
    "edit": "model.model",
    "load": "model.model",
    "train": "model.model",
    "Evidence": "explain.results",
    "Prediction": "prediction.results",
    "Suggestion": "prediction.results",
    "Document": "analysis.document",
}

__all__ = ["ClassmarkError", "InputError", "ModelError", "SettingError"]
__all__ += sorted(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "sklearn":
            return import_module("classmark.sklearn")
        if name not in _HOMES:
            raise AttributeError(f"module 'classmark' has no attribute '{name}'")
        return getattr(import_module(f"classmark.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
