"""The checks that need no model. They can object; only a verbatim sentence passes outright."""

import re
from collections.abc import Sequence

from medmagi.answer.checking.objections import objection
from medmagi.answer.checking.quotes import passage_of, readings
from medmagi.answer.checking.shelf import Part, Shelf
from medmagi.answer.citations import without_markers
from medmagi.language import say
from medmagi.results import Passage, Sentence, Support

_LEANS_ON_THE_LAST = re.compile(
    r"(?:It|They|He|She)\b"
    r"(?! (?:is|was|has been|seems|appears|remains)\b.{0,40}\b(?:that|to|whether)\b)"
    r"|Th(?:is|at|e latter) (?:drug|treatment|dose|agent)\b|本剤|この薬|同剤"
)
# Past this, the text is a table or a dump and no sentence.
_LONGEST_SENTENCE = 3000


def check_by_rule(sentences: Sequence[Sentence], shelf: Shelf, *, as_prose: bool) -> list[Sentence]:
    """`as_prose` reads each sentence in the light of the one before; quotations stand alone."""
    checked: list[Sentence] = []
    for sentence in sentences:
        before = checked[-1] if checked and as_prose else None
        is_open = sentence.support == "unchecked"
        checked.append(_checked(sentence, shelf, before) if is_open else sentence)
    return checked


def judged(
    sentence: Sentence, support: Support, reason: str | None, passages: Sequence[Passage] = ()
) -> Sentence:
    update: dict[str, object] = {"support": support, "reason": reason}
    if passages:
        first, *more = passages
        update |= {"passage": first.text, "passage_in": first.reference, "more_passages": more}
        update |= {"start": first.start, "end": first.end}
    return sentence.model_copy(update=update)


def headings_of(parts: Sequence[Part]) -> list[str]:
    titles = [f"{part.reference.title} ({part.reference.year or ''})" for part in parts]
    trails = (part.whole.outline.over(span.start) for part in parts for span in part.spans)
    return list(dict.fromkeys([*titles, *(heading.text for trail in trails for heading in trail)]))


def _checked(sentence: Sentence, shelf: Shelf, before: Sentence | None) -> Sentence:
    if not sentence.citations:
        return judged(sentence, "unsupported", say("It cites no source."))
    usable = [number for number in sentence.citations if shelf.references[number].usable]
    if found := _verbatim(sentence.text, shelf, usable):
        if _changes_subject(sentence, found, before, shelf):
            reason = say("The source says this, but perhaps of something else.")
            return judged(sentence, "unchecked", reason, [found])
        return judged(sentence, "supported", None, [found])
    withdrawn = _verbatim(sentence.text, shelf, sorted({*sentence.citations} - {*usable}))
    if withdrawn or not usable:
        reason = say("Its source was retracted, is a notice, or has no text.")
        return judged(sentence, "unsupported", reason, [withdrawn] if withdrawn else [])
    if lead := shelf.lead_of(without_markers(sentence.text), usable):
        reason = say("Take care: the source lists this under “{lead}”", lead=" ".join(lead.split()))
        sentence = judged(sentence, "unchecked", reason)
    return _with_objection(sentence.model_copy(update={"citations": usable}), shelf)


def _verbatim(text: str, shelf: Shelf, numbers: Sequence[int]) -> Passage | None:
    wordings = dict.fromkeys([text, without_markers(text)])
    return next(filter(None, (shelf.verbatim(wording, numbers) for wording in wordings)), None)


def _changes_subject(
    sentence: Sentence, found: Passage, before: Sentence | None, shelf: Shelf
) -> bool:
    """Two true sentences make a false text when "It" comes to mean another drug."""
    if before is None or not _LEANS_ON_THE_LAST.match(sentence.text):
        return False
    if before.passage_in != found.reference or before.end is None or before.end > found.start:
        return True
    return "." in shelf.references[found.reference].text[before.end : found.start]


def _with_objection(sentence: Sentence, shelf: Shelf) -> Sentence:
    if len(sentence.text) > _LONGEST_SENTENCE:
        return judged(sentence, "unsupported", say("It is too long to check as one sentence."))
    parts = shelf.parts_for(sentence.text, sentence.citations)
    said = [
        (part.reference, span, text[: 4 * _LONGEST_SENTENCE])
        for part in parts
        for span in part.spans
        for text in ([] if span.is_question else readings(span, part.whole))
    ]
    texts = [text for _, _, text in said]
    found = objection(sentence.text, texts, headings_of(parts))
    if found is None:
        return sentence
    shown = [] if found.place is None else [said[found.place]]
    passages = [passage_of(reference, span.start, span.end) for reference, span, _ in shown]
    return judged(sentence, found.support, found.reason, passages)
