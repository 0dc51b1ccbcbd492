"""Runs `extract` from papers to a table, as a batch that can be priced first and resumed."""

import asyncio
import math
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterator, Mapping
from pathlib import Path

from medmagi.answer.whole import MOST_TOKENS
from medmagi.batch import Batch, Estimate, Progress, estimate, panel_plan
from medmagi.batch.estimate import sum_of
from medmagi.core.language import say, speaking
from medmagi.errors import InputError
from medmagi.files.citations.writing import check_destination
from medmagi.files.documents.papers import open_paper, paper_files
from medmagi.files.output import Writer, checksum_of
from medmagi.files.tables.rows import whole_characters
from medmagi.files.textfile import refusing_unreadable
from medmagi.job import Job
from medmagi.models import estimate_tokens
from medmagi.panel import Rules
from medmagi.panel.seating import seat_panel
from medmagi.results import Ballot
from medmagi.review.extraction.edits import edits_in
from medmagi.review.extraction.entries import Paper, Question
from medmagi.review.extraction.forms import REPLY_TOKENS
from medmagi.review.extraction.reading import QUESTIONS_A_CALL, read_paper
from medmagi.review.extraction.request import ExtractRequest
from medmagi.review.extraction.sheet import Cells, write_table
from medmagi.review.extraction.summary import Extraction, summary_of
from medmagi.review.extraction.table import Asked, ExtractionTable, Readings, paper_key
from medmagi.review.full_text.sheet import included_papers
from medmagi.review.screening import counting
from medmagi.review.screening.finding import opened
from medmagi.review.screening.results import Screening
from medmagi.review.screening.review import Review
from medmagi.review.synthesis import Synthesis
from medmagi.store.items import Items, ScratchStore

_INSTRUCTION_TOKENS = 700


class ExtractJob:
    """Making one opens the papers and calls no model. Then `await run()` once, and `close()`.

    An extraction is found again by its output, unless it is part of a review: the one that the
    request names, or a `review` that is open already. That gives the papers and holds the results.
    """

    def __init__(self, job: Job, request: ExtractRequest, review: Review | None = None) -> None:
        self._own_review = opened(job, request.review) if request.review and not review else None
        review, settings = review or self._own_review, job.settings
        self.language = (review.request if review else request).language(settings)
        with speaking(self.language):
            self._stage = stage = Synthesis(review) if review else None
            request = request.going_on_with(stage.table.asked.questions) if stage else request
        self._job, self._request, self._questions = job, request, request.questions
        self.unopened: list[str] = []
        # Texts wait here until there is a run to hold them.
        self._scratch = ScratchStore()
        self._opened = Items(self._scratch, "")
        name = ["extract", request.out and request.out.resolve()]
        with speaking(self.language):
            if request.out:
                check_destination(request.out, request.papers, (".xlsx", ".csv", ".tsv"))
            # A model reads once, however many seats it has.
            self._members = list({each.model: each for each in seat_panel(job.caller)}.values())
            # Readings are kept by paper, question and model, so more of any may be added.
            plan = {"prompts": panel_plan(job.caller, [], Rules())["prompts"]}
            store = job.store if settings.save else None
            earlier = store and not settings.cache and ExtractionTable.named(store, name)
            self._batch = Batch(
                job,
                Readings,
                name=name,
                plan=plan,
                restart=request.restart,
                total=len(earlier.asked.papers) if earlier else None,
                files=request.batch,
                within=stage.items if stage else None,
            )
            if stage:
                self.table, self._papers = stage.table, stage.table.asked.papers
                job.run_id = self.table.run_id
            else:
                self.table = ExtractionTable(self._batch.items, store, job.run_id, name)
                self._papers = self._open()
            if not self._papers:
                raise InputError(say("This review includes no paper yet. Screen the full texts."))
            if request.out:  # a slip of the pen is better found before the calls than after
                edits_in(request.out, self.table, settings.encoding)

    def close(self) -> None:
        self._scratch.close()
        if self._own_review:
            self._own_review.stored.close()

    def estimate(self) -> Estimate:
        """A call for each part of a paper, and each few questions."""
        wanted = [(paper, self._unread(paper)) for paper in self._papers]
        caller, each = self._job.caller, []
        for member in self._members:
            calls = prompt = reply = 0
            for paper, asked in wanted:
                questions = asked.get(member.model, [])
                rounds = math.ceil(len(questions) / QUESTIONS_A_CALL)
                parts = math.ceil(paper.tokens / MOST_TOKENS)
                calls += rounds * parts
                prompt += rounds * (paper.tokens + parts * _INSTRUCTION_TOKENS)
                reply += parts * sum(REPLY_TOKENS[question.kind] for question in questions)
            prompt, reply = prompt // max(calls, 1), reply // max(calls, 1)
            own = estimate(
                caller, [member], Rules(), items=calls, prompt_tokens=prompt, reply_tokens=reply
            )
            each.append(own)
        left = sum(bool(asked) for _, asked in wanted)
        return sum_of(each, items=left, already_done=len(wanted) - left)

    async def run(self) -> Extraction:
        async def work() -> Extraction:
            return await asyncio.to_thread(self._finish, await self.read())

        if self._stage:
            return await self._run_in(self._stage.review, work)
        return await self._job.run("extract", self._request.title, work)

    async def read(self) -> Progress:
        """What a model has not read yet. Call it inside `job.run`."""
        await asyncio.to_thread(self._enter)
        return await self._batch.process(
            ((paper.key, paper) for paper in self._papers),
            self._read,
            ballots=self._failures,
            total=len(self._papers),
            label=say("Extracting"),
        )

    async def _run_in(
        self, review: Review, work: Callable[[], Awaitable[Extraction]]
    ) -> Extraction:
        """The run is the review's, so the result that is saved is the whole review's too."""
        results: list[Extraction] = []

        async def whole() -> Screening:
            review.saved.save_result(None)
            results.append(await work())
            return await asyncio.to_thread(counting.summary_of, review)

        run = await self._job.run("screen", review.criteria.include, whole)
        shared = ("run_id", "language", "notes", "usage", "methods")
        return results[0].model_copy(update={name: getattr(run, name) for name in shared})

    def _open(self) -> list[Paper]:
        out, studies = self._request.out, dict[Path, str]()
        given: list[Path] = []
        for path in self._request.papers:
            included = included_papers(path)
            given += [path] if included is None else included
            studies = {**(included or {}), **studies}
        files = [f for f in paper_files(given) if not (out and _is_of(f, out))]
        known = {paper.checksum: paper for paper in self.table.asked.papers}
        papers: dict[str, Paper] = {}
        for path, study in zip(files, _study_names(files), strict=True):
            try:
                paper = self._paper_in(path, studies.get(path, study), known)
            except InputError as error:
                if path in self._request.papers and not path.exists():
                    raise
                self.unopened.append(str(error))
                continue
            if (first := papers.setdefault(paper.key, paper)) is not paper:
                copy = "{path} has the same text as {first}, and gets no rows of its own."
                self._job.note(say(copy, path=path, first=first.file))
        for doi, n in Counter(paper.doi.lower() for paper in papers.values() if paper.doi).items():
            if n > 1:
                same = "{n} of the files have the DOI {doi}. Confirm only one, or it counts twice."
                self._job.note(say(same, n=n, doi=doi))
        if not papers:
            none = say("There is no paper to read. Name some files, or their folder.")
            raise InputError(next(iter(self.unopened), none))
        return list(papers.values())

    def _paper_in(self, path: Path, study: str, known: Mapping[str, Paper]) -> Paper:
        with refusing_unreadable(path):
            checksum = checksum_of(path) if path.is_file() else ""
        if earlier := known.get(checksum):
            key, tokens, doi = earlier.key, earlier.tokens, earlier.doi
        else:
            document = open_paper(path, self._job.settings.encoding)
            key, tokens = paper_key(document), estimate_tokens(document.text)
            self._opened.put(key, document.model_dump_json())
            doi = document.doi
        study, file = whole_characters(study), whole_characters(str(path.absolute()))
        return Paper(key=key, study=study, file=file, checksum=checksum, tokens=tokens, doi=doi)

    def _enter(self) -> None:
        """Store what is asked, and take back "done" from any paper that this changes."""
        items, papers = self._batch.items, {paper.key: paper for paper in self._papers}
        for key in papers:
            if text := self._opened.get(key):
                self.table.add_text(key, text)
        for key, saved in items.all(only_done=True):
            if key not in papers or self._unread(papers[key]):
                items.put(key, saved, done=False)
        models = [member.model for member in self._members]
        if self._stage:
            self._stage.ask(self._questions, models)
        else:
            self.table.ask(Asked(papers=self._papers, questions=self._questions, models=models))

    def _unread(self, paper: Paper) -> dict[str, list[Question]]:
        """By model. A failed reading is asked for again."""
        read = self.table.readings(paper.key).of
        asked: dict[str, list[Question]] = defaultdict(list)
        for question in self._questions:
            had = {model for model, each in read.get(question.key, {}).items() if not each.failure}
            for model in (each.model for each in self._members if each.model not in had):
                asked[model].append(question)
        return asked

    async def _read(self, job: Job, paper: Paper) -> Readings:
        readings, document = self.table.readings(paper.key).of, self.table.document(paper.key)
        assert document
        for question, reading in await read_paper(job.caller, document, self._unread(paper)):
            readings.setdefault(question.key, {})[reading.model] = reading
        return Readings(of=readings)

    def _failures(self, readings: Readings) -> Iterator[Ballot]:
        for question in self._questions:
            for member in self._members:
                if (each := readings.of[question.key][member.model]).failure:
                    error = each.doubts[0]
                    yield Ballot(seat="", model=each.model, failure=each.failure, error=error)

    def _finish(self, progress: Progress) -> Extraction:
        if self._stage:  # a person may have confirmed entries on the web meanwhile
            self._stage = Synthesis(self._stage.review)
            self.table, self.unopened = self._stage.table, self._stage.gaps
        job, out, table = self._job, self._request.out, self.table
        if out:
            own_rows = self._take_edits(out)
            writer = Writer(job.settings.home, "extract", job.note, job.settings.encoding)
            write_table(out, table, writer, own_rows)
        kept, error = 0, ""
        for entry in table.entries():
            kept += not table.is_asked(entry)
            error = error or next((each.doubts[0] for each in entry.readings if each.failure), "")
        if kept:
            job.note(say("Entries not asked for this time, kept as you left them: {n:,}.", n=kept))
        if error and error not in (progress.stopped or ""):
            job.note(say("The first reading that failed: {error}", error=error))
        update = {"out": out and str(out), "unopened": self.unopened}
        return summary_of(table, progress).model_copy(update=update)

    def _take_edits(self, out: Path) -> list[Cells]:
        """Only at the end, as a person may save while the models read. Returns their own rows."""
        job = self._job
        edits = edits_in(out, self.table, job.settings.encoding)
        if self._stage:
            self._stage.take(edits)
        else:
            edits.apply(self.table)
        if edits.cells:
            job.note(say("Entries taken from {path}: {n:,}.", path=out, n=len(edits.cells)))
        if edits.outdated:
            later = "Edits in {path} that gave way to later ones made elsewhere: {n:,}."
            job.note(say(later, path=out, n=edits.outdated))
        return self._stage.own_rows if self._stage else edits.own_rows


def _is_of(path: Path, out: Path) -> bool:
    """Whether it is the output or a copy of that, which may lie among the papers."""
    is_named_so = path.name == out.name or path.name.startswith(f"{out.stem}-earlier-")
    return is_named_so and path.parent.resolve() == out.parent.resolve()


def _study_names(files: list[Path]) -> list[str]:
    """As much of each file's path as tells it from the others."""
    stems, names = Counter(f.stem for f in files), Counter(f.name for f in files)
    return [
        f.stem if stems[f.stem] == 1 else f.name if names[f.name] == 1 else str(f) for f in files
    ]
