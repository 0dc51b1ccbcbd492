"""What the full-text stage adds to the result of a screening."""

from pathlib import Path

from medmagi.batch.runner import Progress
from medmagi.message import Remark
from medmagi.results import Frozen
from medmagi.review.full_text.judging import Eligibility, PaperDoubt


class SoughtReport(Frozen):
    """A record that passed on title and abstract, and what became of its paper."""

    record: int
    title: str
    link: str
    file: str | None
    """Within the folder of papers."""
    decision: Eligibility
    panel_decision: Eligibility
    by_person: bool
    votes: int
    """A call that failed gave none."""
    failed_votes: int
    doubt: PaperDoubt | None
    reason: str
    """Why it is excluded. For one in review, why a seat would exclude it."""
    passage: str
    """The paper's own words for the panel's reason."""
    page: int | None
    studies: list[str]
    """The same for all reports of one trial."""


class FullText(Frozen):
    folder: str
    reports: list[SoughtReport]
    unused: dict[str, Remark]
    """The files that are not read, each with the cause."""
    fetched: int
    """The reports that came from PubMed Central."""
    models: list[str]
    """Those that gave a vote."""
    dates: list[str]
    regrouped: int
    """The reports whose study a person named."""
    in_parts: int = 0
    """The reports that a seat read in parts, and voted on from its notes."""
    sheet: str | None = None
    progress: Progress | None = None

    @property
    def voted(self) -> int:
        return sum(bool(report.votes) for report in self.reports)

    @property
    def included_papers(self) -> list[Path]:
        """As `medmagi.extract` takes them."""
        included = (report.file for report in self.reports if report.decision == "include")
        return [Path(self.folder, file) for file in included if file]

    @property
    def failed(self) -> bool:
        progress = self.progress
        return bool(progress and (progress.stopped or (progress.total and not self.voted)))
