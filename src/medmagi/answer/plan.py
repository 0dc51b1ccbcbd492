"""Plan: from a question as it was typed to one that stands alone, and what to search for."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

from medmagi.answer.anchoring import Anchors
from medmagi.core.language import has_japanese, say
from medmagi.core.prompts import quoted
from medmagi.errors import CallError
from medmagi.events import StageEvent
from medmagi.evidence.queries import is_verbatim, query_from
from medmagi.evidence.source import Query
from medmagi.models import Caller, Failover, Prompt, Unreadable, json_object, object_schema
from medmagi.panel.briefs import TEXT
from medmagi.results import Answer, Plan
from medmagi.text import lexicon
from medmagi.text.personal import Mention, PrivateWords, hidden, mentions, without_identifiers
from medmagi.text.sentences import plain
from medmagi.text.terms import search_words, tokens

_MOST_CONCEPTS, _MOST_SYNONYMS, _MOST_WORDS = 5, 8, 12
# Bounded, since a small model will go on with a list for as long as it may.
_TERMS = {"type": "array", "items": TEXT, "maxItems": _MOST_SYNONYMS}
_SCHEMA = object_schema(
    standalone=TEXT,
    closed={"type": "boolean"},
    drugs=_TERMS,
    concepts={"type": "array", "items": _TERMS, "maxItems": _MOST_CONCEPTS},
)
# The broad query keeps this many concepts, and a hit that lacks one of them is only related.
_KEY_CONCEPTS = 2
_LONGEST_QUESTION, _REPLY_TOKENS = 4000, 120
_SENTENCES_RECALLED = _MOST_BORROWED = 6
_PRONOUNS = "it they them their this these about それ その これ この"
_NOTHING = ("none", "n/a", "na", "null", "unknown")


@dataclass(frozen=True)
class Planned:
    query: Query
    question: str
    """What later calls are given to answer: it stands alone, and has no identifiers."""
    plan: Plan | None = None
    """None where no model read the question."""

    @property
    def closed(self) -> bool | None:
        return self.plan.closed if self.plan else None


async def plan(planner: Failover, question: str, earlier: Answer | None = None) -> Planned:
    """With no model, or none that replies, the search is for the question's own words."""
    caller = planner.caller
    if is_verbatim(question):
        return Planned(query_from(question), question)
    if not planner.models:
        return _by_words(question, earlier)
    caller.emit(StageEvent("refine", "running"))
    try:
        planned = await _by_model(planner, question, earlier)
    except CallError as error:
        caller.emit(StageEvent("refine", "error"))
        caller.note(say("The query was made by rule, since the model failed. {error}", error=error))
        return _by_words(question, earlier)
    caller.emit(StageEvent("refine", "ok", detail=", ".join(planned.query.terms)))
    return planned


async def plan_again(planner: Failover, planned: Planned) -> Query | None:
    """Another search, after one that found nothing that bears. None if there is no other."""
    caller, tried = planner.caller, planned.query
    if not planned.plan:
        return None
    concepts = quoted("source", json.dumps(planned.plan.concepts, ensure_ascii=False))
    task = f"{_task(planner, planned.question)}\n\n{caller.prompt('plan_again', tried=concepts)}"
    prompt = Prompt("", task, schema=_SCHEMA, reply_tokens=_reply_tokens(planned.question))
    try:
        _, reply = await planner.complete(prompt, _read, slot="refine")
        query = _query(tried.text, tried.standalone, reply.value)
        query = replace(query, names_nobody=tried.names_nobody)
    except CallError:
        query = tried
    if query.concepts != tried.concepts:
        return query
    widest = replace(tried, key_terms=tried.terms[:1], other_terms=(), beside=None)
    return widest if tried.terms[1:] else None


async def _by_model(planner: Failover, question: str, earlier: Answer | None) -> Planned:
    task = _task(planner, question, earlier)
    prompt = Prompt("", task, schema=_SCHEMA, reply_tokens=_reply_tokens(question))
    made = (await planner.complete(prompt, _read, slot="refine"))[1].value
    return _verified(planner.caller, question, earlier, made)


def _verified(caller: Caller, typed: str, earlier: Answer | None, made: Plan) -> Planned:
    """The asker's own words are answered, unless they identify someone or lean on a turn before."""
    anchors, own = Anchors.of(typed), _by_words(typed, earlier).question
    found = mentions(typed)
    if names_nobody := bool(found) and not earlier and _are_all_terms(found, made):
        found, own = [], typed
    hidden_in = PrivateWords.among(found).hidden_in
    made = made.model_copy(update={"standalone": hidden_in(made.standalone)})
    is_anchored = anchors.are_in_wording(made)
    question = own
    if earlier or found or anchors.lost_a_name(made):
        reworded = anchors.with_the_facts(made.standalone) if is_anchored else None
        if not reworded:
            caller.note(say("The model's wording strayed from the question, so yours was kept."))
        question = reworded or own
    text = f"{question} {typed}" if earlier else typed
    query = _query(text, made.standalone if is_anchored else own, made)
    query = replace(query, names_nobody=names_nobody)
    # A follow-up's subject may be in the turn before it.
    return Planned(
        _anchored(query, Anchors.of(question) if earlier else anchors, made), question, made
    )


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


def _reply_tokens(question: str) -> int:
    """The reply repeats the question, which may be a whole case."""
    return _REPLY_TOKENS + len(question.encode()) // 3


def _task(planner: Failover, question: str, earlier: Answer | None = None) -> str:
    before = planner.caller.prompt("plan_earlier", **_turn(earlier)) if earlier else ""
    return planner.caller.prompt("plan", earlier=before, question=quoted("question", question))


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
    before = query_from(_unnamed(_asked(earlier))).key_terms if earlier and leans else ()
    borrowed = [term for term in before if not own.issuperset(tokens(term))][:_MOST_BORROWED]
    # In front, so that the question still ends as a question.
    text = f"{', '.join(borrowed)}: {question}" if borrowed else question
    return Planned(query_from(text), without_identifiers(text))


def _asked(earlier: Answer) -> str:
    return without_identifiers(earlier.read_as or earlier.question)


def _unnamed(text: str) -> str:
    """Out of its sentence, a name could not be told from a term."""
    return hidden(text, mentions(text))


def _query(text: str, standalone: str, made: Plan) -> Query:
    synonyms = {first: tuple(rest) for first, *rest in made.concepts}
    terms = tuple(synonyms)
    key, other = terms[:_KEY_CONCEPTS], terms[_KEY_CONCEPTS:]
    drugs = tuple(made.drugs) if "drugs" in made.model_fields_set else None
    return Query(text, key, other, synonyms=synonyms, standalone=standalone, drugs=drugs)


def _read(reply: str) -> Plan:
    if not (fields := json_object(reply, "concepts")):
        raise Unreadable
    closed = {"true": True, "false": False}.get(str(fields.get("closed")).lower())
    concepts = _concepts(_listed(fields.get("concepts")))
    made = Plan(standalone=_standalone(fields), closed=closed, concepts=concepts)
    drugs = _terms(_listed(fields.get("drugs")))[:_MOST_SYNONYMS]
    # Naming no drug differs from not saying, and so does naming them only in Japanese.
    if fields.get("drugs") is None or any(map(has_japanese, drugs)):
        return made
    return made.model_copy(update={"drugs": drugs})


def _standalone(fields: dict[str, object]) -> str:
    text = fields.get("standalone")
    if isinstance(text, str) and any(map(str.isalnum, text)) and len(text) <= _LONGEST_QUESTION:
        return " ".join(text.split())
    raise Unreadable


def _concepts(values: Sequence[object]) -> list[list[str]]:
    """Each begins with an English term, since most sources take no other."""
    groups = (sorted(_terms(_listed(value)), key=has_japanese) for value in values)
    concepts = [terms[:_MOST_SYNONYMS] for terms in groups if terms and not has_japanese(terms[0])]
    if not concepts:
        raise Unreadable
    return concepts[:_MOST_CONCEPTS]


def _terms(values: Sequence[object]) -> list[str]:
    """Plain words only: a model's text must not become operators or field tags."""
    texts = (v for v in values if isinstance(v, str) and v.strip().lower() not in _NOTHING)
    words = (search_words(text) for text in texts if any(map(str.isalnum, text)))
    terms = (" ".join(each) for each in words if 0 < len(each) <= _MOST_WORDS)
    return list({term.lower(): term for term in terms}.values())


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]
