"""Sentence embeddings from a small ONNX model, which loads in the background so that no task waits for it."""

import atexit
import logging
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agent.config import config

log = logging.getLogger(__name__)

Vectors = NDArray[np.float32]
FILES = ("onnx/model.onnx", "tokenizer.json")
MAX_TOKENS = 256
BATCH = 32
RETRY_SECONDS = 300


class EmbeddingsUnavailable(Exception):
    """The model is still loading, or could not be fetched. Callers go on without it."""


@dataclass(frozen=True)
class Tokens:
    """A text's pieces of words, each with a vector that reflects the words around it."""

    spans: list[tuple[int, int]]  # of characters; empty for the marks that the model puts at either end
    vectors: Vectors


@dataclass(frozen=True)
class _Loading:
    encoder: Future[tuple[Any, Any]]
    started: float


_loadings: dict[str, _Loading] = {}
_lock = threading.Lock()
# A process that exits while a thread is inside onnxruntime aborts, so the exit waits for that.
_opening = threading.Lock()
atexit.register(_opening.acquire)


def model_name() -> str:
    """Store this beside each vector: those of different models cannot be compared."""
    return config().model.embeddings


def embed(texts: Sequence[str], wait: float | None = None) -> Vectors:
    """One unit vector for each of one or more texts. `wait` bounds the seconds spent waiting for the model."""
    pooled = np.array([tokens.vectors.sum(axis=0) for tokens in embed_tokens(texts, wait)])
    return pooled / np.linalg.norm(pooled, axis=1, keepdims=True)


def embed_tokens(texts: Sequence[str], wait: float | None = None) -> Iterator[Tokens]:
    try:
        tokenizer, session = preload().result(wait)
    except TimeoutError:
        raise EmbeddingsUnavailable("the embedding model is still loading") from None
    for start in range(0, len(texts), BATCH):
        yield from _encode(tokenizer, session, texts[start : start + BATCH])


def preload() -> Future[tuple[Any, Any]]:
    name = model_name()
    with _lock:
        loading = _loadings.get(name)
        failed = loading and loading.encoder.done() and loading.encoder.exception()
        if not loading or (failed and time.monotonic() - loading.started > RETRY_SECONDS):
            loading = _loadings[name] = _Loading(Future(), time.monotonic())
            threading.Thread(target=_load, args=(name, loading.encoder), daemon=True).start()
        return loading.encoder


def _load(name: str, encoder: Future[tuple[Any, Any]]) -> None:
    try:
        weights, vocabulary = (_fetch(name, file) for file in FILES)
        with _opening:
            encoder.set_result(_open(weights, vocabulary))
    except Exception as error:
        log.warning("The embedding model %s is unavailable, so similarity search is off: %s", name, error)
        encoder.set_exception(EmbeddingsUnavailable(f"the embedding model {name} could not be loaded: {error}"))


def _open(weights: str, vocabulary: str) -> tuple[Any, Any]:
    import onnxruntime
    from tokenizers import Tokenizer

    onnxruntime.disable_telemetry_events()
    tokenizer = Tokenizer.from_file(vocabulary)
    tokenizer.enable_truncation(MAX_TOKENS)
    tokenizer.enable_padding()  # to the batch's longest text, in place of the file's fixed length
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False
    return tokenizer, onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])


def _fetch(name: str, file: str) -> str:
    if Path(name).is_dir():
        return str(Path(name) / file)
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(name, file), str):
        return cached
    log.info("Downloading %s of the embedding model %s from huggingface.co", file, name)
    return hf_hub_download(name, file)


def _encode(tokenizer: Any, session: Any, texts: Sequence[str]) -> Iterator[Tokens]:
    encodings = tokenizer.encode_batch([text[: MAX_TOKENS * 16] for text in texts])
    ids = np.array([encoding.ids for encoding in encodings], dtype=np.int64)
    mask = np.array([encoding.attention_mask for encoding in encodings], dtype=np.int64)
    offered = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    hidden = session.run(None, {given.name: offered[given.name] for given in session.get_inputs()})[0]
    for encoding, vectors, length in zip(encodings, hidden, mask.sum(axis=1), strict=True):
        yield Tokens(encoding.offsets[:length], vectors[:length])
