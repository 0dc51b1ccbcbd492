"""The outline of an answer: bottom line and certainty, then studies, panel and sources."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import get_args

from medmagi.core.language import say
from medmagi.report import decision as panel
from medmagi.report import parts, plot, words
from medmagi.report.lines import MARKS, Line, mark_of
from medmagi.results import Answer, Decision, Design, Section, Sentence, Study

RESULT = Answer
_MARKER = re.compile(r"\[(\d{1,4})\]")
_CLOSING_MARKERS = re.compile(r"(?: ?\[\d{1,4}\]){1,50}([.。]?)$")


def outline(answer: Answer) -> Iterator[Line]:
    yield from opening(answer)
    is_bare = not (answer.summary or any(section.sentences for section in answer.sections))
    if is_bare:
        yield from parts.related(answer.related)
    yield from certainty(answer)
    yield from studies(answer)
    yield from effects(answer)
    if answer.decision:
        yield from _panel(answer.decision)
    for section in answer.sections:
        yield from _section(section, answer)
    yield from withheld(answer)
    quoted = {number for each in passages(answer) for number in each.citations}
    listed = [reference for reference in answer.references if reference.number not in quoted]
    yield from parts.references(listed, () if is_bare else answer.related)
    yield from unread(answer)
    yield from parts.footer(answer)
    yield from parts.legend(every_sentence(answer))
    yield Line("quiet", words.disclaimer())


def bottom_line(answer: Answer) -> Sentence | None:
    """A text that goes against the panel's verdict is not the answer."""
    return answer.summary[0] if answer.summary and not answer.disagrees else None


def headline(answer: Answer) -> str | None:
    """What to say first when there is no bottom line."""
    if answer.withheld and not answer.summary:
        return say("No checked answer could be had. What the model wrote failed the check.")
    if answer.decision:
        return panel.headline(answer.decision, say("Not settled"))
    no_model = say("With no model there is no answer. These are the closest passages.")
    if passages(answer):
        return no_model
    if any(section.sentences for section in answer.sections):
        return None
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
    return no_model


def status(answer: Answer) -> str:
    """How sure it is, in one line."""
    if answer.summary and not answer.writer:
        return say("Quoted for its wording. No model wrote this, or judged that it answers you.")
    if passages(answer):
        return say("Nothing has judged them. They may be about another drug, dose or patient.")
    level = say(answer.certainty.level) if answer.certainty else say("not judged")
    said = [say("Certainty: {level}", level=level)] if answer.certainty or answer.summary else []
    if answer.decision and bottom_line(answer):
        verdict = panel.headline(answer.decision, say("Not settled"))
        said.append(say("Panel: {verdict}", verdict=verdict))
    elif answer.conclusion and not answer.decision:
        name = words.answer_name(answer.conclusion, say("Not settled"))
        said.append(say("One model's answer: {answer}", answer=name))
    return " · ".join(said)


def unjudged(answer: Answer) -> Iterator[Line]:
    """Said before the answer, when the seats were asked and none gave a judgement that counts."""
    if answer.studies and bottom_line(answer) and not any(map(_is_vouched_for, answer.summary)):
        yield Line("warning", say("No model could check this answer. Read the sources it cites."))


def _is_vouched_for(sentence: Sentence) -> bool:
    return sentence.is_judged or sentence.support == "supported"


def warnings(answer: Answer) -> Iterator[Line]:
    unsearched = (s for s in answer.sections if s.status == "error" and not s.writer)
    had_hits = {source for hit in answer.unread for source in hit.found_in}
    failed = [words.source_name(s.source) for s in unsearched if s.source not in had_hits]
    if failed and (answer.decision or any(section.sentences for section in answer.sections)):
        yield Line("warning", say("Incomplete: {failed} failed.", failed=", ".join(failed)))
    if (
        answer.decision
        and not answer.summary
        and any(s.error and s.writer for s in answer.sections)
    ):
        yield Line("warning", say("No answer was written, as the writer failed."))
    if n := len(answer.unread):
        yield Line("warning", say("Incomplete: hits that could not be read: {n}.", n=n))
    if n := len(answer.withheld):
        yield Line("warning", say("Sentences withheld, as they failed the check: {n}.", n=n))
    if answer.disagrees:
        text = say("The text below disagrees with the panel's verdict, and is not the answer.")
        yield Line("warning", text)


def certainty(answer: Answer) -> Iterator[Line]:
    if answer.certainty:
        yield Line(
            "heading", say("Why the certainty is {level}", level=say(answer.certainty.level))
        )
        yield from (_reason(reason, answer) for reason in answer.certainty.reasons)
        yield Line(
            "quiet", say("This is a model's judgement in GRADE's words, not a GRADE rating.")
        )


def described_studies(answer: Answer) -> list[Study]:
    """Those of which the reader noted something."""
    return [study for study in answer.studies if study.design or any(_row(study)[2:])]


def studies(answer: Answer) -> Iterator[Line]:
    if described := described_studies(answer):
        names = ("#", say("Design"), say("Who"), say("Finding"), say("Limits"))
        yield Line("heading", say("Studies"))
        cited = tuple(study.reference for study in described)
        yield Line("table", "", citations=cited, rows=(names, *map(_row, described)))
        yield Line("quiet", words.about_studies())


def effects(answer: Answer) -> Iterator[Line]:
    if drawn := plot.plots(answer.studies):
        yield Line("heading", say("Effects"))
        yield from (Line("plot", "", plot=each) for each in drawn)
        yield Line("quiet", say("As each source prints it. The effects are not pooled."))


def withheld(answer: Answer) -> Iterator[Line]:
    if answer.withheld:
        yield Line("heading", say("Withheld: not part of the answer"))
    for sentence in answer.withheld:
        yield from parts.sentence(sentence)


def unread(answer: Answer) -> Iterator[Line]:
    if answer.unread:
        yield Line("heading", say("Found, but could not be read"))
    yield from parts.related(answer.unread)


def passages(answer: Answer) -> list[Sentence]:
    """What is shown for want of a model."""
    unwritten = (section for section in answer.sections if not section.writer)
    return [each for section in unwritten for each in own_sentences(section, answer)]


def under_titles(quoted: Sequence[Sentence], answer: Answer) -> Iterator[Line]:
    references = {reference.number: reference for reference in answer.references}
    for cited, own in groupby(quoted, lambda each: each.citations):
        for number in cited:
            yield from parts.document(references[number], f"[{number}]")
        for each in own:
            yield from parts.passage(each.text, each.heading)


def section_text(section: Section, answer: Answer) -> Iterator[Line]:
    own = own_sentences(section, answer)
    if section.writer:
        return (line for each in own for line in parts.sentence(each))
    return under_titles(own, answer)


def own_sentences(section: Section, answer: Answer) -> list[Sentence]:
    """Those that the summary has not shown already."""
    return [sentence for sentence in section.sentences if sentence not in answer.summary]


def every_sentence(answer: Answer) -> list[Sentence]:
    in_sections = (
        sentence for each in answer.sections if each.writer for sentence in each.sentences
    )
    return [*answer.summary, *in_sections, *answer.withheld]


def remarks(section: Section, answer: Answer) -> Iterator[Line]:
    hits = [*answer.references, *answer.related, *answer.unread]
    has_hits = any(section.source in each.found_in for each in hits)
    if section.status == "empty" and not has_hits:
        yield Line("text", say("No evidence found here."))
    if section.disagrees and own_sentences(section, answer):
        text = say(
            "This section disagrees with the panel's verdict: its writer concluded “{answer}”. "
            "It is shown for comparison, and is not the answer.",
            answer=words.answer_name(section.conclusion, say("Not settled")),
        )
        yield Line("warning", text)
    if section.sentences and answer.withheld and not answer.summary:
        yield Line("quiet", say("These sentences did not fail, but they are not the answer."))


def opening(answer: Answer) -> Iterator[Line]:
    """The question and the one answer to it."""
    yield Line("title", answer.question)
    if answer.read_as:
        yield Line("quiet", say("Searched as: {question}", question=answer.read_as))
    yield from unjudged(answer)
    lines = [line for sentence in answer.summary for line in parts.sentence(sentence)]
    grounds: list[Line] = []
    if first := bottom_line(answer):
        _, *grounds = parts.sentence(first)
        del lines[: 1 + len(grounds)]
        yield Line("lead", first.text, mark=mark_of(first), citations=tuple(first.citations))
    elif finding := headline(answer):
        yield Line("lead", finding)
    yield Line("status", status(answer))
    # Under a warning, the bottom line's quotation would read as that warning's.
    yield from grounds
    yield from warnings(answer)
    yield from lines
    yield Line("quiet", parts.checks(answer.summary))


def _reason(text: str, answer: Answer) -> Line:
    """Its markers become citations, so that they open their references and bring their warnings."""
    numbers = {reference.number for reference in answer.references}
    cited = tuple(dict.fromkeys(map(int, _MARKER.findall(text))))
    ending = _CLOSING_MARKERS.search(text)
    if not (ending and numbers.issuperset(cited)):
        return Line("item", text)
    return Line("item", text[: ending.start()] + ending[1], citations=cited)


def design_of(study: Study) -> str:
    # A model's own words, which may be one of the terms that have a translation.
    design = (
        say(study.design) if study.design and study.design in get_args(Design) else study.design
    )
    return "; ".join(filter(None, [design, say("indirect") * (study.bears == "indirect")]))


def finding_of(study: Study) -> list[str]:
    """The reader's words, which earn no tick, then the source's, then an effect left undrawn."""
    lines = []
    if said := study.finding:
        quoted = [said.passage, *(each.text for each in said.more_passages)]
        if said.failed:
            lines.append(f"{MARKS[said.support]} {said.text} ({said.reason})")
        elif said.text not in quoted:
            lines.append(said.text)
        lines += (f"“{each}”" for each in quoted if each)
    if (effect := study.effect) and not plot.is_drawn(effect):
        lines.append(f"({effect.outcome}: {plot.figures(effect)})")
    return lines


def _row(study: Study) -> tuple[str, ...]:
    finding = " ".join(finding_of(study))
    cells = design_of(study), study.participants or "", finding, study.limits or ""
    return (f"[{study.reference}]", *cells)


def _section(section: Section, answer: Answer) -> Iterator[Line]:
    if lines := [
        *remarks(section, answer),
        *section_text(section, answer),
        *parts.searched(section),
    ]:
        yield Line(
            "heading", words.source_name(section.source, [*answer.references, *answer.related])
        )
        yield from lines


def _panel(decision: Decision) -> Iterator[Line]:
    unsettled = say("Not settled")
    verdict, *how = panel.verdict(decision, unsettled)
    yield Line("heading", say("Panel: {verdict}", verdict=verdict.text))
    yield from how
    for side in sorted(panel.sides(decision), key=lambda side: side.is_minority):
        name = words.answer_name(side.answer, unsettled)
        if side.answer != decision.answer:
            minority = say("Minority report: {answer}", answer=name)
            yield Line("heading", minority if side.is_minority else name)
        yield from panel.reasons(side.ballots)
    yield from panel.changes(decision, unsettled)
