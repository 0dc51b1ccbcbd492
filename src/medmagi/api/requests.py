"""The input of each job, declared once for Python, the command line, HTTP and MCP."""

from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from medmagi.answer import jobs
from medmagi.checking.job import check
from medmagi.job import Job
from medmagi.panel.debate import debate
from medmagi.results import Answer, Check, Decision, Frozen, Result, Search


class JobRequest(Frozen):
    kind: ClassVar[str]
    returns: ClassVar[type[Result]]
    title_field: ClassVar[str]

    @classmethod
    def help(cls, field: str) -> str | None:
        return cls.model_fields[field].description

    @property
    def title(self) -> str:
        return str(getattr(self, self.title_field))

    @abstractmethod
    async def run(self, job: Job, *args: Any, **kwargs: Any) -> Result:
        """Further arguments are what the caller has looked up, such as an earlier answer."""


class SearchRequest(JobRequest):
    """Search the medical literature, the web or the user's own documents."""

    kind = "search"
    returns = Search
    title_field = "query"

    query: str = Field(description="Words, a question, or a query with AND and [tags].")

    async def run(self, job: Job, out: Path | None = None, every_hit: bool = False) -> Search:
        if not (out or every_hit):
            return await jobs.search(job, self.query)
        # Loading the writers of exports would slow the start of every other job.
        from medmagi.answer.search_to_file import search_to_file

        return await search_to_file(job, self.query, out, every_hit=every_hit)


class AskRequest(JobRequest):
    """Answer a medical question from evidence, with every sentence cited and checked."""

    kind = "ask"
    returns = Answer
    title_field = "question"

    question: str = Field(description="In English or Japanese.")

    async def run(self, job: Job, earlier: Answer | None = None) -> Answer:
        return await jobs.ask(job, self.question, earlier)


class CheckRequest(JobRequest):
    """Check a text, sentence by sentence, against source texts that you supply."""

    kind = "check"
    returns = Check
    title_field = "claim"

    claim: str = Field(description="One sentence or several.")
    against: list[str | Path]
    written_by: str | None = Field(
        None, description="The model that wrote the text, which then cannot certify it alone."
    )
    question: str | None = Field(
        None, description="The question that the text answers. Its figures may be used."
    )

    async def run(self, job: Job) -> Check:
        return await check(job, self.claim, self.against, self.written_by, self.question)


class VoteRequest(JobRequest):
    """Put a Yes/No motion to a panel. The seats get evidence only from sources that you name."""

    kind = "vote"
    returns = Decision
    title_field = "topic"

    topic: str = Field(description="The motion.")
    yes: str = Field("", description="When to vote Yes.")
    no: str = Field("", description="When to vote No.")

    async def run(self, job: Job, with_evidence: bool = False) -> Decision:
        return await jobs.vote(job, self.topic, self.yes, self.no, with_evidence=with_evidence)


class DebateRequest(JobRequest):
    """Have two or more models answer alone, then debate until they agree."""

    kind = "debate"
    returns = Decision
    title_field = "question"

    question: str = Field(description="With no choices, the answer is yes, no, maybe or a number.")
    choices: list[str] = Field([])
    select: int | None = Field(None, description="How many choices to pick.")

    async def run(self, job: Job, recorded: Mapping[str, str] | None = None) -> Decision:
        return await debate(job, self.question, self.choices, self.select, recorded)
