"""The state of the full-text stage: its files, the panel's votes and a person's decisions.

All of it is kept with the review, so it can be shown and decided with no model and no job.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from medmagi.batch import digest
from medmagi.core.language import say
from medmagi.errors import InputError
from medmagi.files.citations.record import pubmed_link
from medmagi.files.documents.papers import open_paper
from medmagi.files.tables.rows import letters_of
from medmagi.files.textfile import refusing_unreadable
from medmagi.message import WITH_VALUES
from medmagi.models.naming import split_spec
from medmagi.results import Ballot, Document, Frozen
from medmagi.review.decisions.choice import plain_word
from medmagi.review.full_text.folder import FETCHED, UPLOADED, PaperFile
from medmagi.review.full_text.judging import PaperVerdict, judged
from medmagi.review.full_text.results import FullText, SoughtReport
from medmagi.review.full_text.studies import (
    Trial,
    agreed_trials,
    named_trials,
    numbers_in,
    studies_of,
)
from medmagi.review.prisma import ReportFlow
from medmagi.review.screening.review import Review
from medmagi.review.screening.verdicts import Vote, criterion_of

NO_FILE = "/"
"""In place of a file's name: none of those that were matched is this record's paper."""
_STAGE = "full text"
_OWN_FOLDER = "full-text"
_LONGEST_NAME = 100


class PaperChoice(Frozen):
    """What a person said of a report. An empty part leaves that to medmagi."""

    format_version: int = 1
    decision: Literal["include", "exclude", "review"] | None = None
    reason: str = ""
    study: str = ""
    file: str = ""
    note: str = ""
    made: int = 0


class Inventory(Frozen):
    """The folder as it was last looked through, and who read from it."""

    format_version: int = 1
    folder: Path
    files: list[PaperFile]
    seats: list[str]


class Papers:
    def __init__(self, review: Review) -> None:
        """The records that are sought are those that the review includes at this moment."""
        self.review, saved = review, review.saved
        self.sought = list(review.included())
        cards = review.stored.cards
        self._keys = {index: [cards[index].key] for index in self.sought}
        for copy, link in review.duplicates.merged.items():
            self._keys.get(link.other, []).append(cards[copy].key)
        self._index_of = {key: index for index, keys in self._keys.items() for key in keys}
        self._kept = saved.votes(f"{_STAGE} files")
        self._votes = saved.votes(digest([_STAGE, review.criteria.key]))
        decided = saved.decisions(_STAGE)
        self._choices = {key: PaperChoice.model_validate_json(said) for key, _, said in decided}
        inventory = self._kept.get("inventory").get("")
        self.inventory = Inventory.model_validate_json(inventory) if inventory else None
        """None until the stage is begun."""
        self._place_files()

    @property
    def folder(self) -> Path:
        return self.inventory.folder if self.inventory else Path()

    def upload_folder(self) -> Path:
        """Within the folder of papers: the user's, if a command named one, or the review's own."""
        assert self.review.saved.folder
        own = self.review.saved.folder.resolve() / _OWN_FOLDER
        if not self.inventory or (own.is_dir() and not self.folder.is_dir()):
            return own / UPLOADED
        if not self.folder.is_dir():
            raise InputError(say("The folder of this review's papers is gone. Put it back."))
        return self.folder / UPLOADED

    @property
    def uploads(self) -> list[PaperFile]:
        files = self.inventory.files if self.inventory else ()
        return [file for file in files if file.name.startswith(f"{UPLOADED}/")]

    def remove_upload(self, name: str) -> None:
        """With its kept text. The votes on it stay stored, in case it is uploaded again."""
        gone = next((file for file in self.uploads if file.name == name), None)
        if not (gone and self.inventory and self.review.saved.folder):
            return
        for folder in (self.folder, self.review.saved.folder / _OWN_FOLDER):
            with refusing_unreadable(folder / name):
                (folder / name).unlink(missing_ok=True)
        files = [file for file in self.inventory.files if file != gone]
        self.take_stock(self.inventory.model_copy(update={"files": files}))
        if all(file.checksum != gone.checksum for file in files):
            self._kept.put(gone.checksum, {"": ""})

    def take_stock(self, inventory: Inventory) -> None:
        self._kept.put("inventory", {"": inventory.model_dump_json(context=WITH_VALUES)})
        self.inventory = inventory
        self._place_files()

    def text_of(self, file: PaperFile, encoding: str | None = None) -> Document:
        """As the panel reads it. The `spans` of a ballot's details are places in this text."""
        paper = self.kept_text(file.checksum) or open_paper(self.folder / file.name, encoding)
        self.keep_text(file, paper)
        return paper

    def kept_text(self, checksum: str) -> Document | None:
        saved = self._kept.get(checksum).get("")
        return Document.model_validate_json(saved) if saved else None

    def keep_text(self, file: PaperFile, paper: Document) -> None:
        if paper != self.kept_text(file.checksum):
            self._kept.put(file.checksum, {"": paper.model_dump_json()})

    def file(self, index: int) -> PaperFile | None:
        files = self._files.get(index, [])
        return files[0] if len(files) == 1 else None

    def is_missing(self, index: int) -> bool:
        return index not in self._files

    def choice(self, index: int) -> PaperChoice:
        said = (self._choices[key] for key in self._keys[index] if key in self._choices)
        return max(said, key=lambda choice: choice.made, default=PaperChoice())

    def choice_under(self, key: str) -> PaperChoice:
        index = self._index_of.get(key)
        return self._choices.get(key, PaperChoice()) if index is None else self.choice(index)

    def decide(self, edits: Mapping[str, Mapping[str, str | None]], *, save: bool = True) -> None:
        """By a record's key, the fields of its `PaperChoice` to change."""
        made = time.time_ns()
        for key, edit in edits.items():
            earlier = self.choice_under(key).model_dump()
            self._choices[key] = PaperChoice.model_validate({**earlier, **edit, "made": made})
        if save and edits:
            rows = [(key, made, self._choices[key].model_dump_json()) for key in edits]
            self.review.saved.save_decisions(rows, _STAGE)
        self._place_files()

    def votes(self, index: int, seats: Sequence[str] = ()) -> dict[str, Vote]:
        """Those of `seats`, or else of the seats that sat last, by their keys."""
        saved = self._votes.get(self._reading_of(index)) if self.file(index) else {}
        seats = seats or (self.inventory.seats if self.inventory else ())
        return {seat: Vote.model_validate_json(saved[seat]) for seat in seats if seat in saved}

    def keep_votes(self, index: int, votes: Mapping[str, Vote]) -> None:
        dumped = {seat: vote.model_dump_json(context=WITH_VALUES) for seat, vote in votes.items()}
        self._votes.put(self._reading_of(index), dumped)

    def ballots(self, index: int) -> list[Ballot]:
        return [vote.ballot for vote in self.votes(index).values()]

    def panel(self, index: int) -> PaperVerdict:
        """What would be decided with no person's decision."""
        if self.is_missing(index):
            return PaperVerdict("not retrieved")
        if not (self.inventory and (file := self.file(index))):
            return PaperVerdict("review", "several_files")
        if len(ballots := self.ballots(index)) < len(self.inventory.seats):
            return PaperVerdict("review", "not_reached")
        criteria, policy = self.review.criteria, self.review.request.policy
        return judged(
            ballots, criteria, policy, is_whole=file.is_whole, is_retracted=file.is_retracted
        )

    def reports(self) -> dict[int, SoughtReport]:
        studies = studies_of({index: self._trials(index) for index in self.sought})
        return {index: self._report(index, studies[index]) for index in self.sought}

    def summary(self) -> FullText | None:
        if not self.inventory:
            return None
        reports = list(self.reports().values())
        each = [[v for v in self.votes(index).values() if v.ballot.answer] for index in self.sought]
        votes = [vote for own in each for vote in own]
        return FullText(
            folder=str(self.folder),
            reports=reports,
            unused=self._unused,
            fetched=sum((report.file or "").startswith(f"{FETCHED}/PMC") for report in reports),
            models=list(dict.fromkeys(split_spec(vote.ballot.model)[1] for vote in votes)),
            dates=sorted({vote.date for vote in votes}),
            in_parts=sum(any(v.ballot.details.get("in_parts") for v in own) for own in each),
            regrouped=sum(bool(self.choice(index).study) for index in self.sought),
        )

    def _reading_of(self, index: int) -> str:
        """A seat is shown the record's title, and reads more of a file once OCR is installed."""
        title, [file] = letters_of(self.review.stored.title_of(index)), self._files[index]
        return digest([file.checksum, title, file.is_whole])

    def _place_files(self) -> None:
        """A file that a person named is that record's, whatever it prints."""
        files = {file.name: file for file in (self.inventory.files if self.inventory else ())}
        named = {index: files.get(self.choice(index).file) for index in self.sought}
        chosen = {index: [file] for index, file in named.items() if file and file.checksum}
        taken = {file.checksum for [file] in chosen.values()}
        found: dict[int, dict[str, PaperFile]] = defaultdict(dict)
        for file in files.values():
            if file.record in self._index_of and file.checksum not in taken:
                found[self._index_of[file.record]].setdefault(file.checksum, file)
        self._files = {
            index: [file for file in own.values() if file.is_declared][:1] or [*own.values()]
            for index, own in found.items()
            if self.choice(index).file != NO_FILE
        } | chosen
        used = {own[0].checksum for own in self._files.values() if len(own) == 1}
        unused = (file for file in files.values() if file.checksum not in used)
        self._unused = {file.name: file.problem or self._why_unused(file) for file in unused}

    def _why_unused(self, file: PaperFile) -> str:
        if (index := self._index_of.get(file.record or "")) is None:
            return say("It has the DOI, PMID or title of no included record.")
        if self.is_missing(index):
            return say("A person said that it is not #{n}.", n=index + 1)
        if other := self.file(index):
            return say("#{n} is read from {other}.", n=index + 1, other=other.name)
        return say("It is one of several files for #{n}.", n=index + 1)

    def _trials(self, index: int) -> list[Trial]:
        """A report with no number is a study of its own, under a name that lasts."""
        record = self.review.stored.record(index)
        said = [ballot.details["trials"] for ballot in self.ballots(index) if ballot.answer]
        registered = numbers_in(record.registration)
        key = self.review.stored.cards[index].key
        own = f"{record.authors.replace(',', ' ').partition(' ')[0]} {record.year}"
        name = f"{own.replace(';', '').replace('；', '')[:_LONGEST_NAME]} [{digest([key])[:6]}]"
        trials = agreed_trials(said) or [registered]
        # A person may have joined another report to this name before its number was read.
        trials = trials if trials[1:] else [[*trials[0], name.strip()]]
        return named_trials(self.choice(index).study) or trials

    def _report(self, index: int, studies: list[str]) -> SoughtReport:
        record, file = self.review.stored.record(index), self.file(index)
        panel, choice, criteria = self.panel(index), self.choice(index), self.review.criteria
        decision, against = choice.decision or panel.decision, panel.against
        named = criterion_of(against) if against else ""
        ground = criteria.grounds.get(named, named)
        typed = {plain_word(own): reason for own, reason in criteria.grounds.items()}
        reason = typed.get(plain_word(choice.reason), choice.reason) or ground
        reason = reason if decision in ("exclude", "review") else ""
        against = against if reason == ground else None
        answers = [ballot.answer for ballot in self.ballots(index)]
        return SoughtReport(
            record=index + 1,
            title=self.review.stored.title_of(index),
            link=f"https://doi.org/{record.doi}" if record.doi else pubmed_link(record.pmid),
            file=file.name if file else None,
            decision=decision,
            panel_decision=panel.decision,
            by_person=bool(choice.decision),
            votes=sum(answer is not None for answer in answers),
            failed_votes=answers.count(None),
            doubt=("person" if choice.decision else panel.doubt) if decision == "review" else None,
            reason=reason,
            passage=(against and against.quote) or "",
            page=against.details["page"] if against else None,
            studies=studies,
        )


def flow_of(result: FullText) -> ReportFlow:
    each = Counter(report.decision for report in result.reports)
    excluded = [report for report in result.reports if report.decision == "exclude"]
    included = [report for report in result.reports if report.decision == "include"]
    spelt = {plain_word(report.reason): report.reason for report in reversed(excluded)}
    reasons = Counter(spelt[plain_word(report.reason)] for report in excluded)
    waiting = (report for report in result.reports if report.doubt and not report.by_person)
    not_read = sum(report.doubt == "not_reached" or not report.votes for report in waiting)
    return ReportFlow(
        not_retrieved=each["not retrieved"],
        not_read=not_read,
        reasons=dict(reasons.most_common()),
        excluded_by_person=sum(report.by_person for report in excluded),
        awaiting=each["review"] - not_read,
        included=len(included),
        studies=len({study for report in included for study in report.studies}),
    )
