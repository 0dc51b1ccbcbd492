"""What the methods paragraph says of the full-text stage. It claims only what was done."""

from collections.abc import Iterator

from medmagi.core.language import say
from medmagi.review.full_text.results import FullText
from medmagi.review.prisma import ReportFlow


def full_text_methods(result: FullText, flow: ReportFlow, when: str) -> Iterator[str]:
    yield say(
        "Full texts were sought for the included records (n = {sought:,}; {missing:,} not "
        "retrieved).",
        sought=len(result.reports),
        missing=flow.not_retrieved,
    )
    if result.fetched:
        yield say("Of those retrieved, {n:,} came from PubMed Central.", n=result.fetched)
    if result.voted:
        yield say(
            "Language-model reviewers ({models}; {when}) voted on the text of {n:,} reports, "
            "without figures or supplements and without seeing another's vote, under the same "
            "criteria and voting rule.",
            models=", ".join(result.models),
            when=when,
            n=result.voted,
        )
        yield say(
            "They could exclude a report only if all of its text had been read, for a named "
            "criterion, and on a passage that software found in it; one that merely lacked "
            "something was left to a person."
        )
    if n := result.in_parts:
        yield say("Long reports (n = {n:,}) were read in parts, and voted on from notes.", n=n)
    if failed := sum(report.failed_votes for report in result.reports):
        yield say("Readings that failed were not counted as votes: {n:,}.", n=failed)
    yield from _person(result)
    yield say(
        "The reports assessed (n = {assessed:,}) were included (n = {included:,}), excluded "
        "(n = {excluded:,}; {alone:,} by the models alone) or left for a person to decide "
        "(n = {awaiting:,}).",
        assessed=flow.assessed,
        included=flow.included,
        excluded=flow.excluded,
        alone=flow.excluded - flow.excluded_by_person,
        awaiting=flow.awaiting,
    )
    if flow.not_read:
        yield say("Reports not yet read: {n:,}.", n=flow.not_read)
    if flow.included:
        yield say(
            "Reports were taken to be of one study if they gave the same trial registry number "
            "as their own, which gave the included studies (n = {n:,}).",
            n=flow.studies,
        )
    if result.regrouped:
        yield say("A person named the study of {n:,} reports.", n=result.regrouped)


def _person(result: FullText) -> Iterator[str]:
    if not (decided := [report for report in result.reports if report.by_person]):
        yield say("No full-text decision was made by a person.")
        return
    firm = [report for report in decided if report.panel_decision in ("include", "exclude")]
    yield say(
        "A person, whose decisions were final, assessed {decided:,} of the reports and overruled "
        "the models on {overruled:,}.",
        decided=len(decided),
        overruled=sum(report.decision != report.panel_decision for report in firm),
    )
