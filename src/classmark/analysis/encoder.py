"""A pretrained sentence encoder: fetched when the user names it, and then kept inside the model."""

from __future__ import annotations

import json
import os
import re
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import xxhash

from classmark.arrays.bundle import Bundle
from classmark.runtime import pool, progress
from classmark.runtime.arrays import Array, frozen
from classmark.runtime.errors import ClassmarkError, ModelError, SettingError

#: In order of preference. The 8-bit ones are nearly twice as fast and a quarter of the size.
_GRAPHS = (
    "onnx/model_quantized.onnx", "onnx/model_int8.onnx", "onnx/model_quint8_avx2.onnx",
    "onnx/model.onnx", "model_quantized.onnx", "model.onnx",
)  # fmt: skip
_POOLINGS = {"cls": "cls_token", "mean": "mean_tokens", "max": "max_tokens", "last": "lasttoken"}
_MOST_TOKENS, _CHARACTERS_A_TOKEN = 512, 16
#: An object that cannot be stored is known again by what it makes of these.
_PROBES = ("The parcel came late.", "Asthma in children: a review", "Wälder und Vögel 森林")
#: How far their vectors may differ, as they do on other hardware.
_ROUNDING = 0.02

# While a text is explained: the text, and its tokens and their states once they are known.
_explained: ContextVar[list[Any] | None] = ContextVar("explained", default=None)


def quantized(vectors: Array) -> Array:
    """Return each row's direction in 8 bits. Sums of their products are exact in any order."""
    peaks = np.abs(vectors).max(axis=1, keepdims=True, initial=1e-30)
    return frozen(np.rint(vectors / peaks * 127), np.int8)


def explaining(text: str) -> AbstractContextManager[None]:
    """Inside, a text that lacks some of this one's words is pooled from this one's token states."""
    return pool.holding(_explained, [text])


class Encoder:
    """Turns texts into vectors. `bundle` is all that a model stores of it."""

    def __init__(self, bundle: Bundle, external: Any = None) -> None:
        """`external` is the user's object with `encode`, if the model was trained with one."""
        self.bundle, self.external = bundle, external
        self.config: dict[str, Any] = json.loads(bundle["config"].tobytes())
        self._loaded: _Onnx | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoder, (self.bundle, self.external)

    @classmethod
    def of(cls, choice: Any) -> Encoder:
        """From a name on the Hugging Face Hub, a folder, or any object with `encode`."""
        if isinstance(choice, str | os.PathLike):
            return cls(_read_folder(_fetched(os.fspath(choice)), os.fspath(choice)))
        if not callable(getattr(choice, "encode", None)):
            raise SettingError("encoder must be a name, a folder, or an object with encode(texts).")
        probes = _by_object(choice, _PROBES)
        config = {"name": type(choice).__name__, "dimensions": probes.shape[1]}
        return cls(Bundle({"config": _as_bytes(json.dumps(config)), "probes": probes}), choice)

    def check_external(self) -> None:
        """Raise unless the user's object is the encoder that the model was trained with."""
        if "probes" not in self.bundle:
            raise SettingError(f"This model holds its encoder, {self.name}. Leave out encoder=.")
        stored, is_name = self.bundle["probes"], isinstance(self.external, str | os.PathLike)
        probes = stored[:0] if is_name else Encoder.of(self.external).bundle["probes"]
        if probes.shape != stored.shape or np.linalg.norm(
            probes - stored
        ) > _ROUNDING * np.linalg.norm(stored):
            raise ModelError(
                f"That is not the encoder that this model was trained with, a {self.name}. "
                "Give that one, or train again."
            )

    @property
    def name(self) -> str:
        return str(self.config["name"])

    @property
    def dimensions(self) -> int:
        return int(self.config["dimensions"])

    def encode(self, texts: Sequence[str]) -> Array:
        """Return (texts, dimensions) 8-bit vectors. A blank text gets zeros."""
        vectors = np.zeros((len(texts), self.dimensions), np.float32)
        rows = [row for row, text in enumerate(texts) if text.strip()]
        if rows and "graph" in self.bundle:
            self._loaded = onnx = self._loaded or _Onnx.shared(self.bundle, self.config)
            # One text a call: with 8-bit graphs, a text's vector would depend on its batch.
            vectors[rows] = pool.parallel(onnx.vector, [texts[row] for row in rows])
        elif rows and self.external is None:
            raise ModelError(
                f"This model was trained with a {self.name} object as its encoder, which it cannot "
                "store. Open it in Python with classmark.load(path, encoder=that_object)."
            )
        elif rows and (explained := _explained.get()) is not None:
            # With no token states, the words are weighed by the other evidence alone.
            explained[1:] = explained[1:] or [_by_object(self.external, explained[:1])]
            vectors[rows] = explained[1]
        elif rows:
            vectors[rows] = _by_object(self.external, [texts[row] for row in rows])
        return quantized(vectors)


def _by_object(external: Any, texts: Sequence[str]) -> Array:
    vectors = np.asarray(external.encode(list(texts)), np.float32)
    if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
        raise SettingError("The encoder's encode must return one row of finite numbers a text.")
    return vectors


def _as_bytes(content: str | bytes) -> Array:
    return np.frombuffer(content.encode() if isinstance(content, str) else content, np.uint8)


class _Onnx:
    """A graph and its tokenizer. Models with the same encoder share one, as a server's do."""

    _open: WeakValueDictionary[str, _Onnx] = WeakValueDictionary()  # noqa: RUF012
    _lock = threading.Lock()

    @classmethod
    def shared(cls, bundle: Bundle, config: dict[str, Any]) -> _Onnx:
        with cls._lock:
            onnx = cls._open.get(config["digest"]) or cls(bundle, config)
            return cls._open.setdefault(config["digest"], onnx)

    def __init__(self, bundle: Bundle, config: dict[str, Any]) -> None:
        _require_extra()
        import onnxruntime
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        onnxruntime.disable_telemetry_events()
        graph, self._config = bundle["graph"].tobytes(), config
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        outputs = [each.name for each in self._session.get_outputs()]
        self._output = "sentence_embedding" if config["pooling"] == "graph" else outputs[0]
        tokenizer = Tokenizer.from_str(bundle["tokenizer"].tobytes().decode())
        # From version 1.0, a tokenizer must be compiled.
        self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer

    def _tokens(self, text: str) -> list[int]:
        text = self._config["prefix"] + text[: self._config["length"] * _CHARACTERS_A_TOKEN]
        return list(self._tokenizer.encode(text.lower() if self._config["lower"] else text).ids)

    def _states(self, tokens: list[int]) -> Array:
        ids = np.array([tokens], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        inputs["position_ids"] = np.arange(len(tokens))[None]
        states: Array = self._session.run([self._output], {n: inputs[n] for n in self._inputs})[0][
            0
        ]
        return states

    def vector(self, text: str) -> Array:
        tokens, pooling, explained = self._tokens(text), self._config["pooling"], _explained.get()
        if explained is None:
            states = self._states(tokens)
        else:
            with self._lock:
                original = self._tokens(explained[0]) if len(explained) == 1 else explained[1]
                explained[1:] = explained[1:] or [original, self._states(original)]
            states = (
                explained[2][_aligned(original, tokens)]
                if pooling in ("mean", "max")
                else explained[2]
            )
        if pooling in ("mean", "max"):
            return np.asarray(getattr(states, pooling)(axis=0))
        return np.asarray(states if pooling == "graph" else states[0 if pooling == "cls" else -1])


def _aligned(original: list[int], shorter: list[int]) -> list[int]:
    """Return the places of the original's tokens that the shorter text keeps, and the last one."""
    places: list[int] = []
    for place, token in enumerate(original[:-1]):
        if len(places) < len(shorter) and token == shorter[len(places)]:
            places.append(place)
    return [*places, len(original) - 1]


def _require_extra() -> None:
    if not all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub"))):
        raise ClassmarkError(
            "An encoder needs ONNX Runtime, tokenizers and huggingface_hub. "
            "Install them with the encoder extra: pip install '.[encoder]' in a clone."
        )


def _fetched(name: str) -> Path:
    """Return the folder with that path or, if there is none, the Hub's model of that name."""
    _require_extra()
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        raise SettingError(
            f"The encoder '{name}' is no folder, and no name such as Xenova/all-MiniLM-L6-v2."
        )
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined, unused-ignore]

    try:
        with disable_progress_bars(), progress.task(f"Fetching {name}"):
            for graph in _GRAPHS:
                folder = Path(snapshot_download(name, allow_patterns=["*.json", graph]))
                if (folder / graph).exists():
                    break
    except Exception as error:  # The client's errors share no base, and change between releases.
        cause = str(error).strip().partition("\n")[0]
        raise SettingError(
            f"Cannot fetch the encoder '{name}' from the Hugging Face Hub: {cause} "
            "Check the name and the network, or give a folder that holds the encoder."
        ) from error
    return folder


def _read_folder(folder: Path, name: str) -> Bundle:
    """Return a model's graph and tokenizer, with the pooling, length and prefix that it states."""

    def stated(file: str) -> Any:
        return json.loads((folder / file).read_bytes()) if (folder / file).is_file() else {}

    graph = next((folder / path for path in _GRAPHS if (folder / path).is_file()), None)
    if graph is None or not (folder / "tokenizer.json").is_file():
        raise SettingError(
            f"The encoder '{name}' lacks an ONNX file, such as onnx/model.onnx, or tokenizer.json. "
            "Choose one that has both, or in Python pass encoder=SentenceTransformer(name)."
        )
    try:
        tokenizer, model = stated("tokenizer.json"), stated("config.json")
        sentences, prompts = (
            stated("sentence_bert_config.json"),
            stated("config_sentence_transformers.json"),
        )
        longest = min(
            stated("tokenizer_config.json").get("model_max_length", _MOST_TOKENS), _MOST_TOKENS
        )
        length = sentences.get("max_seq_length") or (tokenizer.get("truncation") or {}).get(
            "max_length", longest
        )
        truncation = {
            "direction": "Right",
            "max_length": length,
            "strategy": "LongestFirst",
            "stride": 0,
        }
        modes = stated("1_Pooling/config.json")
        pooling = [
            k
            for k, v in _POOLINGS.items()
            if modes.get(f"pooling_mode_{v}") or modes.get("pooling_mode") in (k, v)
        ]
        # A dense layer after the pooling counts only if the graph has it.
        dense = any(module["type"].endswith("Dense") for module in stated("modules.json"))
        choices = ("classification", "Classification", prompts.get("default_prompt_name"), "query")
        prefixes = [prompts["prompts"][key] for key in choices if key in prompts.get("prompts", ())]
        # The E5 models state their prefix only in their cards.
        is_e5 = re.search(r"(^|[/\s-])e5-", f"{name} {model.get('_name_or_path', '')}".lower())
        config = {
            "name": name, "length": length, "pooling": "graph" if dense else [*pooling, "mean"][0],
            "prefix": next(filter(None, prefixes), "query: " if is_e5 else ""),
            "lower": bool(sentences.get("do_lower_case")),
        }  # fmt: skip
        arrays = {
            "graph": _as_bytes(graph.read_bytes()),
            "tokenizer": _as_bytes(
                json.dumps(tokenizer | {"truncation": truncation, "padding": None})
            ),
        }
        parts = (*arrays.values(), _as_bytes(json.dumps(config | {"name": ""})))
        config["digest"] = xxhash.xxh3_128_hexdigest(np.concatenate(parts).data)
        config["dimensions"] = len(_Onnx(Bundle(arrays), config).vector(_PROBES[0]))
    except Exception as error:  # ONNX Runtime and tokenizers raise plain exceptions.
        raise SettingError(f"The encoder '{name}' cannot be used: {error}") from error
    return Bundle(arrays | {"config": _as_bytes(json.dumps(config))})
