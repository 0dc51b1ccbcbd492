"""Vetoes and doubts: what code makes of a sentence before any seat sees it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from medmagi.checking import doses, figures
from medmagi.checking.copies import changed_copy
from medmagi.checking.figures import figures_in
from medmagi.checking.quotes import Cited, Part, passage_of
from medmagi.core.language import say
from medmagi.evidence.prompting import SUPERSEDED
from medmagi.results import Passage, Sentence, Support
from medmagi.text.citations import without_markers
from medmagi.text.gaps import has_a_gap
from medmagi.text.quantities import Quantity, layout_with_units, row_with_units
from medmagi.text.sentences import Span
from medmagi.text.terms import tokens

# Past these, the text is a table or a dump and no sentence.
_LONGEST_SENTENCE, _MOST_FIGURES = 3000, 100
_MOST_NAMED = 5


@dataclass(frozen=True)
class Doubt:
    text: str
    support: Support = "unchecked"
    """What the sentence is if no seat judges it."""
    passage: Passage | None = None


@dataclass(frozen=True)
class Claim:
    sentence: Sentence
    parts: Sequence[Part] = ()
    """What it cites. Empty once it is vetoed, as no seat is then asked."""
    copied: Passage | None = None
    """Where the source has these very words."""
    doubts: Sequence[Doubt] = ()
    needs_a_judge: bool = False
    """Whether even a true copy does: in an answer, it may be of a passage about someone else."""
    bound: str | None = None
    """How sure it may be, where the weighing of the evidence limits that."""

    def unjudged(self) -> Sentence:
        """Its mark when no seat has judged it."""
        sentence = self.sentence.model_copy(update={"doubts": [d.text for d in self.doubts]})
        if not self.parts:
            return sentence
        if doubt := next(iter(self.doubts), None):
            shown = doubt.passage or self.copied
            return judged(sentence, doubt.support, doubt.text, [shown] if shown else [])
        if self.copied:
            support: Support = "unchecked" if self.needs_a_judge else "supported"
            return judged(sentence, support, None, [self.copied], basis="quoted")
        return sentence

    def closest(self) -> Passage | None:
        """By words alone, for a person to judge by where no seat could."""
        words = set(tokens(self.sentence.text))
        places = ((part, span) for part in self.parts for span in part.spans)
        best = max(places, key=lambda at: len(words.intersection(tokens(at[1].text))), default=None)
        return best and passage_of(best[0].reference, best[1].start, best[1].end)


def judged(
    sentence: Sentence,
    support: Support,
    reason: str | None,
    passages: Sequence[Passage] = (),
    **more: object,
) -> Sentence:
    update = {"support": support, "reason": reason, **more}
    if passages:
        first, *rest = passages
        update |= {"passage": first.text, "passage_in": first.reference, "more_passages": rest}
        update |= {"start": first.start, "end": first.end}
    return sentence.model_copy(update=update)


def claims_of(sentences: Sequence[Sentence], cited: Cited, question: str) -> list[Claim]:
    """Each sentence is read in the light of the one before."""
    claims: list[Claim] = []
    for sentence in sentences:
        claim = _claim(sentence, cited, question)
        if claims and _changes_subject(claim, claims[-1], cited):
            doubt = Doubt(say("The source says this, but perhaps of something else."))
            claim = replace(claim, doubts=[*claim.doubts, doubt])
        claims.append(claim)
    return claims


def wrong_doses(text: str, cited: Cited, question: str) -> list[str]:
    """For a remark that cites nothing in particular, such as a seat's reason."""
    if not any(each.is_dose for each in figures_in(text)):
        return []
    usable = [number for number, reference in cited.references.items() if reference.usable]
    source = _Source(cited.parts_for(text, usable, None), question)
    return list(dict.fromkeys(doubt.text for doubt in source.wrong_doses(text)))


def not_from_doubtful_text(sentence: Sentence, cited: Cited) -> Sentence:
    """No seat can vouch for a passage with a gap, or for a dose on a page that may be misread."""
    if not sentence.basis or sentence.support not in ("supported", "unchecked"):
        return sentence
    places = [(sentence.passage_in, sentence.start, sentence.end)]
    places += [(each.reference, each.start, each.end) for each in sentence.more_passages]
    doubt = next(filter(None, (cited.references[n].doubt_at(*at) for n, *at in places if n)), None)
    if any(map(has_a_gap, [sentence.passage or "", *(p.text for p in sentence.more_passages)])):
        reason = say(doubt) if doubt else say("A part of this passage could not be read.")
    elif doubt and any(each.is_dose for each in figures_in(sentence.text)):
        reason = say(doubt)
    else:
        return sentence
    doubts = [*sentence.doubts, reason]
    return judged(sentence, "unchecked", reason, basis=None, certified_by=[], doubts=doubts)


def with_its_edition(sentence: Sentence, cited: Cited) -> Sentence:
    """An earlier edition does say so, but the later one may not."""
    source = cited.references.get(sentence.passage_in or 0)
    if not source or SUPERSEDED not in source.notices:
        return sentence
    doubt = say(
        "Take care: this is from the edition of {date}, and there is a later one.",
        date=source.date or source.year,
    )
    return sentence.model_copy(update={"doubts": [*sentence.doubts, doubt]})


def dose_not_quoted(claim: Claim, passages: Sequence[Passage], question: str) -> str | None:
    """A dose of the claim that these passages, their headings and the question do not give."""
    ours = [each for each in figures_in(claim.sentence.text) if each.is_dose]
    if not ours:
        return None

    def quoted_in(part: Part) -> list[Span]:
        own = [each for each in passages if each.reference == part.reference.number]
        return [s for s in part.spans if any(each.start <= s.start < each.end for each in own)]

    quoted = _Source([replace(part, spans=quoted_in(part)) for part in claim.parts], question)
    # How often may be said apart from how much.
    often = [each for each in _Source(claim.parts, "").given if each.is_frequency]
    source, asked = [*quoted.figures, often], figures_in(question) or _sizes(claim.sentence.text)
    return next((dose.text for dose in ours if doses.is_wrong_dose(dose, source, asked)), None)


def _claim(sentence: Sentence, cited: Cited, question: str) -> Claim:
    if sentence.support != "unchecked":
        return Claim(sentence)
    # An uncited sentence may be a limit, which speaks of all the sources at once.
    numbers = sentence.citations or list(cited.references)
    usable = [number for number in numbers if cited.references[number].usable]
    copied = _verbatim(sentence.text, cited, usable)
    withdrawn = None if copied else _verbatim(sentence.text, cited, sorted({*numbers} - {*usable}))
    if withdrawn or not usable:
        reason = say("Its source was retracted, is a notice, or has no text.")
        return Claim(judged(sentence, "unsupported", reason, [withdrawn] if withdrawn else []))
    if sentence.citations:
        sentence = sentence.model_copy(update={"citations": usable})
    parts = cited.parts_for(sentence.text, usable, copied)
    if copied:
        return Claim(sentence, parts, copied, list(_disowned(copied, cited)))
    if len(sentence.text) > _LONGEST_SENTENCE or len(figures_in(sentence.text)) > _MOST_FIGURES:
        return Claim(
            judged(sentence, "unsupported", say("It is too long to check as one sentence."))
        )
    return _retold(sentence, _Source(parts, question))


def _retold(sentence: Sentence, source: "_Source") -> Claim:
    altered = list(source.altered(sentence.text))
    if wrong := list(source.wrong_doses(sentence.text)):
        veto = next((doubt for doubt in altered if doubt.support == "contradicted"), wrong[0])
        shown = [veto.passage] if veto.passage else []
        return Claim(judged(sentence, veto.support, veto.text, shown))
    doubts = [*altered, *source.unstated(sentence.text)]
    if sentence.kind == "limit":
        doubts = [replace(doubt, support="unchecked") for doubt in doubts]
    elif source.uses_the_question(sentence.text):
        sentence = sentence.model_copy(update={"kind": "applied"})
    worst_first = sorted(doubts, key=lambda doubt: doubt.support == "unchecked")
    return Claim(sentence, source.parts, None, worst_first)


def _verbatim(text: str, cited: Cited, numbers: Sequence[int]) -> Passage | None:
    wordings = dict.fromkeys([text, without_markers(text)])
    return next(filter(None, (cited.verbatim(wording, numbers) for wording in wordings)), None)


def _disowned(copied: Passage, cited: Cited) -> Iterator[Doubt]:
    text = cited.texts[copied.reference]
    if lead := text.disowned_by(text.spans[text.place_at(copied.start)]):
        yield Doubt(say("Take care: the source lists this under “{lead}”", lead=lead))


def _changes_subject(claim: Claim, before: Claim, cited: Cited) -> bool:
    """Two true sentences make a false text when "It" comes to mean another drug."""
    ours, last = claim.copied, before.copied
    if not ours or not ours.text.startswith(("It ", "They ", "本剤")):
        return False
    text = cited.texts[ours.reference]
    is_beside = last and last.reference == ours.reference
    return not (last and is_beside and text.place_at(last.end - 1) + 1 == text.place_at(ours.start))


class _Source:
    """The text that one sentence is held to, and the question."""

    def __init__(self, parts: Sequence[Part], question: str) -> None:
        self.parts, self._asked = parts, figures_in(question)
        self.places = [(p, span) for p in parts for span in p.spans if not span.is_question]
        self._texts = [_readable(span)[: 4 * _LONGEST_SENTENCE] for _, span in self.places]

    @cached_property
    def figures(self) -> list[Sequence[Quantity]]:
        """Of each sentence, and then of the titles, years, remarks and headings."""
        titles = [f"{part.reference.title} ({part.reference.year or ''})" for part in self.parts]
        titles += [part.remark for part in self.parts if part.remark]
        trails = (part.whole.outline.over(span.start) for part, span in self.places)
        headings = dict.fromkeys([*titles, *(each.text for trail in trails for each in trail)])
        return [figures_in(text) for text in [*self._texts, *headings]]

    @cached_property
    def given(self) -> list[Quantity]:
        return [figure for sentence in self.figures for figure in sentence]

    def wrong_doses(self, text: str) -> Iterator[Doubt]:
        for dose in figures_in(text):
            if doses.is_wrong_dose(dose, self.figures, self._asked or _sizes(text)):
                reason = doses.described(dose, self.given)
                yield Doubt(reason, "unsupported", self._nearest(text, dose))

    def altered(self, text: str) -> Iterator[Doubt]:
        # Prose that shares a row's few words is no copy of it.
        alike = [each if ("|" in each) == ("|" in text) else "" for each in self._texts]
        if found := changed_copy(text, alike):
            place, change = found
            part, span = self.places[place]
            # Under "Do not:", a copy that gains a "not" is the faithful one.
            is_led = change.adds_negation and part.whole.headings_over(span)
            support: Support = "contradicted" if change.reverses and not is_led else "unchecked"
            yield Doubt(change.text, support, self._passage(place))

    def unstated(self, text: str) -> Iterator[Doubt]:
        ours = [each for each in figures_in(text) if not each.is_incidental]
        given = [*self.given, *self._asked]
        missing = [
            q for q in ours if not (figures.is_given(q, given) or doses.is_understood(q, given))
        ]
        # The sentence's own true figures may come from several of the source's.
        operands = [*self.figures, [each for each in ours if each not in missing]]
        for figure in missing[:_MOST_NAMED]:
            if pair := figures.worked_from(figure, operands, self._asked):
                worked = say(
                    "The source does not print {what}; it may be worked out from {a} and {b}.",
                    what=figure.text,
                    a=pair[0].text,
                    b=pair[1].text,
                )
                yield Doubt(worked)
            else:
                lacking = say("The cited text does not say {what}.", what=figure.text)
                yield Doubt(lacking, "unsupported", self._nearest(text, figure))

    def uses_the_question(self, text: str) -> bool:
        theirs = (each for each in figures_in(text) if figures.is_given(each, self._asked))
        return any(
            not each.is_incidental and not figures.is_given(each, self.given) for each in theirs
        )

    def _nearest(self, text: str, missing: Quantity) -> Passage | None:
        """The sentence most like the claim among those with a figure of the missing kind."""
        words = set(text.lower().split())
        shared = {
            place: len(words.intersection(sentence.lower().split()))
            for place, sentence in enumerate(self._texts)
            if any(_kind(each) == _kind(missing) for each in self.figures[place])
        }
        return self._passage(max(shared, key=shared.__getitem__)) if shared else None

    def _passage(self, place: int) -> Passage:
        part, span = self.places[place]
        return passage_of(part.reference, span.start, span.end)


def _sizes(text: str) -> list[Quantity]:
    """With no question to give the patient's weight, a sentence may state its own."""
    return [each for each in figures_in(text) if not (each.is_dose or each.is_frequency)]


def _readable(span: Span) -> str:
    if span.is_laid_out:
        return layout_with_units(span.text)
    if span.names_columns:  # What a column's heading says holds in every row.
        return span.text.replace("|", ";")
    return row_with_units(span.text, span.columns) if span.text.startswith("|") else span.text


def _kind(figure: Quantity) -> tuple[bool, ...]:
    return figure.is_dose, figure.is_frequency, figure.unit is None
