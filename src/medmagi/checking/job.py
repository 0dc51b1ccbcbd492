"""The check job: any text, sentence by sentence, against the user's own texts and files."""

import asyncio
import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from medmagi.checking.checker import Checker
from medmagi.checking.quotes import split
from medmagi.core.language import say
from medmagi.core.limits import CLAIM_CHARS, checked_text
from medmagi.core.paths import from_home
from medmagi.core.settings import Settings
from medmagi.errors import InputError
from medmagi.events import StageEvent
from medmagi.evidence.library.revisions import as_superseded, file_order, standing, superseded
from medmagi.evidence.library.scanning import find_files
from medmagi.files.documents.entries import Entry, Gap, Revision, document_of
from medmagi.files.documents.opening import read_entries
from medmagi.files.documents.papers import joined
from medmagi.job import Job
from medmagi.models import Caller
from medmagi.panel import Rules, seat_panel
from medmagi.results import Check, Document, Reference, Sentence, Support
from medmagi.text.citations import REFERENCE_LIST, renumbered, without_links, without_markers
from medmagi.text.sentences import Span

_WORST_FIRST: tuple[Support, ...] = ("contradicted", "unsupported", "unchecked", "supported")
_MOST_SENTENCES = 500
_MOST_LISTED = 20

# Not a Markdown parser: the text may as well be plain, where 2*3*4 and "> 5 mg" are no markup.
_MARKUP = [
    (re.compile(pattern, re.M), replacement)
    for pattern, replacement in (
        (r"\r\n", "\n"),
        (r"(?<!\d)\*\*|\*\*(?!\d)", ""),
        (r"(?<![A-Za-z\d*_])(\*|__?|`)(?=\S)([^\n*_`]{1,300})(?<=\S)\1(?![A-Za-z\d])", r"\2"),
        (r"(?<=[.,;。、])[⁰¹²³⁴-⁹][⁰¹²³⁴-⁹,⁻–]{0,20}(?![A-Za-z])", ""),
        (r" ?【[\d:]{1,12}†[^】\n]{0,200}】", ""),
    )
]
# A list under its heading, or a footnote that gives a year or an address. Another may hold a claim.
_REFERENCES = re.compile(
    rf"{REFERENCE_LIST.pattern}"
    r"(?:\s{0,9}\n *(?:\[\d{1,3}\]|\d{1,3}[.)] |[-*•] |http).*){1,200}"
    r"|^\[\^\w{1,20}\]:.*?(?:\b(?:19|20)\d\d\b|https?://).*$",
    re.I | re.M,
)
_TOPIC = re.compile(
    r"(?:[\W_]|\b(?:summary|overview|background|introduction|answer|short|key|main|points?|bottom"
    r"|line|takeaways?|conclusions?|results?|findings|methods?|evidence|details|notes?|dos(?:e|es"
    r"|age|ing)|administration|side|adverse|effects|events|safety|efficacy|treatment|diagnosis"
    r"|symptoms|causes|prognosis|monitoring|mechanism|action|interactions|limitations|and|of)\b"
    r"|まとめ|概要|要約|要点|背景|回答|結論|結果|方法|根拠|用法|用量|副作用|安全性|有効性|治療|診断"
    r"|症状|原因|予後|と)+",
    re.I,
)

MOST_CHARS = 10_000_000
MOST_DOCUMENTS = 10_000
_SKIPPED_FILES_NAMED = 20


async def check(
    job: Job,
    claim: str,
    against: Sequence[str | Path],
    written_by: str | None = None,
    question: str | None = None,
) -> Check:
    """In `against`, a str is text and a Path is a file or folder."""
    claim = checked_text(claim, say("claim"), most=CLAIM_CHARS)
    asked = checked_text(question or "", say("question"), required=False)
    return await job.run(
        "check", claim, lambda: check_item(job.caller, claim, against, written_by, asked)
    )


async def check_item(
    caller: Caller,
    claim: str,
    against: Sequence[str | Path],
    written_by: str | None = None,
    question: str = "",
) -> Check:
    """One claim, inside a run that has begun, such as a batch."""
    settings = caller.settings
    members = seat_panel(caller) if settings.models or settings.seats else []
    texts = _statements(caller, claim)
    references = await asyncio.to_thread(_read_references, against, settings, caller.note)
    everything = [reference.number for reference in references]
    caller.emit(StageEvent("check", "running"))
    rules = Rules.of(settings.model_copy(update={"fallback": None}), members, default_rounds=2)
    checked = await Checker(caller, members, rules, question).check(
        [Sentence(text=t, citations=everything) for t in texts], references, written_by
    )
    caller.emit(StageEvent("check", "error" if checked.error else "ok"))
    sentences, references = _citing_their_passages(checked.sentences, references)
    if not members and any(sentence.support == "unchecked" for sentence in sentences):
        caller.note(say("With no model, only a verbatim sentence is supported. Add one with -m."))
    worst = min((sentence.support for sentence in sentences), key=_WORST_FIRST.index)
    return Check(support=worst, sentences=sentences, references=references, error=checked.error)


def _statements(caller: Caller, claim: str) -> list[str]:
    """The sentences of a pasted answer, without its markup and its list of references."""
    whole = _without_markup(claim)
    prose = _REFERENCES.sub("", whole)
    if prose != whole:
        caller.note(say("The text's own list of references was not checked."))
    spans = [s for s in split(prose) if any(map(str.isalnum, without_markers(s.text)))]
    if not spans:
        raise InputError(say("The claim holds no sentence. Give the text that is to be checked."))
    if len(spans) > _MOST_SENTENCES:
        raise InputError(
            say(
                "The text has {n:,} sentences and the limit is {most}. Check it in parts.",
                n=len(spans),
                most=_MOST_SENTENCES,
            )
        )
    return [span.with_label for span in [s for s in spans if not _names_a_topic(s)] or spans]


def _citing_their_passages(
    sentences: list[Sentence], references: list[Reference]
) -> tuple[list[Sentence], list[Reference]]:
    quoted = {number for sentence in sentences for number in _quoted_in(sentence)}
    listed = [r for r in references if len(references) <= _MOST_LISTED or r.number in quoted]
    numbers = {reference.number: n for n, reference in enumerate(listed, 1)}
    return (
        [renumbered(s.model_copy(update={"citations": _quoted_in(s)}), numbers) for s in sentences],
        [
            reference.model_copy(update={"number": numbers[reference.number]})
            for reference in listed
        ],
    )


def _quoted_in(sentence: Sentence) -> list[int]:
    numbers = [sentence.passage_in, *(passage.reference for passage in sentence.more_passages)]
    return list(dict.fromkeys(filter(None, numbers)))


def _without_markup(text: str) -> str:
    text = without_links(text)
    for pattern, replacement in _MARKUP:
        text = pattern.sub(replacement, text)
    return text


def _names_a_topic(span: Span) -> bool:
    """The heading "Side effects" claims nothing, but "Cures migraine" and "Children" do."""
    return span.is_heading and _TOPIC.fullmatch(span.text) is not None


class _TooMuch(InputError):
    """Unlike a file that cannot be read, this ends the reading of a folder."""


def _read_references(
    against: Sequence[str | Path], settings: Settings, note: Callable[[str], None]
) -> list[Reference]:
    """A str is text, and a Path a file or folder. `note` is told of files that were skipped."""
    documents = _Documents(settings, note)
    for place, item in enumerate(dict.fromkeys(against), 1):
        if isinstance(item, str):
            documents.add_text(say("text {n}", n=place), item)
        elif os.path.isdir(path := from_home(item)):  # noqa: PTH112 - no error at a long name
            documents.add_folder(path)
        else:
            documents.add_file(path, path.name)
    records = list(standing(documents.entries))
    for place, _ in superseded(records):
        records[place] = as_superseded(records[place])
    references = [
        Reference(**dict(record), number=number) for number, record in enumerate(records, 1)
    ]
    if not any(character.isalnum() for reference in references for character in reference.text):
        raise InputError(
            say("There is no text to check against. Give some, or in a terminal --against FILE.")
        )
    return references


class _Documents:
    def __init__(self, settings: Settings, note: Callable[[str], None]) -> None:
        self._settings, self._note = settings, note
        self._chars = 0
        self.entries: list[Document | Revision] = []

    def add_text(self, name: str, text: str) -> None:
        whole = text.encode(errors="replace").decode()
        self._add([Document(id=name, found_in=["library"], title="", text=whole)])

    def add_file(self, path: Path, name: str) -> None:
        self._add(read_entries(path, name, self._settings.encoding))

    def add_folder(self, folder: Path) -> None:
        """A file named outright must be readable. In a folder, one that is not is reported."""
        skipped = []
        files = find_files([folder], None, self._settings.home)
        for file in sorted(files, key=lambda file: file_order(file.name)):
            try:
                self.add_file(Path(file.path), file.name)
            except _TooMuch:
                raise
            except InputError as error:
                skipped.append(str(error))
        if skipped:
            self._note(say("Files skipped in {folder}: {n}.", folder=folder, n=len(skipped)))
        for reason in skipped[:_SKIPPED_FILES_NAMED]:
            self._note(reason)

    def _add(self, entries: Iterable[Entry]) -> None:
        """All of them or, if reading fails, none."""
        read: list[Document | Revision] = []
        chars = self._chars
        for entry in entries:
            if isinstance(entry, Gap):
                self._note(entry.message)
                continue
            read.append(entry)
            chars += len(record.text) if (record := document_of(entry)) else 0
            if chars > MOST_CHARS or len(self.entries) + len(read) > MOST_DOCUMENTS:
                raise _TooMuch(
                    say(
                        "There is too much to check against: the limit is {documents:,} documents "
                        "and {characters:,} characters. Name only the files that the text rests "
                        "on.",
                        documents=MOST_DOCUMENTS,
                        characters=MOST_CHARS,
                    )
                )
        pages = [each for each in read if isinstance(each, Document) and each.page]
        self.entries += [joined(pages)] if pages and len(pages) == len(read) else read
        self._chars = chars
