"""Search by meaning: a local model or an endpoint makes vectors, which are kept by passage."""

import asyncio
import hashlib
import json
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from medmagi.core.language import has_japanese, say
from medmagi.core.paths import from_home
from medmagi.errors import InputError
from medmagi.evidence.library.searching import Snapshot
from medmagi.evidence.service import Service
from medmagi.evidence.source import Context
from medmagi.models import Model, model_named
from medmagi.models.naming import PROVIDERS

Vectors = NDArray[np.float32]

LOCAL, NONE = "local", "none"
_LOCAL_MODEL = "Xenova/all-MiniLM-L6-v2"
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_MOST_TOKENS = 256
# Two thousand tokens of English: what small servers take.
_MOST_CHARS = 6000
_SECONDS_TO_REACH_THE_HUB = 3
_LOADING = threading.Lock()

_BATCH, _NEAREST, _ROWS_AT_ONCE = 32, 200, 20_000
_TABLES = """
CREATE TABLE IF NOT EXISTS vectors (digest INTEGER PRIMARY KEY, vector BLOB);
CREATE TABLE IF NOT EXISTS complete (edition TEXT);
"""


class Embedder(Protocol):
    identity: str
    """Vectors of one identity can be compared."""

    def reads(self, text: str) -> bool: ...

    async def embed(self, texts: Sequence[str]) -> Vectors: ...


def is_an_endpoint(name: str) -> bool:
    return ":" in name and name.partition(":")[0].lower() in PROVIDERS


def embedder_named(name: str, job: Context) -> Embedder:
    if is_an_endpoint(name):
        return _EndpointEmbedder(model_named(name, job.settings), job)
    return Local(name)


class _EndpointEmbedder:
    def __init__(self, model: Model, job: Context) -> None:
        if model.provider not in ("openai", "ollama"):
            raise InputError(
                say("Name an embeddings endpoint as ollama:NAME, openai:NAME or openai:NAME@URL.")
            )
        caps = (job.settings.max_cost, job.settings.max_tokens)
        if model.on_providers_own_service and caps != (None, None):
            raise InputError(
                say("A cap cannot cover a paid embedder. Use the local one, or drop the cap.")
            )
        self.identity, self._model = f"{model.name}@{model.url}", model
        self._service = Service(job, model.name, model.url)

    def reads(self, text: str) -> bool:
        return True

    async def embed(self, texts: Sequence[str]) -> Vectors:
        def read(body: bytes) -> Vectors:
            rows = sorted(json.loads(body)["data"], key=lambda row: row["index"])
            vectors = np.array([row["embedding"] for row in rows], np.float32)
            if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
                raise ValueError("not one vector for each text")
            return _of_length_one(vectors)

        key = self._model.key
        return await self._service.fetch(
            "/embeddings",
            read,
            "POST",
            json={"model": self._model.name, "input": [text[:_MOST_CHARS] for text in texts]},
            headers={"Authorization": f"Bearer {key}"} if key else {},
        )


class Local:
    def __init__(self, name: str) -> None:
        name = _LOCAL_MODEL if name.lower() == LOCAL else name
        folder = from_home(Path(name))
        self.identity = str(folder.resolve()) if folder.is_dir() else name
        self._is_the_usual = name == _LOCAL_MODEL

    def is_at_hand(self) -> bool:
        return _kept(self.identity, _WEIGHTS) is not None

    def reads(self, text: str) -> bool:
        return not (self._is_the_usual and has_japanese(text))

    async def embed(self, texts: Sequence[str]) -> Vectors:
        vectors = await asyncio.to_thread(lambda: [self._vector(text) for text in texts])
        return _of_length_one(np.array(vectors, np.float32))

    def _vector(self, text: str) -> Any:
        """One at a time, since a quantised model's numbers depend on the rest of its batch."""
        with _LOADING:
            tokenizer, session = _loaded(self.identity)
        ids = np.array([tokenizer.encode(text.encode(errors="replace").decode()).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        states = session.run(None, {each.name: given[each.name] for each in session.get_inputs()})
        return states[0].reshape(-1, states[0].shape[-1]).mean(axis=0)


@cache
def _loaded(name: str) -> tuple[Any, Any]:
    try:
        import onnxruntime
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(_file(name, ["tokenizer.json"]))
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        session = onnxruntime.InferenceSession(_file(name, _WEIGHTS), options)
    except Exception:  # The hub, the tokenizer and the runtime share no kind of error.
        raise InputError(
            say(
                "The embedder {name} could not be loaded. Check the name and the connection, or "
                "give a folder that holds tokenizer.json and model.onnx.",
                name=name,
            )
        ) from None
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MOST_TOKENS)
    return tokenizer, session


def _file(name: str, choices: Sequence[str]) -> str:
    """From the folder of that name, or from the hub, which is asked only the first time."""
    if kept := _kept(name, choices):
        return kept
    if Path(name).is_dir():
        raise FileNotFoundError(name)
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import EntryNotFoundError

    # The usual model is public, so the user's token for the hub stays here.
    token = False if name == _LOCAL_MODEL else None
    try:
        # A download goes on retrying, so this first tells whether the hub can be reached.
        url = hf_hub_url(name, choices[0])
        get_hf_file_metadata(url, token=token, timeout=_SECONDS_TO_REACH_THE_HUB)
        return hf_hub_download(name, choices[0], token=token)
    except EntryNotFoundError:
        return _file(name, choices[1:])


def _kept(name: str, choices: Sequence[str]) -> str | None:
    """By the cache's documented layout, as importing the hub's client takes a fifth of a second."""
    from huggingface_hub.constants import HF_HUB_CACHE

    snapshots = Path(HF_HUB_CACHE, f"models--{name.replace('/', '--')}", "snapshots")
    folders = [Path(name)] if Path(name).is_dir() else sorted(snapshots.glob("*"))
    paths = (folder / choice for choice in choices for folder in folders)
    return next((str(path) for path in paths if path.is_file()), None)


def _of_length_one(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9))


class Meaning:
    def __init__(self, folder: Path, snapshot: Snapshot, embedder: Embedder) -> None:
        name = hashlib.sha256(embedder.identity.encode(errors="replace")).hexdigest()[:16]
        self._path = folder / f"vectors-{name}.db"
        self._snapshot, self.embedder = snapshot, embedder

    async def update(self, progress: Callable[[int, int], None]) -> None:
        """Embed the passages that are new. Each batch is kept, so a stop loses nothing."""
        try:
            missing = await asyncio.to_thread(self._missing)
        except sqlite3.DatabaseError:
            self._path.unlink()
            missing = await asyncio.to_thread(self._missing)
        if missing is None:
            return
        total, passages = len(missing), self._taken_from(missing)
        while batch := await asyncio.to_thread(lambda: dict(islice(passages, _BATCH))):
            progress(total - len(missing) - len(batch), total)
            vectors = (await self.embedder.embed(list(batch.values()))).astype(np.float16)
            with self._database() as database:
                rows = zip(batch, (vector.tobytes() for vector in vectors), strict=True)
                database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
        with self._database() as database:
            database.execute("INSERT INTO complete VALUES (?)", [self._snapshot.edition])
        if total:
            progress(total, total)

    async def nearest(self, text: str) -> dict[int, float]:
        """The cosines of the closest passages, by their digests."""
        [vector] = await self.embedder.embed([text])
        return await asyncio.to_thread(self._nearest, vector)

    def _missing(self) -> set[int] | None:
        """None if nothing has changed. Vectors of passages that are gone are deleted."""
        with self._database() as database:
            if (self._snapshot.edition,) in database.execute("SELECT edition FROM complete"):
                return None
            wanted = {digest for digest, _ in self._snapshot.passages()}
            held = {digest for (digest,) in database.execute("SELECT digest FROM vectors")}
            database.execute("DELETE FROM complete")
            database.executemany("DELETE FROM vectors WHERE digest = ?", zip(held - wanted))
        return wanted - held

    def _taken_from(self, missing: set[int]) -> Iterator[tuple[int, str]]:
        for digest, text in self._snapshot.passages() if missing else ():
            if digest in missing:
                missing.remove(digest)
                yield digest, text

    def _nearest(self, vector: NDArray[np.float32]) -> dict[int, float]:
        best: list[tuple[float, int]] = []
        with self._database() as database:
            cursor = database.execute("SELECT digest, vector FROM vectors")
            while rows := cursor.fetchmany(_ROWS_AT_ONCE):
                matrix = np.frombuffer(b"".join(row[1] for row in rows), np.float16)
                cosines = matrix.reshape(len(rows), len(vector)).astype(np.float32) @ vector
                best += [(float(cosines[n]), rows[n][0]) for n in cosines.argsort()[-_NEAREST:]]
        return {digest: cosine for cosine, digest in sorted(best)[-_NEAREST:] if cosine > 0}

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        self._path.touch(0o600)
        with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
            database.executescript(_TABLES)
            yield database
