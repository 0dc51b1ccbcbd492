"""Words a result's record of its steps: where it was stopped, and its label in a list of runs."""

from collections.abc import Iterator

from medmagi.core.language import joined, say
from medmagi.report import words
from medmagi.report.lines import Line
from medmagi.results import COMBINED, Ending, Result, Step


def step_name(name: str) -> str:
    """Empty for the one step of a job that has no others."""
    return {
        "refine": say("Planning the search"),
        "index": say("Indexing"),
        "search": say("Searching"),
        "skim": say("Choosing what to read"),
        "read": say("Reading"),
        "summarise": say("Summarising"),
        "write": say("Writing"),
        "check": say("Checking"),
        "vote": say("Voting"),
    }.get(name, "")


def stopping(result: Result) -> Iterator[Line]:
    """That the run was cancelled or capped, in which steps, and which it never reached."""
    if result.ended not in ("cancelled", "capped"):
        return
    cancelled = result.ended == "cancelled"
    said = [say("This run was cancelled.") if cancelled else say("This run reached its cap.")]
    if cut_short := _named(result.steps, "cancelled", "capped"):
        said.append(say("Stopped during: {steps}.", steps=cut_short))
    if not_reached := _named(result.steps, "not reached"):
        said.append(say("Not reached: {steps}.", steps=not_reached))
    yield Line("warning", joined(*said, between=" "))


def failed_searches(result: Result) -> str:
    """The names of the sources that could not be searched."""
    searches = (step for step in result.steps if step.name == "search" and step.ended == "failed")
    return ", ".join(words.source_name(step.source) for step in searches)


def labels(result: Result) -> list[str]:
    """What sets a run apart from one that simply finished."""
    endings = {
        "cancelled": say("Cancelled"),
        "capped": say("Stopped at its cap"),
        "failed": say("Incomplete"),
    }
    found = [
        say("Pilot") if any(step.name == "pilot" for step in result.steps) else "",
        endings.get(result.ended or "", ""),
        say("A search failed") if failed_searches(result) else "",
    ]
    return list(filter(None, found))


def _named(steps: list[Step], *endings: Ending) -> str:
    names = []
    for step in steps:
        if step.ended in endings and (name := step_name(step.name)):
            is_of_one = step.source not in ("", COMBINED) and step.ended != "not reached"
            names.append(f"{name} ({words.source_name(step.source)})" if is_of_one else name)
    return ", ".join(dict.fromkeys(names))
