"""How an answer begins: its paragraph or why there is none, its status line, and its warnings."""

from collections.abc import Iterator
from datetime import date
from itertools import groupby
from typing import get_args

from medmagi.answer.outcomes import GAPS
from medmagi.core.language import say
from medmagi.report import decision as panel
from medmagi.report import outcomes, parts, steps, words
from medmagi.report.lines import Kind, Line, paragraph
from medmagi.results import Answer, Decision, Level, Section, Sentence

_YEARS_UNTIL_OLD, _MOST_NAMED = 5, 2
_NO_MODEL = "With no model there is no answer. These are the closest passages."


def lines(answer: Answer) -> Iterator[Line]:
    yield Line("title", answer.question)
    yield from _follow_up(answer)
    if question := answer.searched_as:
        yield Line("quiet", say("Searched as: {question}", question=question), name="read-as")
    if has_a_bottom_line(answer):
        yield from _unjudged(answer)
        yield from _text(answer)
    else:
        yield Line("lead", _headline(answer), name="finding")
    yield Line("status", _status(answer))
    yield from _premises(answer)
    yield from _warnings(answer)
    if answer.disagrees:
        text = say("The text below disagrees with the panel's verdict, and is not the answer.")
        yield Line("warning", text)
        yield from (parts.said(each, answer.references) for each in answer.summary)


def has_a_bottom_line(answer: Answer) -> bool:
    """A text that goes against the panel's verdict is not the answer."""
    return bool(answer.summary) and not answer.disagrees


def verdict(answer: Answer) -> Decision | None:
    """The panel's, unless it was stopped before any seat had voted."""
    is_void = (
        answer.decision and answer.decision.outcome == "stopped" and not answer.decision.counts
    )
    return None if is_void and answer.ended else answer.decision


def own_sentences(section: Section, answer: Answer) -> list[Sentence]:
    """Those that the summary and the outcomes have not shown already."""
    shown = [*answer.summary, *(row.finding for row in answer.outcomes)]
    return [sentence for sentence in section.sentences if sentence not in shown]


def _has_passages(answer: Answer) -> bool:
    """They are shown for want of a model."""
    return any(own_sentences(each, answer) for each in answer.sections if not each.writer)


def _unjudged(answer: Answer) -> Iterator[Line]:
    """Said before the answer, when no seat gave a judgement that counts."""
    if any(each.is_judged or each.support == "supported" for each in answer.summary):
        return
    if answer.was_stopped("check"):
        yield Line("warning", say("This answer was not checked. Read the sources it cites."))
    elif answer.studies:
        yield Line("warning", say("No model could check this answer. Read the sources it cites."))


def _text(answer: Answer) -> Iterator[Line]:
    # A stored answer may hold a sentence that failed, which must not pass as one of a paragraph.
    for has_failed, run in groupby(answer.summary, lambda each: each.failed):
        if has_failed:
            yield from (line for each in run for line in parts.sentence(each, answer.references))
            continue
        kinds: dict[bool, Kind] = {True: "lead", False: "sentence"}
        said = [parts.said(s, answer.references, kinds[s is answer.summary[0]]) for s in run]
        # A handout is too long for one paragraph.
        is_long = answer.plan and answer.plan.form
        yield from map(paragraph, [[each] for each in said] if is_long else [said])


def _headline(answer: Answer) -> str:
    """What to say first when there is no bottom line."""
    if answer.withheld and not answer.summary:
        return say("No checked answer could be had. What the model wrote failed the check.")
    if answer.ended in ("cancelled", "capped") and not (verdict(answer) or _has_passages(answer)):
        return say("It was stopped before it had an answer. This says nothing about the evidence.")
    if answer.decision:
        return panel.headline(answer.decision, say("Not settled"))
    if _has_passages(answer):
        return say(_NO_MODEL)
    return "" if any(section.sentences for section in answer.sections) else _why_nothing(answer)


def _why_nothing(answer: Answer) -> str:
    """Found nothing, could not look and could not read are three different results."""
    failed = [words.source_name(s.source) for s in answer.sections if s.status == "error"]
    empty = [words.source_name(s.source) for s in answer.sections if s.status == "empty"]
    if answer.unread and not answer.studies:
        return say("Hits were found, but could not be read. This says nothing about the evidence.")
    if answer.failed:
        return say("No answer could be had. This says nothing about the evidence.")
    if failed:
        return say(
            "Incomplete: {failed} failed, and nothing in {empty} answers the question.",
            failed=", ".join(failed),
            empty=", ".join(empty),
        )
    if not (answer.related or answer.references):
        return say("No evidence found.")
    is_judged = any(each.usable and each.passage is None for each in answer.related)
    is_judged = is_judged or any(section.writer for section in answer.sections)
    if is_judged or not any(each.passage for each in answer.related):
        return say("Nothing that was found answers this question.")
    return say(_NO_MODEL)


def _status(answer: Answer) -> str:
    """How sure it is, in one line."""
    if answer.summary and not answer.writer:
        return say("Quoted for its wording. No model wrote this, or judged that it answers you.")
    if _has_passages(answer):
        return say("Nothing has judged them. They may be about another drug, dose or patient.")
    said = [say("Certainty: {level}", level=level)] if (level := _certainty(answer)) else []
    main = {each.level for row, each in outcomes.rated(answer) if row.is_main}
    if answer.certainty and main | {answer.certainty.level} == {"very low"}:
        said.append(say("The answer is uncertain"))
    if (decision := verdict(answer)) and has_a_bottom_line(answer):
        said.append(say("Panel: {verdict}", verdict=panel.headline(decision, say("Not settled"))))
    elif answer.conclusion and not answer.decision:
        name = words.answer_name(answer.conclusion, say("Not settled"))
        said.append(say("One model's answer: {answer}", answer=name))
    return " · ".join(said)


def _certainty(answer: Answer) -> str:
    """One word only where it holds for every outcome."""
    rated = outcomes.rated(answer)
    main = [(say(each.level), outcomes.name_of(row)) for row, each in rated if row.is_main]
    differ = len(dict(main)) > 1
    if differ and len(main) <= _MOST_NAMED:
        return "; ".join(say("{level} for {name}", level=level, name=name) for level, name in main)
    own = answer.certainty and answer.certainty.level
    given = {own, *(each.level for _, each in rated)}
    levels = [say(level) for level in get_args(Level) if level in given]
    level = say(own) if own else ""
    if levels[1:]:
        span = say("{least} to {most} by outcome", least=levels[-1], most=levels[0])
        whole = say("{level} for the bottom line; {range}", level=level, range=span)
        return whole if own and not differ else span
    if levels:
        return level or say("{level} for the outcomes that have one", level=levels[0])
    # Only an effect has a certainty: a fact has none, and nor has a gap.
    has_none = answer.outcomes and all(row.shows in (None, *GAPS) for row in answer.outcomes)
    return say("not judged") if answer.summary and not has_none else ""


def _follow_up(answer: Answer) -> Iterator[Line]:
    if answer.is_follow_up and not answer.plan:
        text = say(
            "No model read this follow-up together with the earlier question, so it may have "
            "been misread. Ask it again as a whole question."
        )
        yield Line("warning", text)


def _premises(answer: Answer) -> Iterator[Line]:
    plan = answer.plan
    # A plan with nothing to search for is about a document that the asker has in hand.
    is_in_hand = plan and plan.points and not (plan.concepts or plan.drugs)
    if not is_in_hand and (year := _old_year(answer)):
        yield Line("quiet", say("The newest source cited is from {year}.", year=year))
    if not plan:
        return
    if plan.assumed:
        assumed = "; ".join(each.rstrip(".。") for each in plan.assumed)
        yield Line("quiet", say("Assumed: {assumed}.", assumed=assumed))
    if plan.since:
        yield Line("quiet", say("Searched only from {year} on.", year=plan.since))


def _warnings(answer: Answer) -> Iterator[Line]:
    unsearched = (s for s in answer.sections if s.status == "error" and not s.writer)
    had_hits = {source for hit in answer.unread for source in hit.found_in}
    failed = [words.source_name(s.source) for s in unsearched if s.source not in had_hits]
    if answer.ended in ("cancelled", "capped"):  # only its record tells a failure from a stop
        failed = list(filter(None, [steps.failed_searches(answer)]))
    has_text = answer.summary or any(section.sentences for section in answer.sections)
    if failed and (answer.decision or has_text):
        yield Line("warning", say("Incomplete: {failed} failed.", failed=", ".join(failed)))
    yield from parts.without_a_label(answer.sections)
    has_writer_failed = any(each.error and each.writer for each in answer.sections)
    if (
        answer.decision
        and not answer.summary
        and has_writer_failed
        and not answer.was_stopped("write")
    ):
        yield Line("warning", say("No answer was written, as the writer failed."))
    if (n := len(answer.unread)) and not answer.was_stopped("read"):
        yield Line("warning", say("Incomplete: hits that could not be read: {n}.", n=n))
    if n := len(answer.withheld):
        yield Line("warning", say("Sentences withheld, as they failed the check: {n}.", n=n))


def _old_year(answer: Answer) -> int | None:
    """That of the newest cited source, if it is old. One with no year may be the newest."""
    said = [*answer.summary, *(row.finding for row in answer.outcomes)]
    cited = {number for sentence in said for number in sentence.citations}
    this_year = date.today().year
    years = [each.year or this_year for each in answer.references if each.number in cited]
    newest = max(years, default=this_year)
    return newest if this_year - newest > _YEARS_UNTIL_OLD else None
