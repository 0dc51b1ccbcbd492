"""Plan: from a question as it was typed to one that stands alone, and what to search for."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from itertools import chain
from typing import Annotated

from pydantic import BeforeValidator, Field, StrictStr

from medmagi.answer.anchors import Anchors, unnamed
from medmagi.core.language import has_japanese, say
from medmagi.core.prompts import quoted
from medmagi.errors import CallError
from medmagi.events import StageEvent
from medmagi.evidence.queries import is_verbatim, query_from
from medmagi.evidence.source import Query
from medmagi.models import Caller, Failover, Prompt
from medmagi.models.replies import Listed, ReplyForm, Unreadable, asked_for
from medmagi.results import Answer, Plan
from medmagi.text import lexicon
from medmagi.text.personal import Mention, PrivateWords, mentions, without_identifiers
from medmagi.text.sentences import plain
from medmagi.text.terms import search_words, tokens

_MOST_CONCEPTS, _MOST_SYNONYMS, _MOST_WORDS = 5, 8, 12
# The broad query keeps this many concepts, and a hit that lacks one of them is only related.
_KEY_CONCEPTS = 2
_LONGEST_QUESTION, _REPLY_TOKENS, _PARTS_TOKENS = 4000, 120, 150
_MOST_POINTS, _MOST_SEARCHES, _MOST_ASSUMED, _LONGEST_POINT = 12, 3, 3, 200
_SENTENCES_RECALLED = _MOST_BORROWED = 6
_FIRST_YEAR = 1900
_PRONOUNS = "it they them their this these about それ その これ この"
_NOTHING = ("none", "n/a", "na", "null", "unknown")


@dataclass(frozen=True)
class Planned:
    query: Query
    question: str
    """What later calls are given to answer: it stands alone, and has no identifiers."""
    plan: Plan | None = None
    """None where no model read the question."""
    further: Sequence[Query] = ()
    """For the parts of the question that `query` would miss."""

    @property
    def points(self) -> list[str]:
        return self.plan.points if self.plan else []

    @property
    def since(self) -> int | None:
        return self.plan.since if self.plan else None

    def in_full(self) -> str:
        """For a prompt: the question, and its points by number."""
        points = (f"{number}. {point}" for number, point in enumerate(self.points, 1))
        return quoted("question", "\n".join([self.question, *points]))

    @property
    def closed(self) -> bool | None:
        return self.plan.closed if self.plan else None


async def plan(
    planner: Failover, question: str, earlier: Answer | None = None, *, in_parts: bool = False
) -> Planned:
    """With no model, or none that replies, the search is for the question's own words.

    `in_parts` also plans what an answer must cover, which a search alone does not need.
    """
    caller = planner.caller
    if is_verbatim(question):
        planned = Planned(query_from(question), question)
    elif not planner.models:
        planned = _by_words(question, earlier)
    else:
        planned = await _by_model(planner, question, earlier, in_parts)
    if earlier and planned.question == question and not planned.plan:
        caller.note(say("With no model to plan, this was read without the earlier question."))
    return planned


async def plan_again(planner: Failover, planned: Planned) -> Query | None:
    """Another search, after one that found nothing that bears. None if there is no other."""
    tried = planned.query
    if not planned.plan:
        return None
    concepts = quoted("source", json.dumps(planned.plan.concepts, ensure_ascii=False))
    again = planner.caller.prompt("plan_again", tried=concepts)
    with suppress(CallError):
        made = await _ask_for_plan(planner, planned.question, after=f"\n\n{again}")
        query = _query(tried.text, tried.standalone, made)
        if query.concepts != tried.concepts:
            return replace(query, names_nobody=tried.names_nobody)
    widest = replace(tried, key_terms=tried.terms[:1], other_terms=(), beside=None)
    return widest if tried.terms[1:] else None


async def _by_model(
    planner: Failover, question: str, earlier: Answer | None, in_parts: bool
) -> Planned:
    caller = planner.caller
    caller.emit(StageEvent("refine", "running"))
    before = caller.prompt("plan_earlier", **_turn(earlier)) if earlier else ""
    try:
        made = await _ask_for_plan(planner, question, before=before, in_parts=in_parts)
    except CallError as error:
        caller.emit(StageEvent("refine", "error"))
        caller.note(say("The query was made by rule, since the model failed. {error}", error=error))
        return _by_words(question, earlier)
    if made.reuses and earlier and earlier.writer:
        planned = _as_before(question, earlier, made)
    else:
        planned = _verified(caller, question, earlier, made.model_copy(update={"reuses": False}))
    caller.emit(StageEvent("refine", "ok", detail=", ".join(planned.query.terms)))
    return planned


async def _ask_for_plan(
    planner: Failover, question: str, before: str = "", after: str = "", *, in_parts: bool = False
) -> Plan:
    caller = planner.caller
    parts = caller.prompt("plan_parts", today=date.today()) if in_parts else ""
    task = caller.prompt("plan", earlier=before, parts=parts, question=quoted("question", question))
    form = _PlanInParts if in_parts else _PlanReply
    # The reply repeats the question, which may be a whole case.
    reply_tokens = _REPLY_TOKENS + _PARTS_TOKENS * in_parts + len(question.encode()) // 3
    prompt = Prompt("", task + after, schema=form.json_schema(), reply_tokens=reply_tokens)
    return (await planner.complete(prompt, partial(_read, question), slot="refine"))[1].value


_Terms = Annotated[Listed[StrictStr], asked_for(most=_MOST_SYNONYMS)]
_Concepts = Annotated[Listed[_Terms], asked_for(most=_MOST_CONCEPTS)]
# Not "yes" or "no", which may be the model's answer to the question.
_Flag = Annotated[
    bool | None, BeforeValidator(lambda said: {"true": True, "false": False}.get(str(said).lower()))
]


class _PlanReply(ReplyForm):
    standalone: StrictStr
    closed: _Flag = None
    drugs: _Terms | None = None
    concepts: _Concepts


class _PlanInParts(_PlanReply):
    points: Annotated[Listed[StrictStr], asked_for(most=_MOST_POINTS)] = Field([])
    searches: Annotated[Listed[_Concepts], asked_for(most=_MOST_SEARCHES)] = Field([])
    assumed: Annotated[Listed[StrictStr], asked_for(most=_MOST_ASSUMED)] = Field([])
    period: str = ""
    since: int = 0
    form: str = ""
    reuses: _Flag = None


def _read(question: str, reply: str) -> Plan:
    said = _PlanInParts.found_in(reply, "concepts")
    standalone, concepts = " ".join(said.standalone.split()), _concepts(said.concepts)
    points = _phrases(said.points)[:_MOST_POINTS]
    # "Appraise this paper" has points, and nothing to search for.
    is_a_plan = (concepts or points or said.reuses) and any(map(str.isalnum, standalone))
    if not is_a_plan or len(standalone) > _LONGEST_QUESTION:
        raise Unreadable
    searches = (each for each in map(_concepts, said.searches) if each and each != concepts)
    made = Plan(
        standalone=standalone,
        closed=said.closed,
        concepts=concepts,
        points=points,
        searches=list(searches)[:_MOST_SEARCHES],
        assumed=_phrases(said.assumed)[:_MOST_ASSUMED],
        since=_first_year(said, question),
        form="".join(_phrases([said.form])),
        reuses=bool(said.reuses),
    )
    drugs = _plain_terms(said.drugs or ())[:_MOST_SYNONYMS]
    # Naming no drug differs from not saying, and so does naming them only in Japanese.
    if said.drugs is None or any(map(has_japanese, drugs)):
        return made
    return made.model_copy(update={"drugs": drugs})


def _first_year(said: _PlanInParts, question: str) -> int | None:
    """Only if the question's own words ask for it. A weak model makes one up, and hides papers."""
    period, subject = plain(said.period).casefold(), " ".join(chain(*said.concepts))
    is_quoted = any(map(str.isalnum, period)) and period in plain(question).casefold()
    is_asked = is_quoted and set(tokens(period)).isdisjoint(tokens(subject))
    is_a_year = _FIRST_YEAR <= said.since <= date.today().year
    return said.since if is_a_year and (is_asked or str(said.since) in question) else None


def _concepts(said: Sequence[Sequence[str]]) -> list[list[str]]:
    """Each begins with an English term, since most sources take no other."""
    groups = (sorted(_plain_terms(each), key=has_japanese) for each in said)
    concepts = [terms[:_MOST_SYNONYMS] for terms in groups if terms and not has_japanese(terms[0])]
    return concepts[:_MOST_CONCEPTS]


def _phrases(said: Sequence[str]) -> list[str]:
    texts = (" ".join(each.split())[:_LONGEST_POINT] for each in said)
    return list(dict.fromkeys(each for each in texts if each and each.lower() not in _NOTHING))


def _plain_terms(said: Sequence[str]) -> list[str]:
    """A model's text must not become operators or field tags."""
    texts = (text for text in said if text.lower() not in _NOTHING and any(map(str.isalnum, text)))
    terms = (" ".join(words) for words in map(search_words, texts) if 0 < len(words) <= _MOST_WORDS)
    return list({term.lower(): term for term in terms}.values())


def _query(text: str, standalone: str, made: Plan) -> Query:
    synonyms = {first: tuple(rest) for first, *rest in made.concepts}
    terms = tuple(synonyms)
    key, other = terms[:_KEY_CONCEPTS], terms[_KEY_CONCEPTS:]
    drugs = tuple(made.drugs) if "drugs" in made.model_fields_set else None
    return Query(text, key, other, synonyms=synonyms, standalone=standalone, drugs=drugs)


def _as_before(typed: str, earlier: Answer, made: Plan) -> Planned:
    """The earlier question and its points, in the form that is now asked for."""
    question, form = _asked(earlier), without_identifiers(made.form or typed)
    form = PrivateWords.among(mentions(typed)).hidden_in(form)
    before = earlier.plan or Plan(standalone=question)
    again = before.model_copy(update={"form": form, "reuses": True})
    return Planned(query_from(question), question, again)


def _turn(earlier: Answer) -> dict[str, str]:
    sentences = earlier.summary or [s for each in earlier.sections for s in each.sentences]
    said = [s.text for s in sentences if s.support in ("supported", "unchecked")]
    return {
        "earlier": quoted("question", _asked(earlier)),
        "answer": quoted("source", " ".join(said[:_SENTENCES_RECALLED])),
    }


def _by_words(question: str, earlier: Answer | None) -> Planned:
    """A follow-up that names too little, or that points back, borrows the earlier key terms."""
    own, leans = set(tokens(question)), len(query_from(question).key_terms) < _KEY_CONCEPTS
    leans = leans or bool(own.intersection(tokens(_PRONOUNS))) or question[:4].lower() == "and "
    before = query_from(unnamed(_asked(earlier))).key_terms if earlier and leans else ()
    borrowed = [term for term in before if not own.issuperset(tokens(term))][:_MOST_BORROWED]
    # In front, so that the question still ends as a question.
    text = f"{', '.join(borrowed)}: {question}" if borrowed else question
    return Planned(query_from(text), without_identifiers(text))


def _asked(earlier: Answer) -> str:
    return without_identifiers(earlier.read_as or earlier.question)


def _verified(caller: Caller, typed: str, earlier: Answer | None, made: Plan) -> Planned:
    """The asker's own words are answered, unless they identify someone or lean on a turn before."""
    anchors, own = Anchors.of(typed), _by_words(typed, earlier).question
    found = mentions(typed)
    if names_nobody := bool(found) and not earlier and _are_all_terms(found, made):
        found, own = [], typed
    hidden_in = PrivateWords.among(found).hidden_in
    worded = {name: hidden_in(getattr(made, name)) for name in ("standalone", "form")}
    listed = {name: list(map(hidden_in, getattr(made, name))) for name in ("points", "assumed")}
    made = made.model_copy(update={**worded, **listed})
    if not (is_anchored := anchors.are_in_wording(made)):
        made = made.model_copy(update={"assumed": [], "since": None})
    question, lost = own, anchors.names_lost(made, [each.text for each in found])
    made = _without(lost, made) if lost and is_anchored else made
    if earlier or found or lost:
        reworded = anchors.with_the_facts(made.standalone) if is_anchored else None
        if not reworded:
            caller.note(say("The model's wording strayed from the question, so yours was kept."))
        question = reworded or own
    text = f"{question} {typed}" if earlier else typed
    query = _query(text, made.standalone if is_anchored else own, made)
    query = replace(query, names_nobody=names_nobody)
    parts = (made.model_copy(update={"concepts": each}) for each in made.searches * is_anchored)
    # The whole question would rank a library's hits for each part alike.
    further = [_query(text, " ".join(c[0] for c in each.concepts), each) for each in parts]
    further = [replace(each, names_nobody=names_nobody) for each in further]
    # A follow-up's subject may be in the turn before it.
    query = _anchored(query, Anchors.of(question) if earlier else anchors, made)
    return Planned(query, question, made, further)


def _without(names: Sequence[str], made: Plan) -> Plan:
    """What a model took out of the question is no more fit for a part of it."""
    named = re.compile(rf"\b(?:{'|'.join(map(re.escape, names))})\b", re.I)

    def cleaned(texts: Sequence[str]) -> list[str]:
        return _phrases([named.sub("", text) for text in texts])

    searches = (_concepts(list(map(cleaned, each))) for each in made.searches)
    parts = {"points": cleaned(made.points), "assumed": cleaned(made.assumed)}
    return made.model_copy(update={**parts, "searches": [*filter(None, searches)]})


def _are_all_terms(found: Sequence[Mention], made: Plan) -> bool:
    """Rules cannot tell Kenya from a patient. A model can, and is told to leave patients out."""
    kept = plain(made.standalone).lower()
    searched = plain(" ; ".join([*made.drugs, *chain(*made.concepts)])).lower()
    return all(
        each.is_by_spelling and each.text.lower() in kept and each.text.lower() in searched
        for each in found
    )


def _anchored(query: Query, anchors: Anchors, made: Plan) -> Query:
    """Beside terms that lost the subject, the question's own words are searched."""
    if anchors.are_in_terms(made) or not (terms := anchors.own_terms(made)):
        return query
    key, other = tuple(terms[:_KEY_CONCEPTS]), tuple(terms[_KEY_CONCEPTS:])
    own_drugs = [word for word in anchors.words if lexicon.look_up(word).is_a_drug]
    drugs = None if query.drugs is None else tuple(dict.fromkeys([*own_drugs, *query.drugs]))
    return replace(query, key_terms=key, other_terms=other, synonyms={}, drugs=drugs, beside=query)
