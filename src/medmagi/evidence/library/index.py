"""The tantivy index of a library, kept in step with its files."""

import hashlib
import json
import math
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import tantivy
from filelock import FileLock

from medmagi.errors import InputError
from medmagi.evidence import terms
from medmagi.evidence.library.readers import READERS, Record
from medmagi.sentences import split_sentences

# Part of the folder's name. An index is only a copy of the files, so a new layout just rebuilds.
_VERSION = 1
_WRITER_BYTES = 50_000_000
# An abstract stays whole; a longer text is indexed, and cited, as passages of about this size.
_PASSAGE_CHARS = 4000
_PASSAGES_PER_HIT = 5

Progress = Callable[[int, int], None]


@dataclass
class Contents:
    documents: int = 0
    files: int = 0
    skipped: list[str] = field(default_factory=list)
    """One reason for each file that could not be read."""


class LibraryIndex:
    def __init__(self, home: Path, roots: Sequence[Path], encoding: str | None) -> None:
        self._roots, self._encoding = roots, encoding
        paths = json.dumps(sorted(str(root.resolve()) for root in roots))
        name = f"v{_VERSION}-{hashlib.sha256(paths.encode()).hexdigest()[:16]}"
        self._folder = home / "libraries" / name
        for folder in (home, self._folder.parent, self._folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = FileLock(self._folder / "update.lock")
        with self._lock:
            self._index = tantivy.Index(_schema(), str(self._folder))
        self._index.register_tokenizer("words", terms.analyzer())
        self._index.config_reader("manual")

    def update(self, progress: Progress) -> Contents:
        """Read the files that are new or changed, and forget those that are gone."""
        files = {str(path.resolve()): (path, name) for path, name in self._files()}
        contents = Contents()
        manifest = self._folder / "files.json"
        with self._lock:
            before = json.loads(manifest.read_bytes()) if manifest.exists() else {}
            stamps = {key: self._stamp(path) for key, (path, _) in files.items()}
            kept = {k: v for k, v in before.items() if v["stamp"] == stamps.get(k)}
            due = {key: file for key, file in files.items() if key not in kept}
            if due or len(kept) < len(before):
                counts = self._rewrite(before.keys() - kept.keys(), due, contents, progress)
                kept |= {key: {"stamp": stamps[key], "documents": n} for key, n in counts.items()}
                manifest.with_suffix(".new").write_text(json.dumps(kept), "utf-8")
                manifest.with_suffix(".new").replace(manifest)
            self._index.reload()
        contents.files, contents.documents = len(kept), sum(v["documents"] for v in kept.values())
        return contents

    def search(self, words: Sequence[str], limit: int) -> list[Record]:
        """The best passage of each of the best documents."""
        schema, searcher = self._index.schema, self._index.searcher()
        wanted = dict.fromkeys(terms.tokens(" ".join(words), in_query=True))
        clauses = [
            (tantivy.Occur.Should, tantivy.Query.term_query(schema, "words", token, "freq"))
            for token in wanted
        ]
        query = tantivy.Query.boolean_query(clauses)
        best: dict[str, Record] = {}
        for _, address in searcher.search(query, limit * _PASSAGES_PER_HIT, count=False).hits:
            stored = searcher.doc(address)
            best.setdefault(stored["document"][0], json.loads(stored["record"][0]))
        return list(best.values())[:limit]

    def rarity(self, token: str) -> float:
        """BM25's inverse document frequency."""
        searcher = self._index.searcher()
        holding = min(searcher.doc_freq("words", token), searcher.num_docs)
        return math.log(1 + (searcher.num_docs - holding + 0.5) / (holding + 0.5))

    def _files(self) -> Iterator[tuple[Path, str]]:
        for root in self._roots:
            if not root.is_dir():
                yield root, root.name
            for folder, subfolders, names in os.walk(root):
                subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
                for name in sorted(n for n in names if not n.startswith((".", "~$"))):
                    path = Path(folder, name)
                    yield path, path.relative_to(root).as_posix()

    def _stamp(self, path: Path) -> list[object]:
        if not path.is_file():
            return []
        status = path.stat()
        return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, self._encoding]

    def _rewrite(
        self,
        gone: set[str],
        due: dict[str, tuple[Path, str]],
        contents: Contents,
        progress: Progress,
    ) -> dict[str, int]:
        counts = {}
        with self._index.writer(_WRITER_BYTES, num_threads=1) as writer:
            for key in gone | due.keys():
                writer.delete_documents_by_term("file", _digest(key))
            for done, (key, (path, name)) in enumerate(due.items()):
                try:
                    counts[key] = self._add(
                        writer, key, path, name, partial(progress, done, len(due))
                    )
                except InputError as error:
                    writer.delete_documents_by_term("file", _digest(key))
                    contents.skipped.append(str(error))
        return counts

    def _add(
        self, writer: tantivy.IndexWriter, key: str, path: Path, name: str, tick: Callable[[], None]
    ) -> int:
        if not path.is_file():
            raise InputError(f"{path} is not a file that can be read. Check the path.")
        if not (read := READERS.get(path.suffix.lower())):
            raise InputError(f"{path} is of a type that is not read. Use {', '.join(READERS)}.")
        count, file = 0, _digest(key)
        name = name.encode(errors="replace").decode()
        for count, record in enumerate(read(path, name, self._encoding), 1):
            if count % 1000 == 1:
                tick()
            for passage in _passages(record["text"]):
                entry = tantivy.Document(file=file, document=f"{file}:{count}")
                entry.add_text("words", terms.searchable(f"{record['title']}\n{passage}"))
                stored = json.dumps({**record, "text": passage}, ensure_ascii=False)
                entry.add_bytes("record", stored.encode(errors="replace"))
                writer.add_document(entry)
        return count


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("file", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("document", stored=True, tokenizer_name="raw", index_option="basic")
    builder.add_text_field("words", tokenizer_name="words", index_option="freq")
    builder.add_bytes_field("record", stored=True)
    return builder.build()


def _digest(path: str) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


def _passages(text: str) -> Iterator[str]:
    start = 0
    if len(text) > _PASSAGE_CHARS:
        end = 0
        for sentence in split_sentences(text):
            if sentence.end - start > _PASSAGE_CHARS and end > start:
                yield text[start:end].strip()
                start = end
            end = sentence.end
    yield text[start:].strip()
