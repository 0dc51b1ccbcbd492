"""ClinicalTrials.gov: what trials planned, and the results that their sponsors posted."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from urllib.parse import quote

from medmagi.core.language import say
from medmagi.errors import SourceError
from medmagi.evidence import boolean
from medmagi.evidence.paging import RECORDS_A_PAGE, RecordPage
from medmagi.evidence.prompting import POSTED_RESULTS
from medmagi.evidence.service import Service, base_url
from medmagi.evidence.source import Context, Found, Query
from medmagi.files.citations.searches import with_record
from medmagi.results import Document
from medmagi.text.lexicon import rarest_first
from medmagi.text.relevance import Coverage
from medmagi.text.terms import search_words, tokens

_LABEL = "ClinicalTrials.gov"
_SECONDS_APART = 1.0
_MOST_RESULTS = 3
# A question's two searches and its results, which then wait for nothing but each other.
_BURST = 2 + _MOST_RESULTS
_FIELDS = (
    "NCTId,BriefTitle,OverallStatus,WhyStopped,StartDate,BriefSummary,Condition,InterventionName,"
    "StudyType,Phase,EnrollmentCount,EnrollmentType,LeadSponsorName,HasResults,DesignAllocation"
)
_MOST_NAMED = 6
# The registry refuses a query of about 13 words, operators included, as too complicated.
_TERMS_IN_A_SHORT_QUERY = 3
_ALLOCATIONS = {"RANDOMIZED": "Randomised.", "NON_RANDOMIZED": "Not randomised."}
_POSTED = "results posted"
_RESULTS = {
    True: "Results are posted in the registry, and were not read here.",
    False: "No results are posted in the registry.",
}

_MOST_PRIMARY, _MOST_ASKED_FOR, _MOST_ROWS = 3, 3, 4

Fields = dict[str, Any]


class Trials:
    name = "trials"
    database = _LABEL

    def __init__(self, job: Context) -> None:
        since = job.settings.since
        self._started = f"AREA[StartDate]RANGE[{since}-01-01,MAX]" if since else ""
        url = base_url(job, self.name, "https://clinicaltrials.gov/api/v2").removesuffix("/studies")
        advice = {400: say("check the query"), 403: say("the source refused the request")}
        self._service = Service(
            job, _LABEL, url, _SECONDS_APART, advice, _BURST, through_urllib=True
        )

    async def search(self, query: Query, limit: int) -> Found:
        form = {"pageSize": limit, "sort": "@relevance", "countTotal": "true", "fields": _FIELDS}
        if self._started:
            form["filter.advanced"] = self._started

        async def run(text: str) -> boolean.Hits[Document]:
            return await self._service.fetch("/studies", _read, params={"query.term": text, **form})

        try:
            return await boolean.search_documents(query, limit, _LABEL, run)
        except SourceError as error:
            if query.verbatim or "too complicated" not in str(error).lower():
                raise
        # A plan puts the most essential terms first. Of a question's own, the rarest tell most.
        terms = query.key_terms if query.synonyms else rarest_first(query.key_terms)
        kept = tuple(terms[:_TERMS_IN_A_SHORT_QUERY])
        short = replace(query, key_terms=kept, other_terms=(), synonyms={})
        found = await boolean.search_documents(short, limit, _LABEL, run)
        note = say(
            "The query was too long for the registry, so only these terms were searched: {terms}",
            terms=", ".join(kept),
        )
        if len(kept) < len(terms):  # a hit that may lack a key term answers nothing
            found = replace(found, documents=[], related=[*found.documents, *found.related])
        return replace(found, notes=[note, *found.notes])

    def exact_query(self, text: str) -> str:
        text = boolean.without_pubmed_tags(text)
        return f"({text}) AND {self._started}" if self._started else text

    async def pages(self, exact_query: str) -> AsyncIterator[RecordPage]:
        form = {"query.term": exact_query, "pageSize": RECORDS_A_PAGE, "fields": _FIELDS}
        page, token = await self._service.fetch(
            "/studies", _page, params={**form, "countTotal": "true"}
        )
        yield page
        while token and page.records:
            page, token = await self._service.fetch(
                "/studies", _page, params={**form, "pageToken": token}
            )
            yield page

    async def deepen(self, query: Query, found: Found) -> Found:
        """Results are fetched only for the first of the hits that were chosen."""
        wanted = [each for each in found.documents if _POSTED in each.notices][:_MOST_RESULTS]
        service, notes = self._service.for_extras(), list(found.notes)

        async def with_results(trial: Document) -> Document:
            read = partial(_with_results, trial, query)
            try:
                return await service.fetch(f"/studies/{quote(trial.id, safe='')}", read, params={})
            except SourceError as error:
                note = say("The results of {id} were not read. {error}", id=trial.id, error=error)
                notes.append(note)
                return trial

        read = {each.id: each for each in await asyncio.gather(*map(with_results, wanted))}
        documents = [read.get(each.id, each) for each in found.documents]
        if any(POSTED_RESULTS in each.notices for each in documents):
            notes.append(say("Posted results are the sponsor's own, and are not peer reviewed."))
        elif documents or found.related:
            notes.append(say("These are registrations: what was planned, not what was found."))
        return replace(found, documents=documents, notes=notes)


def _with_results(trial: Document, query: Query, body: bytes) -> Document:
    """The results come first, and the sponsor's summary of its hopes is dropped."""
    study = json.loads(body, strict=False)
    # The drug's name would choose its plasma levels over what it did for the patients.
    known = set(tokens(f"{trial.title} {trial.text.partition(';')[0]}"))
    words = search_words(" ".join(term for concept in query.concepts for term in concept))
    asked = Coverage([word for word in words if not known.issuperset(tokens(word))])
    sentences = _results_as_sentences(trial.id, study["resultsSection"], asked)
    if not sentences or _at(study, "identification", "nctId") != trial.id:
        raise ValueError("no results of this trial")
    text = f"{' '.join(sentences)}\n\n{_text(study, trial.id, is_a_plan=False)}"
    return trial.model_copy(update={"text": text, "notices": [*trial.notices, POSTED_RESULTS]})


def _read(body: bytes) -> boolean.Hits[Document]:
    reply = json.loads(body, strict=False)
    return boolean.Hits(reply.get("totalCount"), list(map(_document, reply["studies"])))


def _page(body: bytes) -> tuple[RecordPage, str | None]:
    """Only the first has the count. Also returns the token of the next."""
    reply = json.loads(body, strict=False)
    records = [with_record(_document(study)) for study in reply["studies"]]
    count = int(reply.get("totalCount", len(records)))
    return RecordPage(count, records), reply.get("nextPageToken")


def _document(study: dict[str, Any]) -> Document:
    nct = study["protocolSection"]["identificationModule"]["nctId"]
    year = re.match(r"\d{4}", _at(study, "status", "startDateStruct", "date") or "")
    posted = {True: [_POSTED], False: ["no results posted"], None: []}
    return Document(
        id=nct,
        found_in=[Trials.name],
        title=_at(study, "identification", "briefTitle") or nct,
        text=_text(study, nct),
        read="parts",
        url=f"https://clinicaltrials.gov/study/{quote(nct)}",
        year=int(year[0]) if year else None,
        venue=_at(study, "sponsorCollaborators", "leadSponsor", "name"),
        design="trial registration",
        registrations=[nct],
        notices=[_status(study), *posted[study.get("hasResults")]],
    )


def _text(study: dict[str, Any], nct: str, *, is_a_plan: bool = True) -> str:
    """The fields as sentences. The first paragraph is all that the embedded reader quotes."""
    arms = _at(study, "armsInterventions", "interventions") or []
    tested = _named([arm["name"] for arm in arms if "name" in arm])
    conditions = _named(_at(study, "conditions", "conditions") or [])
    subject = f"{f' of {tested}' * bool(tested)}{f' in {conditions}' * bool(conditions)}"
    status = _status(study).removeprefix("status ")
    opening = f"{nct} registers {_kind(study)}{subject}; its status is {status}."
    details = {
        "ALLOCATION": _ALLOCATIONS.get(_at(study, "design", "designInfo", "allocation")),
        "ENROLMENT": _enrolment(study),
        "WHY STOPPED": _at(study, "status", "whyStopped"),
        "PLAN, NOT A RESULT": is_a_plan and _at(study, "description", "briefSummary"),
    }
    posted = _RESULTS.get(study.get("hasResults"), "") if is_a_plan else ""  # type: ignore[arg-type]
    first = f"{opening} {posted}".strip()
    rest = (f"{label}: {_unescaped(text)}" for label, text in details.items() if text)
    return "\n\n".join([first, *rest])


def _status(study: dict[str, Any]) -> str:
    status = (_at(study, "status", "overallStatus") or "unknown").lower().replace("_", " ")
    return {"unknown": "status unknown", "active not recruiting": "active, not recruiting"}.get(
        status, status
    )


def _kind(study: dict[str, Any]) -> str:
    phases = [re.sub(r"\D", "", phase) for phase in _at(study, "design", "phases") or []]
    if any(phases):
        return f"a phase {'/'.join(filter(None, phases))} trial"
    kinds = {
        "INTERVENTIONAL": "a trial",
        "OBSERVATIONAL": "an observational study",
        "EXPANDED_ACCESS": "an expanded-access programme",
    }
    return kinds.get(_at(study, "design", "studyType"), "a study")


def _enrolment(study: dict[str, Any]) -> str | None:
    if (count := _at(study, "design", "enrollmentInfo", "count")) is None:
        return None
    kinds = {"ESTIMATED": " (planned)", "ACTUAL": " (actual)"}
    return f"{count} participants{kinds.get(_at(study, 'design', 'enrollmentInfo', 'type'), '')}."


def _named(names: list[str]) -> str:
    distinct = list(dict.fromkeys(" ".join(name.split()) for name in names))
    return ", ".join(distinct[:_MOST_NAMED]) + (" and others" if distinct[_MOST_NAMED:] else "")


def _at(study: dict[str, Any], module: str, *keys: str) -> Any:
    """Any key may be missing."""
    value = study["protocolSection"].get(f"{module}Module")
    for key in keys:
        value = (value or {}).get(key)
    return value


@dataclass(frozen=True)
class _Result:
    subject: str
    sentences: list[str]
    is_primary: bool = False


def _results_as_sentences(nct: str, results: Fields, asked: Coverage) -> list[str]:
    """What the question asks for, the first primary outcomes, and the harms. None is left out for
    its value, and the number left out is given."""
    outcomes = (results.get("outcomeMeasuresModule") or {}).get("outcomeMeasures") or []
    measured = [result for each in outcomes if (result := _outcome(nct, each)).sentences]
    harms = list(_harms(nct, results.get("adverseEventsModule") or {}))
    primary = [each for each in measured if each.is_primary][:_MOST_PRIMARY]
    scores = {id(each): asked.of(each.subject) for each in [*measured, *harms]}
    wanted = sorted((r for r in measured if scores[id(r)]), key=lambda r: -scores[id(r)])
    shown = [*primary, *(each for each in wanted[:_MOST_ASKED_FOR] if each not in primary)]
    ranked = sorted([*shown, *harms], key=lambda each: -scores[id(each)])
    left_out = len(measured) - len(shown)
    rest = f"{nct} has results for {left_out} more outcomes, which are not given here."
    return [s for each in ranked for s in each.sentences] + [rest] * bool(ranked and left_out)


def _outcome(nct: str, outcome: Fields) -> _Result:
    """A group's id holds for one outcome only: OG000 can be placebo here and the drug there."""
    groups = {group["id"]: _phrase(group.get("title")) for group in outcome.get("groups", ())}
    kind = f"{outcome.get('type', 'other')} outcome".lower().replace("_", " ")
    statistic = str(outcome.get("paramType", "")).lower().replace("_", " ")
    said = (
        outcome.get("timeFrame"),
        statistic * (statistic != "number"),
        outcome.get("unitOfMeasure"),
    )
    about = map(_phrase, filter(None, said))
    title = _phrase(outcome.get("title"))
    lead = f"{nct} posted for its {kind}, {title} ({'; '.join(about)})"
    rows = []
    for part in outcome.get("classes", ()):
        counted = _analysed(part) or _analysed(outcome)
        for category in part.get("categories", ()):
            values = [
                f"{groups[each['groupId']]}, {_value(each, outcome, counted)}"
                for each in category.get("measurements", ())
            ]
            names = filter(None, (_phrase(each.get("title")) for each in (part, category)))
            rows += [f"{', '.join([lead, *names])}: {'; '.join(values)}"] * bool(values)
    analyses = list(filter(None, (_analysis(a, groups) for a in outcome.get("analyses", ()))))
    # With several rows, the registry does not say which of them an analysis is of.
    if len(rows) == 1:
        rows = ["; ".join([*rows, *analyses[:_MOST_ROWS]])]
    elif rows[_MOST_ROWS:]:
        rows[_MOST_ROWS:] = [f"That outcome has {len(rows) - _MOST_ROWS} more rows, not given here"]
    return _Result(title, [f"{row}." for row in rows], outcome.get("type") == "PRIMARY")


def _analysed(part: Fields) -> dict[str, str]:
    return {
        count["groupId"]: f"{count['value']} {denominator.get('units', '').lower()} analysed"
        for denominator in part.get("denoms", ())[:1]
        for count in denominator.get("counts", ())
    }


def _value(measurement: Fields, outcome: Fields, counted: dict[str, str]) -> str:
    value = str(measurement.get("value", "NA"))
    is_a_share = re.match(r"percent(?:age)? of", outcome.get("unitOfMeasure", ""), re.I)
    value = "not available" if value == "NA" else value + "%" * bool(is_a_share)
    spread = measurement.get("spread") or _interval(measurement, "lowerLimit", "upperLimit")
    kind = str(outcome.get("dispersionType", "spread")).lower().replace("_", " ")
    details = [spread and f"{kind} {spread}", counted.get(measurement["groupId"])]
    return f"{value} ({', '.join(filter(None, details))})" if any(details) else value


def _analysis(analysis: Fields, groups: dict[str, str]) -> str:
    said = []
    if estimate := analysis.get("paramValue"):
        interval = _interval(analysis, "ciLowerLimit", "ciUpperLimit")
        level = f"{analysis['ciPctValue']}% " if analysis.get("ciPctValue") else ""
        name = _phrase(analysis.get("paramType") or "estimate")
        said.append(f"{name} {estimate}" + f" ({level}CI {interval})" * bool(interval))
    if p := str(analysis.get("pValue", "")).replace(" ", ""):
        said.append(f"p{'=' * (p[0] not in '<>=≤≥')}{p}")
    if said and "INFERIORITY" in str(analysis.get("nonInferiorityType")):
        said.append("in a test of non-inferiority or equivalence")
    if said and len(groups) > 2:
        said.append(f"between {' and '.join(groups[each] for each in analysis['groupIds'])}")
    return ", ".join(said)


def _interval(fields: Fields, low: str, high: str) -> str:
    return f"{fields[low]} to {fields[high]}" if low in fields and high in fields else ""


def _harms(nct: str, events: Fields) -> Iterator[_Result]:
    when = f" ({_phrase(events['timeFrame'])})" if events.get("timeFrame") else ""
    kinds = {
        "serious": ("participants with serious adverse events", "safety harms side"),
        "deaths": ("deaths from any cause", "mortality"),
    }
    for key, (name, other_names) in kinds.items():
        counts = [
            f"{_phrase(group.get('title'))}, {group[affected]} of {group[at_risk]}"
            for group in events.get("eventGroups", ())
            if (affected := f"{key}NumAffected") in group
            and (at_risk := f"{key}NumAtRisk") in group
        ]
        if counts:
            sentence = f"{nct} posted these numbers of {name}{when}: {'; '.join(counts)}."
            yield _Result(f"{name} {other_names}", [sentence])


def _phrase(text: object) -> str:
    """Without Markdown's escapes, or a full stop that would cut a result off from its outcome."""
    words = " ".join(_unescaped(str(text or "")).split())
    return re.sub(r"\.(?= [A-Z])", ";", words).rstrip(".")


def _unescaped(markdown: str) -> str:
    return re.sub(r"\\([!-/:-@\[-`{-~])", r"\1", markdown).strip()


SOURCE = Trials
