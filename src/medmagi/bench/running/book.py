"""The evidence that the seats are shown with one question."""

from collections.abc import Sequence

from medmagi.bench.problems import Problem
from medmagi.results import Frozen, Reference


class Book(Frozen):
    references: Sequence[Reference] = ()
    sources_failed: tuple[str, ...] = ()

    @classmethod
    def given(cls, problem: Problem) -> "Book":
        """What comes with the question, which in most suites is nothing."""
        sources = enumerate(problem.sources, 1)
        return cls(references=[Reference(**dict(each), number=n) for n, each in sources])

    @property
    def passages(self) -> tuple[str, ...]:
        if not self.references:
            return ()
        from medmagi.evidence import prompting

        return tuple(prompting.for_panel(self.references).values())

    @property
    def titles(self) -> list[str]:
        return [f"[{r.number}] {r.title} {r.url or r.id}" for r in self.references]
