"""The paragraph for a paper's methods section. It claims only what the run did."""

from collections.abc import Collection, Iterator
from importlib.metadata import version

from medmagi.core.language import current_language, say
from medmagi.screening.request import Request
from medmagi.screening.summary import Screening


def methods_of(result: Screening, request: Request, dates: Collection[str]) -> str:
    sentences = [*_panel(result, request, dates), *_rules(request), *_numbers(result, request)]
    return ("" if current_language() == "ja" else " ").join(sentences)


def _panel(result: Screening, request: Request, dates: Collection[str]) -> Iterator[str]:
    first, last = min(dates), max(dates)
    yield say(
        "Records were screened on {what} with medmagi {version} ({when}).",
        what=", ".join(request.text_columns) or say("title and abstract"),
        version=version("medmagi"),
        when=first if first == last else say("{first} to {last}", first=first, last=last),
    )
    yield say(
        "Language-model reviewers (n = {seats}; {models}) each voted yes, no or unsure without "
        "seeing another's vote.",
        seats=len(result.seats),
        models=", ".join(dict.fromkeys(result.seats.values())),
    )
    yield say("Inclusion criteria: {criteria}.", criteria=_in_a_line(result.include))
    if result.exclude:
        yield say("Exclusion criteria: {criteria}.", criteria=_in_a_line(result.exclude))


def _in_a_line(criteria: str) -> str:
    return "; ".join(line.strip(" ;.。") for line in criteria.splitlines() if line.strip())


def _rules(request: Request) -> Iterator[str]:
    if request.policy.majority:
        yield say("A majority of the reviewers included or excluded a record.")
    else:
        yield say("Only a unanimous vote included or excluded a record.")
    if request.policy.one_model_excludes:
        yield say("The votes of a single model could exclude a record.")
    else:
        yield say("Excluding a record took the votes of at least two different models.")
    yield say(
        "All other records, and any with a failed vote or no text to judge, were set aside for "
        "human review."
    )


def _numbers(result: Screening, request: Request) -> Iterator[str]:
    counts = result.counts.model_dump()
    if result.sample is None:
        yield say(
            "Duplicates were found by DOI, by PMID, or by title, year and first author. "
            "Of {read:,} records, the panel included {included:,}, excluded {excluded:,} and set "
            "aside {review:,}; duplicates made up the other {duplicates:,}.",
            **counts,
        )
    else:
        yield say(
            "In a random sample of {read:,} {kind} records, the panel included {included:,}, "
            "excluded {excluded:,} and set aside {review:,}.",
            kind=say("labelled") if request.labels else say("distinct"),
            **counts,
        )
    if left := result.review_because.get("not_reached"):
        yield say("The run is unfinished: {left:,} of those set aside were not reached.", left=left)
