"""A screening in words: the numbers for a PRISMA diagram, a pilot's scores, and the methods."""

from collections.abc import Iterator, Mapping

from medmagi.batch import Estimate
from medmagi.core.language import say
from medmagi.files.citations.fields import STYLE_OF_SUFFIX
from medmagi.report import full_text, parts
from medmagi.report.full_text import count_line
from medmagi.report.lines import Line
from medmagi.review.screening.results import Agreement, Human, Pilot, Screening, Share
from medmagi.review.screening.verdicts import doubt_in_words

RESULT = Screening

# With fewer, even a perfect score leaves the interval's lower end under 90%.
_ENOUGH_INCLUDES = 35


def outline(result: Screening) -> Iterator[Line]:
    yield Line(
        "title", say("Screening for: {criteria}", criteria=result.include.replace("\n", "; "))
    )
    counts = result.counts.model_dump()
    finding = say("{included:,} included, {excluded:,} excluded, {review:,} to review", **counts)
    yield Line("finding", finding)
    papers = result.full_text.progress if result.full_text else None
    if any(stage and (stage.stopped or not stage.complete) for stage in (result.progress, papers)):
        yield Line("warning", say("The run is unfinished, so these numbers are not final."))
    yield from failure_lines(result.failed_votes)
    if result.out:
        yield Line("text", _written(result))
    if result.prisma:
        yield Line("text", say("PRISMA diagram: {path}", path=result.prisma))
    if result.possible_duplicates:
        n = result.possible_duplicates
        yield Line("warning", say("Possible duplicates, kept for you to check: {n:,}.", n=n))
    is_open = result.counts.review or result.possible_duplicates
    if result.out and is_open and not result.progress.stopped:
        advice = say(
            "To decide a record, write include or exclude under {column}, and run this again. "
            "For a possible duplicate, write duplicate or distinct.",
            column=result.renamed.get("human_decision", "human_decision"),
        )
        if result.out.lower().endswith(tuple(STYLE_OF_SUFFIX)):
            advice = say(
                "To decide a record, change its medmagi: keyword to include or exclude, and run "
                "this again."
            )
        yield Line("quiet", advice)
    yield from full_text.gist(result)
    yield from _flow(result)
    if result.human:
        yield Line("heading", say("A person's decisions"))
        yield from human_lines(result.human)
    if result.pilot:
        yield Line("heading", say("Pilot, with 95% intervals"))
        yield from pilot_lines(result.pilot)
    yield from full_text.sections(result)
    yield Line("heading", say("Methods"))
    yield Line("text", result.methods)
    if not (result.pilot and result.pilot.recall):
        advice = say("Accuracy on your topic is unmeasured. Run a pilot with known includes.")
        yield Line("warning", advice)
    yield from parts.footer(result)


def failure_lines(failed_votes: Mapping[str, int]) -> Iterator[Line]:
    for seat, n in failed_votes.items():
        yield Line("warning", say("Records on which {seat} gave no vote: {n:,}.", seat=seat, n=n))


def _written(result: Screening) -> str:
    if result.written in (None, result.counts.read):
        return say("Written to {path}", path=result.out)
    return say(
        "Written to {path}: {n:,} of the {read:,} records",
        path=result.out,
        n=result.written,
        read=result.counts.read,
    )


def _flow(result: Screening) -> Iterator[Line]:
    counts = result.counts
    yield Line("heading", say("Flow of records"))
    yield count_line(say("Records read"), sum(file.records for file in result.files))
    for file in result.files:
        yield count_line(f"{file.path} ({file.format})", file.records, nested=True)
    for new in result.flow.updates if result.flow else ():
        yield count_line(say("In the update of {date}", date=new.date), new.identified)
        yield count_line(say("Duplicates"), new.duplicates, nested=True)
        yield count_line(say("Included"), new.included, nested=True)
    if result.sample is None:
        yield count_line(say("Duplicates"), counts.duplicates)
        yield count_line(say("Left after duplicates"), counts.read - counts.duplicates)
    else:
        known, likely = (result.pilot.known, result.pilot.likely) if result.pilot else (0, 0)
        yield count_line(say("Drawn at random"), result.sample - known - likely)
        yield from [count_line(say("Known includes"), known)] * bool(known)
        yield from [count_line(say("Likely includes"), likely)] * bool(likely)
    yield count_line(say("Included"), counts.included)
    yield count_line(say("Excluded"), counts.excluded)
    for criterion, number in result.excluded_by.items():
        other = say("By a person, or for other reasons") if result.human else say("Other reasons")
        yield count_line(criterion or other, number, nested=True)
    yield count_line(say("For a person to review"), counts.review)
    for doubt, number in result.review_because.items():
        yield count_line(doubt_in_words(doubt), number, nested=True)


def human_lines(human: Human) -> Iterator[Line]:
    numbers = {
        say("Included"): human.included,
        say("Excluded"): human.excluded,
        say("Unsure"): human.unsure,
        say("The panel overruled"): human.overruled,
        say("Merged as duplicates"): human.merged,
        say("Kept as distinct"): human.unmerged,
    }
    yield from (count_line(what, number) for what, number in numbers.items() if number)
    if human.agreement:
        yield from _agreement(human.agreement)
    elif human.decided:
        reason = say(
            "There is no figure for agreement yet. It counts only the records that both you and "
            "the panel included or excluded, and so no doubtful ones."
        )
        yield Line("quiet", reason)


def _agreement(agreement: Agreement) -> Iterator[Line]:
    kappa = "" if agreement.kappa is None else f", κ = {agreement.kappa:.2f}"
    name = say("Agreement where both included or excluded")
    yield Line("item", f"{name}: {_share(agreement.share)}{kappa}")
    cells = {
        say("Both included"): agreement.both_include,
        say("Both excluded"): agreement.both_exclude,
        say("Only the person included"): agreement.only_person_includes,
        say("Only the panel included"): agreement.only_panel_includes,
        say("Decided with the votes hidden"): agreement.blind,
    }
    yield from (count_line(what, number, nested=True) for what, number in cells.items())
    if agreement.blind < agreement.share.total:
        caution = say(
            "This covers only the records that you marked, and seeing the votes can sway a person. "
            "It is not the panel's accuracy."
        )
        yield Line("quiet", caution)


def pilot_lines(pilot: Pilot) -> Iterator[Line]:
    scores = {
        say("Recall (your includes that were not excluded)"): pilot.recall,
        say("Precision (your includes among the records kept)"): pilot.precision,
        say("Precision of the panel's includes alone"): pilot.include_precision,
        say("Reading saved (records excluded)"): pilot.reading_saved,
    }
    yield from (Line("item", f"{name}: {_share(s)}") for name, s in scores.items() if s)
    if pilot.whole_file:
        yield Line("item", _whole_file(pilot.whole_file, pilot.whole_file_tokens or 0))
    if pilot.recall and pilot.recall.total < _ENOUGH_INCLUDES:
        warning = say(
            "This recall rests on only {n} of your includes. To show a recall of 90%, you need at"
            " least {enough}.",
            n=pilot.recall.total,
            enough=_ENOUGH_INCLUDES,
        )
        yield Line("warning", warning)
    if pilot.recall and (pilot.known or pilot.likely):
        caution = say(
            "Known and likely includes are the easier ones to recognise, so recall on the whole "
            "file may be lower. Reading saved comes from the random records alone."
        )
        yield Line("quiet", caution)
    if pilot.not_found:
        yield Line("heading", say("Known includes that are not among the records"))
        yield from (Line("item", name) for name in pilot.not_found)
    if pilot.missed:
        yield Line("heading", say("Missed: you included these and the panel excluded them"))
    for missed in pilot.missed:
        yield Line("item", missed.title, label=f"#{missed.record}")
        yield Line("detail", missed.reasons)


def _share(share: Share) -> str:
    if share.value is None:
        return say("no records to measure it on")
    return f"{share.count:,}/{share.total:,} = {share.value:.1%} ({share.low:.1%}–{share.high:.1%})"


def _whole_file(whole: Estimate, tokens: int) -> str:
    cost = whole.most_cost
    return say(
        "The whole file: {records:,} records to vote on, {calls:,} calls, about {tokens:,} tokens, "
        "{cost}",
        records=whole.items,
        calls=whole.most_calls,
        tokens=tokens,
        cost=say("cost unknown") if cost is None else f"${cost:,.2f}",
    )
