"""The paragraph for a paper's methods section. It claims only what was done."""

from collections.abc import Collection, Iterable, Iterator
from importlib.metadata import version

from medmagi.core.language import current_language, say
from medmagi.review.full_text.methods import full_text_methods
from medmagi.review.screening.request import ScreenRequest
from medmagi.review.screening.results import Agreement, Human, Pilot, Screening
from medmagi.review.screening.review import Review


def methods_of(result: Screening, review: Review, later: Iterable[str]) -> str:
    """`later` are the sentences on its extraction and pooling."""
    request = review.request
    sentences = [
        *_searches(result),
        *(_panel(result, review) if result.voted else [say("No model has voted yet.")]),
        *_failures(result),
        *(_rules(request) if result.voted else ()),
        *(_person(result.human) if result.human else ()),
        *_numbers(result, request),
        *_updates(result),
        *(_recall(result.pilot, result) if result.pilot else ()),
    ]
    if (papers := result.full_text) and result.flow and result.flow.reports:
        when = period(papers.dates) if papers.dates else ""
        sentences += full_text_methods(papers, result.flow.reports, when)
    return ("" if current_language() == "ja" else " ").join([*sentences, *later])


def _searches(result: Screening) -> Iterator[str]:
    for search in result.searches:
        yield say(
            "{database} was searched on {date} for “{query}” ({count:,} hits).",
            database=search.database,
            date=search.date,
            query=search.query,
            count=search.count,
        )
        if search.saved < search.count:
            yield say("Only {saved:,} of those could be retrieved.", saved=search.saved)
    if result.flow:
        sources = ", ".join(f"{name} (n = {n:,})" for name, n in result.flow.databases.items())
        yield say("Records came from {sources}.", sources=sources)
        yield say(
            "Duplicates were found by comparing identifiers, titles, authors and publication "
            "details; doubtful pairs were kept."
        )


def _panel(result: Screening, review: Review) -> Iterator[str]:
    """Names only the seats that gave a vote."""
    request = review.request
    models = [model for seat, model in result.seats.items() if seat in review.voters]
    columns = say("title") if request.titles_alone else ", ".join(request.text_column)
    yield say(
        "Records were screened on {what} with medmagi {version} ({when}).",
        what=columns or say("title and abstract"),
        version=version("medmagi"),
        when=period(review.dates),
    )
    yield say(
        "Language-model reviewers (n = {seats}; {models}) each voted yes, no or unsure without "
        "seeing another's vote.",
        seats=len(models),
        models=", ".join(dict.fromkeys(models)),
    )
    yield say("Inclusion criteria: {criteria}.", criteria=_in_a_line(result.include))
    if result.exclude:
        yield say("Exclusion criteria: {criteria}.", criteria=_in_a_line(result.exclude))


def _failures(result: Screening) -> Iterator[str]:
    if result.failed_votes:
        seats = ", ".join(f"{seat} (n = {n:,})" for seat, n in result.failed_votes.items())
        yield say("Calls that failed were not counted as votes: {seats}.", seats=seats)


def period(dates: Collection[str]) -> str:
    first, last = min(dates), max(dates)
    return first if first == last else say("{first} to {last}", first=first, last=last)


def _in_a_line(criteria: str) -> str:
    return "; ".join(line.strip(" ;.。") for line in criteria.splitlines() if line.strip())


def _rules(request: ScreenRequest) -> Iterator[str]:
    if request.majority:
        yield say("A majority of the reviewers included or excluded a record.")
    else:
        yield say("Only a unanimous vote included or excluded a record.")
    if request.one_model_excludes:
        yield say("The votes of a single model could exclude a record.")
    else:
        yield say("Excluding a record took the votes of at least two different models.")
    yield say(
        "All other records, and any with a failed vote or no text to judge, were set aside for "
        "human review."
    )


def _person(human: Human) -> Iterator[str]:
    if human.decided:
        yield say(
            "A person, whose decisions were final, assessed {decided:,} of the records ({when}) "
            "and overruled the models on {overruled:,}.",
            decided=human.decided,
            when=period(human.dates),
            overruled=human.overruled,
        )
    if human.agreement:
        yield from _agreement(human.agreement)
    if human.merged or human.unmerged:
        yield say(
            "On checking duplicates, a person merged {merged:,} and kept {unmerged:,} apart.",
            merged=human.merged,
            unmerged=human.unmerged,
        )


def _agreement(agreement: Agreement) -> Iterator[str]:
    share = agreement.share
    kappa = "" if agreement.kappa is None else f"; κ = {agreement.kappa:.2f}"
    yield say(
        "Where both the person and the models decided, they agreed on {count:,} of {total:,} "
        "({figures}).",
        count=share.count,
        total=share.total,
        figures=f"{share.value:.1%}{kappa}",
    )
    if agreement.blind:
        yield say("The person decided {n:,} of those with the votes hidden.", n=agreement.blind)


def _numbers(result: Screening, request: ScreenRequest) -> Iterator[str]:
    counts, pilot = result.counts.model_dump(), result.pilot
    if result.flow:
        yield say(
            "The records (n = {read:,}) were removed as duplicates (n = {duplicates:,}), included"
            " (n = {included:,}), excluded (n = {excluded:,}; {alone:,} by the models alone) or "
            "left for a person to decide (n = {review:,}).",
            alone=result.flow.excluded_by_panel,
            **counts | {"review": result.flow.awaiting},
        )
    elif pilot and (pilot.known or pilot.likely):
        yield say(
            "A sample (n = {read:,}) was enriched with known (n = {known:,}) and likely (n = "
            "{likely:,}) includes. Its records were included (n = {included:,}), excluded (n = "
            "{excluded:,}) or set aside (n = {review:,}).",
            known=pilot.known,
            likely=pilot.likely,
            **counts,
        )
    else:
        yield say(
            "In a random sample (n = {read:,}), {kind} records were included (n = {included:,}), "
            "excluded (n = {excluded:,}) or set aside (n = {review:,}).",
            kind=say("labelled") if request.labels else say("distinct"),
            **counts,
        )
    left = result.flow.not_screened if result.flow else result.review_because.get("not_reached")
    if left:
        yield say("The run is unfinished: {left:,} records were not screened.", left=left)


def _updates(result: Screening) -> Iterator[str]:
    for update in result.flow.updates if result.flow else ():
        yield say(
            "The totals include an update on {date} (n = {identified:,}), which brought duplicates "
            "(n = {duplicates:,}) and newly included records (n = {included:,}).",
            **update.model_dump(),
        )


def _recall(pilot: Pilot, result: Screening) -> Iterator[str]:
    if (recall := pilot.recall) and recall.total:
        if result.flow and pilot.records:
            yield say("Recall was measured in a pilot of {n:,} records.", n=pilot.records)
            if pilot.known or pilot.likely:
                yield say("The pilot was enriched with known or likely includes.")
        yield say(
            "The models kept {count:,} of {total:,} records known to be eligible ({value:.1%}; "
            "95% CI {low:.1%} to {high:.1%}).",
            **recall.model_dump(),
        )
