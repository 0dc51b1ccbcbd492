"""Tries a model at planning, reading and checking, on an invented case whose answers are known."""

from medmagi.answer.plan import Planned, plan
from medmagi.answer.read import Reader
from medmagi.checking.checker import Checker
from medmagi.core.language import say
from medmagi.evidence.queries import query_from
from medmagi.models import Caller, Failover
from medmagi.models.naming import split_spec
from medmagi.panel import Member, Rules
from medmagi.results import Reference, Sentence

_QUESTION = "Does zelvatrin prevent migraine?"
_TRIAL = Reference(
    number=1,
    id="trial",
    found_in=["library"],
    title="Zelvatrin for migraine",
    text="We gave zelvatrin or a placebo to 240 adults. Zelvatrin cut migraine days by 40%.",
)
_OTHER = Reference(
    number=2,
    id="other",
    found_in=["library"],
    title="Hand washing in hospitals",
    text="Posters raised hand washing on six wards by 12%.",
)
_TRUE, _FALSE = "Adults on zelvatrin had fewer days of migraine.", "Zelvatrin helps children."


async def fault_in_planning(caller: Caller, model: str) -> str | None:
    made = (await plan(Failover(caller, [model]), _QUESTION)).plan
    terms = str(made and made.concepts).lower()
    if "zelvatrin" in terms and "migraine" in terms:
        return None
    return say("its plan lost the question's subject, so searches will be poor.")


async def fault_in_reading(caller: Caller, model: str) -> str | None:
    reader = Reader(Failover(caller, [model]), Planned(query_from(_QUESTION), _QUESTION))
    trial, other = await reader.read([_TRIAL, _OTHER])
    if not (trial and trial.bears != "no" and trial.finding):
        return say("it could not quote a paper that answers the question.")
    if not (other and other.bears == "no"):
        return say("it took a paper on another subject for evidence.")
    return None


async def fault_in_checking(caller: Caller, model: str) -> str | None:
    checker = Checker(caller, [Member(split_spec(model)[1], model)], Rules())
    claims = [Sentence(text=text, citations=[1]) for text in (_TRUE, _FALSE)]
    true, false = (await checker.check(claims, [_TRIAL], None)).sentences
    if true.support == "supported" and false.support in ("unsupported", "contradicted"):
        return None
    return say("it could not tell true claims from false ones, so it will confirm few or none.")
