"""The outline of an answer: its paragraph, outcomes, dissent and references, then its grounds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from medmagi.core.language import say
from medmagi.report import decision as panel
from medmagi.report import opening, outcomes, parts, quotations, studies, words
from medmagi.report.lines import Line, headed, sections, without_folds
from medmagi.results import Answer, Decision, Passage, Reference, Section, Sentence

RESULT = Answer


def outline(answer: Answer) -> Iterator[Line]:
    lines = [*opening.lines(answer), *_findings(answer)]
    is_bare = not (answer.summary or any(section.sentences for section in answer.sections))
    hits = Line("heading", say("Found, but not used"))
    lines += headed(hits, parts.hits(answer.related)) if is_bare else ()
    lines += _panel(decision, answer) if (decision := opening.verdict(answer)) else ()
    lines += (line for section in answer.sections for line in _section(section, answer))
    lines += _objections(answer)
    drawn = [each for line in without_folds(lines) for each in (line, *line.within)]
    lines += _references(answer, drawn)
    is_stopped = answer.was_stopped("read")
    unread = say("Found, but not read") if is_stopped else say("Found, but could not be read")
    lines += headed(Line("heading", unread, name="unread"), parts.hits(answer.unread))
    lines += _grounds(answer)
    # With no answer the hits are the result.
    hits = Line("fold" if answer.summary else "heading", say("Also found, but not used"))
    lines += () if is_bare else headed(hits, parts.hits(answer.related))
    # Folds come last, so that the answer reads the same with them and without.
    for section in sorted(sections(lines), key=lambda section: section[0].kind == "fold"):
        yield from section
    yield from parts.footer(answer, _sources_notes(answer))
    yield from parts.legend(line.mark for line in drawn if line.mark)
    yield Line("quiet", words.disclaimer(), name="disclaimer")


def _findings(answer: Answer) -> list[Line]:
    certainty, rated = answer.certainty, outcomes.rated(answer)
    told = {reason for _, each in rated for reason in each.reasons}
    untold = [each for each in certainty.reasons if each not in told] if certainty else []
    reasons = [parts.with_citations("item", each, answer.references) for each in untold]
    title = say("Why the certainty is {level}", level=say(certainty.level)) if certainty else ""
    provenance, plots = outcomes.provenance(answer), outcomes.plots(answer)
    if not answer.outcomes:
        return [*headed(Line("heading", title, name="why"), reasons), *plots, provenance]
    lines = [*outcomes.tables(answer), provenance, *plots]
    if answer.plan and answer.plan.reuses:  # the earlier answer has shown them
        lines = [replace(each, kind="fold") if each.kind == "heading" else each for each in lines]
    why = Line("fold", say("Reasons for the certainty"), name="why")
    return lines + headed(why, [*reasons, *outcomes.other_reasons(answer)])


def _panel(decision: Decision, answer: Answer) -> Iterator[Line]:
    """The seats that agree with the answer are folded away. Dissent never is."""
    unsettled = say("Not settled")
    verdict, *how = panel.verdict(decision, unsettled)
    is_told = opening.has_a_bottom_line(answer)
    is_doubtful = decision.distinct_models == 1 or any(line.kind == "warning" for line in how)
    title = say("Panel: {verdict}", verdict=verdict.text) if not is_told else say("The panel")
    is_folded = is_told and not is_doubtful
    yield Line("fold" if is_folded else "heading", title, name="panel")
    yield from how
    for side in sorted(panel.sides(decision), key=lambda side: side.lost):
        title = panel.side_heading(decision, side, unsettled)
        agrees = is_told and side.answer == decision.answer
        if side.lost:
            yield Line("heading", title, name="dissent")
        elif not (agrees and is_folded):
            yield Line("fold" if agrees else "heading", title, name="panel")
        yield from panel.reasons(side.ballots, answer.references)
    if decision.changes and (changes := [*panel.changes(decision, unsettled)]):
        yield from headed(Line("fold", changes[0].text), changes[1:]) if is_told else changes


def _section(section: Section, answer: Answer) -> list[Line]:
    """A source has a heading only for what is not said above. With no answer, so have queries."""
    own = opening.own_sentences(section, answer)
    lines = [*_remarks(section, answer)]
    if not section.writer:
        lines += _under_titles(own, answer)
    for each in own if section.writer else ():
        said, *grounds = parts.sentence(each, answer.references)
        lines += [said] if answer.summary and not each.failed else [said, *grounds]
    if answer.was_stopped("read") and any(
        section.source in each.found_in for each in answer.unread
    ):
        section = section.model_copy(update={"error": None})  # that its hits could not be read
    if not answer.summary:
        lines += parts.searched(section)
    elif section.error:
        lines.append(Line("warning", section.error))
    name = "source" if section.writer else "source closest"
    return headed(Line("heading", _source_name(section, answer), name=name), lines)


def _source_name(section: Section, answer: Answer) -> str:
    return words.source_name(section.source, [*answer.references, *answer.related])


def _sources_notes(answer: Answer) -> Iterator[str]:
    """Each once, since the writer's notes are kept with every source that it drew on."""
    names: dict[str, list[str]] = {}
    for section in answer.sections if answer.summary else ():
        for note in section.notes:
            names.setdefault(note, []).append(_source_name(section, answer))
    for note in (each for each in names if each not in answer.notes):
        yield (
            note
            if len(names[note]) == len(answer.sections)
            else f"{', '.join(names[note])}: {note}"
        )


def _remarks(section: Section, answer: Answer) -> Iterator[Line]:
    if not answer.summary:
        yield from _found_nothing(section, answer)
    if section.disagrees and opening.own_sentences(section, answer):
        text = say(
            "This section disagrees with the panel's verdict: its writer concluded “{answer}”. "
            "It is shown for comparison, and is not the answer.",
            answer=words.answer_name(section.conclusion, say("Not settled")),
        )
        yield Line("warning", text)
    if section.sentences and answer.withheld and not answer.summary:
        yield Line("quiet", say("These sentences did not fail, but they are not the answer."))


def _found_nothing(section: Section, answer: Answer) -> Iterator[Line]:
    hits = [*answer.references, *answer.related, *answer.unread]
    if section.status == "empty" and not any(section.source in each.found_in for each in hits):
        yield Line("text", say("No evidence found here."))


def _under_titles(quoted: Sequence[Sentence], answer: Answer) -> Iterator[Line]:
    for cited, group in groupby(quoted, lambda each: each.citations):
        own = list(group)
        spans = [span for each in own for span in parts.said(each, ()).spans]
        for source in (each for each in answer.references if each.number in cited):
            yield from parts.document(source, source.number, parts.pages(source, spans))
        for each in own:
            # Its text may be cut shorter than the passage that it opens.
            place = {"reference": cited[0], "start": each.start or 0, "end": each.end or 0}
            passage = Passage(text=each.text, **place)
            yield from quotations.of(passage, answer.references, each.heading)


def _checked(answer: Answer) -> list[Sentence]:
    """Every sentence that stands above without its grounds, once."""
    written = (each for each in answer.sections if each.writer and answer.summary)
    own = (sentence for each in written for sentence in each.sentences)
    said = [*answer.summary, *(row.finding for row in answer.outcomes), *own]
    return [each for place, each in enumerate(said) if not each.failed and each not in said[:place]]


def _objections(answer: Answer) -> Iterator[Line]:
    lines: list[Line] = []
    for each in _checked(answer):
        lines += headed(parts.said(each, answer.references), parts.objections(each))
    yield from headed(Line("heading", say("Read with care"), name="doubts"), lines)
    lines = [line for each in answer.withheld for line in parts.sentence(each, answer.references)]
    title = say("Withheld: not part of the answer")
    yield from headed(Line("heading", title, name="withheld"), lines)


def _references(answer: Answer, above: Sequence[Line]) -> Iterator[Line]:
    """Those that are not set out above already."""
    named, spans = {line.opens for line in above}, [span for line in above for span in line.spans]
    listed = [each for each in answer.references if each.number not in named]
    return parts.references(listed, lambda each: [_extent(each, answer), parts.pages(each, spans)])


def _extent(reference: Reference, answer: Answer) -> str:
    names = {
        "abstract": say("abstract only"),
        "cut abstract": say("abstract only, which may be cut off"),
        "parts": say("read in part"),
        "whole": say("read whole"),
    }
    return names.get(outcomes.extent(reference, answer), "")


def _grounds(answer: Answer) -> Iterator[Line]:
    checked, references = _checked(answer), answer.references
    lines = [Line("quiet", parts.checks(checked))]
    for each in checked:
        lines += [parts.said(each, references), *parts.grounds(each, references)]
    yield from headed(Line("fold", say("Passages"), name="passages"), lines)
    yield from headed(Line("fold", say("Studies"), name="studies"), studies.notes(answer))
    lines = []
    for section in answer.sections if answer.summary else ():
        name = Line("text", "", label=_source_name(section, answer))
        lines += headed(name, [*_found_nothing(section, answer), *parts.queries(section)])
    yield from headed(Line("fold", say("How it was searched"), name="searches"), lines)
