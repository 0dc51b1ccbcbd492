"""What jobs return. Python, --json, the HTTP API, MCP and the store all carry these models."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
)

from medmagi.errors import Failure
from medmagi.message import Remark

Language = Literal["en", "ja"]
Status = Literal["ok", "empty", "error"]
Support = Literal["supported", "unsupported", "contradicted", "unchecked"]
Basis = Literal["quoted", "panel", "own model"]
Kind = Literal["finding", "limit", "applied"]
Bearing = Literal["direct", "indirect", "no"]
EffectKind = Literal["ratio", "difference", "other"]
Level = Literal["high", "moderate", "low", "very low"]
Extent = Literal["abstract", "parts", "whole"]
Shows = Literal["difference", "no difference", "uncertain", "not reported", "not studied"]
Ending = Literal["done", "failed", "cancelled", "capped", "not reached"]
VoteOutcome = Literal["unanimous", "majority", "cascade", "tie", "fallback", "no_quorum", "stopped"]
Design = Literal[
    "guideline",
    "meta-analysis",
    "systematic review",
    "randomised trial",
    "clinical trial",
    "observational",
    "case report",
    "review",
    "animal study",
    "preprint",
    "trial registration",
    "web page",
]


COMBINED = "combined"
"""The source name of the one answer over all sources."""


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Usage(Frozen):
    calls: int = 0
    """Requests sent to models, retries included."""
    cached_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    """US dollars; null when a model's price is unknown."""
    seconds: float = 0.0
    hosts: list[str] = []
    """Every host that was sent the question or words from it."""


class Step(Frozen):
    """How one step of a job ended."""

    name: str
    source: str = ""
    """For a step that is taken once for each source."""
    ended: Ending


class Result(Frozen):
    format_version: int = 1
    run_id: str | None = None
    """Null when the run was not saved."""
    language: Language = "en"
    notes: list[Remark] = []
    usage: Usage = Usage()
    ended: Ending | None = None
    """How the job as a whole ended. Null for a result that was saved without this record."""
    steps: list[Step] = []

    html_of: ClassVar[Callable[["Result"], str | None]] = lambda _: None
    """How a notebook shows it. api/calling.py supplies this."""

    @property
    def failed(self) -> bool:
        """True when no result could be had: the command line then exits with 1."""
        return False

    def was_stopped(self, step: str, source: str | None = None) -> bool:
        """Whether the user or a cap ended that step or kept it from starting."""
        return self.ended in ("cancelled", "capped") and any(
            each.name == step and source in (None, each.source)
            for each in self.steps
            if each.ended not in ("done", "failed")
        )

    def _repr_html_(self) -> str | None:
        return Result.html_of(self)


class Document(Frozen):
    id: str
    found_in: list[str]
    title: str
    text: str
    url: str | None = None
    doi: str | None = None
    pmid: str | None = None
    pmcid: str | None = None
    year: int | None = None
    authors: list[str] = []
    venue: str | None = None
    """The journal, or the book that holds a chapter."""
    design: Design | None = None
    page: int | None = None
    """Where the text is from one page only."""
    page_starts: dict[int, int] = {}
    """Where it is from several: by its number, the place in `text` where each page begins."""
    read: Extent | None = None
    """How much of the work `text` holds, and so how much a model can have read."""
    retracted: bool | None = None
    """Null when the source cannot tell."""
    notices: list[str] = []
    date: str | None = None
    """Of this edition, as YYYY-MM-DD or YYYY-MM, where more than the year is known."""
    registrations: list[str] = []
    """The registry numbers of the trials that it reports, such as NCT01234567."""
    doubt: str | None = None
    """Why its text may not be what the page prints. No dose is supported from such a text."""
    page_doubts: dict[int, str] = {}
    """With `page_starts`, the pages that are in doubt. `doubt` then holds of those alone."""

    @property
    def usable(self) -> bool:
        """Whether a claim may rest on it."""
        return bool(self.text) and not self.retracted and "retraction notice" not in self.notices

    def page_at(self, place: int) -> int | None:
        """The page that holds this place in `text`."""
        begun = [(start, number) for number, start in self.page_starts.items() if start <= place]
        return max(begun)[1] if begun else self.page

    def doubt_at(self, start: int | None, end: int | None) -> str | None:
        """The doubt on this stretch of `text`."""
        if not self.page_doubts or start is None or end is None:
            return self.doubt
        places = [start, *(at for at in self.page_starts.values() if start < at < end)]
        return next(
            filter(None, (self.page_doubts.get(self.page_at(p) or 0) for p in places)), None
        )


class Reference(Document):
    number: int


class Related(Document):
    """A hit that the answer does not rest on."""

    passage: str | None = None
    """Its passage that is closest to the question, by wording. Null if a model read it."""
    heading: str | None = None
    """What that passage stands under."""


class SourceReport(Frozen):
    source: str
    status: Status
    error: Remark | None = None
    query: str = ""
    """The query that really ran: of several, the narrowest that had hits."""
    queries: list[str] = []
    """Every query that ran."""
    translation: str | None = None
    """How the source says it read that query."""
    count: int | None = None
    """How many hits the source has in all."""
    saved: int | None = None
    """How many of its records were written to a file."""
    searched_at: str | None = None
    not_found: list[str] = []
    """The drugs of the question that it has no label for."""
    notes: list[Remark] = []


class Search(Result):
    query: str
    documents: list[Document]
    related: list[Document] = []
    """Hits for a query that lost a key term. They answer nothing."""
    sources: list[SourceReport]
    out: str | None = None
    """The file that holds the records. `documents` then has only the first few."""

    @property
    def failed(self) -> bool:
        failed = [source.status == "error" for source in self.sources]
        return any(failed) if self.out else all(failed)


class Ballot(Frozen):
    seat: str
    model: str
    answer: str | None = None
    reason: str = ""
    citations: list[int] = []
    quote: str | None = None
    """A passage that code found in the cited reference."""
    note: Remark | None = None
    error: Remark | None = None
    failure: Failure | None = None
    reply: str = ""
    """The model's own text, so that it can be read again without a call."""
    details: dict[str, Any] = {}
    """What a particular job asks of a seat besides its vote."""
    doubts: list[Remark] = []
    """Doses in its reason that the sources do not give."""


class Dissent(Frozen):
    seat: str
    answer: str
    reason: str
    citations: list[int] = []
    doubts: list[Remark] = []
    """Doses in its reason that the sources do not give."""


class Change(Frozen):
    seat: str
    round: int
    before: str
    after: str


class Reliability(Frozen):
    """How often this level of agreement was right on an exam."""

    suite: str
    agreeing: int
    asked: int
    right: int
    total: int
    panel: str | None = None
    """The fingerprint of the panel that was measured. It is shown beside no other."""


class Decision(Result):
    question: str = ""
    choices: dict[str, str] = {}
    select: int | None = None
    """How many choices each seat was to pick."""
    criteria: dict[str, str] = {}
    """Of a vote: when a seat was to vote "yes", and when "no"."""
    answer: str | None
    outcome: VoteOutcome
    counts: dict[str, int]
    """Seats per answer in the round that decided."""
    weighted_counts: dict[str, float] | None = None
    weights: dict[str, float] = {}
    """By seat. Empty when all seats count alike."""
    personas: dict[str, str] = {}
    """By seat, of those that had one."""
    rounds: list[list[Ballot]]
    minority: list[Dissent] = []
    changes: list[Change] = []
    not_asked: list[str] = []
    distinct_models: int = 0
    reliability: Reliability | None = None
    references: list[Reference] = []
    sources: list[SourceReport] = []

    @property
    def failed(self) -> bool:
        return self.answer is None

    def to_pandas(self) -> Any:
        """A row for each round and seat."""
        import pandas

        changes = {(change.round, change.seat) for change in self.changes}
        return pandas.DataFrame(
            {
                "round": number,
                **ballot.model_dump(exclude={"note", "reply", "details", "doubts"}),
                "changed": (number, ballot.seat) in changes,
                "panel_answer": self.answer,
                "outcome": self.outcome,
            }
            for number, ballots in enumerate(self.rounds, 1)
            for ballot in ballots
        )


class Passage(Frozen):
    """Whole sentences of a reference: its text from `start` to `end`."""

    text: str
    reference: int
    start: int
    end: int


class Sentence(Frozen):
    text: str
    citations: list[int] = []
    support: Support = "unchecked"
    basis: Basis | None = None
    """What the mark rests on: the source's very words, seats other than the writer, or the
    writer's own model. Null when no model judged it and it is no quotation.

    With no model, `ask` gives passages that are quoted and unchecked."""
    kind: Kind = "finding"
    """A limit says what the evidence lacks; an applied sentence speaks of the asker's case."""
    doubts: list[Remark] = []
    """What the rules noticed, kept even where every seat overruled it."""
    reason: Remark | None = None
    passage: str | None = None
    passage_in: int | None = None
    """The number of the reference whose text holds the passage, from `start` to `end`."""
    start: int | None = None
    end: int | None = None
    heading: str | None = None
    """What the passage stands under in its source, such as "Dosage › Children"."""
    more_passages: list[Passage] = []
    """Where the sentence rests on more than that one passage."""
    certified_by: list[str] = []
    """The seats that found it supported. Empty unless the basis is the panel."""
    minority: list[Dissent] = []
    revised_from: str | None = None
    """The writer's first try, which failed the check."""

    @property
    def failed(self) -> bool:
        return self.support in ("unsupported", "contradicted")

    @property
    def is_judged(self) -> bool:
        return self.basis in ("panel", "own model")


class Section(SourceReport):
    sentences: list[Sentence] = []
    writer: str | None = None
    """Null when no model wrote it: the sentences are the closest passages."""
    conclusion: str | None = None
    """The writer's own yes, no or maybe to a closed question."""
    disagrees: bool = False
    """True when that conclusion is not the panel's verdict."""


class Plan(Frozen):
    """How a model read the question."""

    standalone: str
    closed: bool | None = None
    """Whether yes or no would answer it."""
    concepts: list[list[str]] = []
    """Each with its synonyms, the most essential first."""
    drugs: list[str] = []
    """The drugs that the question is about."""
    points: list[str] = []
    """What the answer must cover: benefits, harms, and any other facts that were asked for."""
    searches: list[list[list[str]]] = []
    """The concepts of each further search, for a part that the first would miss."""
    assumed: list[str] = []
    """What it took for granted where the question is silent."""
    since: int | None = None
    """The first year that the question asks about."""
    form: str = ""
    """How the asker wants it worded, such as "a handout for a patient"."""
    reuses: bool = False
    """True for a follow-up that asks only for the earlier answer in another form."""


class Effect(Frozen):
    """Every figure is one that the finding's quotation prints."""

    outcome: str
    measure: str
    kind: EffectKind = "other"
    """As the reader named it. Only ratios and differences are drawn."""
    estimate: float
    low: float | None = None
    high: float | None = None


class Arm(Frozen):
    """One group's result. Every figure is one that the source prints."""

    name: str
    people: int | None = None
    events: int | None = None
    rate: float | None = None
    """Events in every `per` of its result."""
    mean: float | None = None


class StudyResult(Frozen):
    """What one reference reports of one outcome, as a model read it."""

    reference: int
    outcome: str
    passages: list[Passage]
    time: str | None = None
    arms: list[Arm] = []
    """The treated group, then the one that it is compared with."""
    per: str | None = None
    """What the arms' rates are out of, such as "100" or "1000 person-years"."""
    effect: Effect | None = None
    is_significant: bool | None = None
    """By the source's own test. Null if it gives none."""


class Study(Frozen):
    """A model's notes on one reference. They describe evidence, and are none themselves."""

    reference: int
    bears: Bearing
    design: str | None = None
    participants: str | None = None
    finding: Sentence | None = None
    effect: Effect | None = None
    """That of its first result with one."""
    limits: str | None = None
    results: list[StudyResult] = []
    passages: list[Passage] = []
    """All that the reader quoted."""
    unreported: list[str] = []
    """The plan's points that the reader looked for, and did not find in what it read."""


class Certainty(Frozen):
    """A model's judgement in GRADE's words. It is no GRADE assessment."""

    level: Level
    reasons: list[Remark]


class Absolute(Frozen):
    """An effect in people per 1,000, which code works out from one study's figures."""

    reference: int
    baseline: float
    """How many of 1,000 have the outcome without the treatment."""
    baseline_from: int
    """The reference whose control group gave the baseline."""
    difference: float
    """How many more have it with the treatment. Below 0 is fewer."""
    low: float | None = None
    high: float | None = None
    nnt: int | None = None
    """People treated for one more, or one fewer, to have it. Null if the difference is 0."""
    nnt_low: int | None = None
    nnt_high: int | None = None
    """Both ends are null where the interval is unknown, or takes in no difference."""
    time: str | None = None
    """Null if the source gives no time span."""


class Outcome(Frozen):
    """A row of the summary of findings: a benefit, a harm, or another fact that was asked for."""

    name: str
    comparison: str | None = None
    """What is set against what, where the question has several options."""
    is_main: bool = False
    """Whether the bottom line rests on it."""
    finding: Sentence
    shows: Shows | None = None
    """Null for a fact that one document states, such as its funding or an interaction."""
    references: list[int] = []
    people: int | None = None
    """In the arms of its effects. Null unless all give theirs and none reviews other studies."""
    certainty: Certainty | None = None
    effects: list[StudyResult] = []
    """The weightiest first. They are never pooled."""
    absolute: Absolute | None = None


class Answer(Result):
    question: str
    read_as: str | None = None
    """The question as it was searched and answered: standing alone, without identifiers."""
    is_follow_up: bool = False
    summary: list[Sentence] = []
    """The one answer over all sources. Its first sentence is the bottom line.

    Empty when no model wrote one, and when its bottom line is withheld."""
    withheld: list[Sentence] = []
    """What a model wrote that failed the check, each with its reason. No part of the answer."""
    certainty: Certainty | None = None
    """Of the bottom line: the lowest among the outcomes that it rests on."""
    outcomes: list[Outcome] = []
    writer: str | None = None
    """The model that wrote the summary. Null when there is none."""
    conclusion: str | None = None
    """The summary's writer's own yes, no or maybe to a closed question."""
    disagrees: bool = False
    """True when the summary's conclusion is not the panel's verdict."""
    decision: Decision | None = None
    studies: list[Study] = []
    plan: Plan | None = None
    sections: list[Section]
    references: list[Reference]
    related: list[Related] = []
    """Hits that nothing quotes or cites, best first."""
    unread: list[Document] = []
    """Hits that the reader failed on. Nothing rests on them."""

    @property
    def searched_as(self) -> str | None:
        """`read_as`, unless the earlier answer's evidence was used again with no search."""
        return None if self.plan and self.plan.reuses else self.read_as

    @property
    def failed(self) -> bool:
        if self.withheld and not self.summary:
            return True
        if self.decision:
            return self.decision.failed
        all_failed = all(section.status == "error" for section in self.answering_sections)
        return not self.summary and (all_failed or bool(self.unread))

    @property
    def answering_sections(self) -> list[Section]:
        """The combined section where there is one, and otherwise one for each source."""
        return [s for s in self.sections if s.source == COMBINED] or self.sections


class Check(Result):
    support: Support
    """The worst sentence decides."""
    sentences: list[Sentence]
    references: list[Reference] = []
    """What it was checked against. Of more than 20 documents, only those that are quoted."""
    error: Remark | None = None
    """Why the seats gave no judgement, when they were asked for one."""

    @property
    def failed(self) -> bool:
        return self.error is not None
