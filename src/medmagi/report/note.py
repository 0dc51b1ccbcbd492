"""An answer as plain text for a patient's chart or an e-mail, with the references that it cites."""

from collections.abc import Iterator

from medmagi.core.language import say
from medmagi.report import ask, cautions, parts, words
from medmagi.report.lines import MARKS, Line, one_line
from medmagi.results import Answer, Reference, Sentence

_AUTHORS_NAMED = 3


def to_note(answer: Answer) -> str:
    lines = list(cautions.after_citations(_body(answer), answer.references))
    numbers = {number for line in lines for number in line.citations}
    numbers |= {number for passage in ask.passages(answer) for number in passage.citations}
    if cited := [each for each in answer.references if each.number in numbers]:
        lines.append(Line("heading", say("References")))
    for reference in cited:
        lines.append(Line("item", f"[{reference.number}] {_citation(reference)}"))
        lines += cautions.on_reference(reference)
    lines += [Line("heading", words.disclaimer()), *parts.legend(_sentences(answer))]
    return "".join(_text(line) for line in lines if not line.is_empty)


def _sentences(answer: Answer) -> list[Sentence]:
    written = (section for section in answer.answering_sections if section.writer)
    return answer.summary or [sentence for each in written for sentence in each.sentences]


def _body(answer: Answer) -> Iterator[Line]:
    lines = list(ask.opening(answer))
    for section in [] if answer.summary else answer.answering_sections:
        lines += [*ask.remarks(section, answer), *ask.section_text(section, answer)]
    # A passage's details are its document's year and design.
    return (line for line in lines if line.kind != "detail" or ask.passages(answer))


def _citation(reference: Reference) -> str:
    authors = ", ".join(reference.authors[:_AUTHORS_NAMED])
    pieces = [
        authors + (", et al" if reference.authors[_AUTHORS_NAMED:] else ""),
        reference.title or reference.id,
        reference.venue,
        ", ".join(cautions.plain_labels(reference)),
        reference.pmid and f"PMID {reference.pmid}",
        f"doi:{reference.doi}" if reference.doi else reference.url or reference.id,
    ]
    return ". ".join(dict.fromkeys(piece.rstrip(".") for piece in pieces if piece))


def _text(line: Line) -> str:
    sign = MARKS[line.mark] if line.mark else "!" if line.kind == "warning" else ""
    if line.mark in ("unsupported", "contradicted"):
        # A sign alone is easily lost once the text is edited.
        sign += f" ({words.support_name(line.mark)})"
    cited = "".join(f"[{number}]" for number in line.citations)
    gap = "\n" if line.kind in ("heading", "lead") else ""
    return (
        gap + " ".join(filter(None, [sign, *map(one_line, (line.label, line.text)), cited])) + "\n"
    )
