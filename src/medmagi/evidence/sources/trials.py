"""ClinicalTrials.gov: what trials planned, and the results that their sponsors posted."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import quote

from medmagi.core.language import say
from medmagi.errors import SourceError
from medmagi.evidence import boolean, posted_results
from medmagi.evidence.paging import RECORDS_A_PAGE, Page
from medmagi.evidence.posted_results import unescaped
from medmagi.evidence.service import base_url
from medmagi.evidence.source import Context, Found, Query
from medmagi.evidence.urllib_service import UrllibService
from medmagi.files.citations.searches import with_record
from medmagi.results import Document
from medmagi.text.relevance import Coverage
from medmagi.text.terms import search_words, tokens

_LABEL = "ClinicalTrials.gov"
_SECONDS_APART = 1.0
_MOST_RESULTS = 3
# A question's two searches and its results, which then wait for nothing but each other.
_BURST = 2 + _MOST_RESULTS
_FIELDS = (
    "NCTId,BriefTitle,OverallStatus,WhyStopped,StartDate,BriefSummary,Condition,InterventionName,"
    "StudyType,Phase,EnrollmentCount,EnrollmentType,LeadSponsorName,HasResults"
)
_MOST_NAMED = 6
_ALLOCATIONS = {"RANDOMIZED": "Randomised.", "NON_RANDOMIZED": "Not randomised."}
_POSTED = "results posted"
_RESULTS = {
    True: "Results are posted in the registry, and were not read here.",
    False: "No results are posted in the registry.",
}


class Trials:
    name = "trials"
    database = _LABEL

    def __init__(self, job: Context) -> None:
        since = job.settings.since
        self._started = f"AREA[StartDate]RANGE[{since}-01-01,MAX]" if since else ""
        url = base_url(job, self.name, "https://clinicaltrials.gov/api/v2").removesuffix("/studies")
        advice = {400: say("check the query"), 403: say("the source refused the request")}
        self._service = UrllibService(job, _LABEL, url, _SECONDS_APART, advice, _BURST)

    async def search(self, query: Query, limit: int) -> Found:
        form = {"pageSize": limit, "sort": "@relevance", "countTotal": "true", "fields": _FIELDS}
        if self._started:
            form["filter.advanced"] = self._started

        async def run(text: str) -> boolean.Hits[Document]:
            return await self._service.fetch("/studies", _read, params={"query.term": text, **form})

        return await boolean.search_documents(query, limit, _LABEL, run)

    def exact_query(self, text: str) -> str:
        text = boolean.without_pubmed_tags(text)
        return f"({text}) AND {self._started}" if self._started else text

    async def pages(self, exact_query: str) -> AsyncIterator[Page]:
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
        if any(posted_results.NOTICE in each.notices for each in documents):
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
    sentences = posted_results.sentences_of(trial.id, study["resultsSection"], asked)
    if not sentences or _at(study, "identification", "nctId") != trial.id:
        raise ValueError("no results of this trial")
    text = f"{' '.join(sentences)}\n\n{_text(study, trial.id, is_a_plan=False)}"
    return trial.model_copy(
        update={"text": text, "notices": [*trial.notices, posted_results.NOTICE]}
    )


def _read(body: bytes) -> boolean.Hits[Document]:
    reply = json.loads(body, strict=False)
    return boolean.Hits(reply.get("totalCount"), list(map(_document, reply["studies"])))


def _page(body: bytes) -> tuple[Page, str | None]:
    """Only the first has the count. Also returns the token of the next."""
    reply = json.loads(body, strict=False)
    records = [with_record(_document(study)) for study in reply["studies"]]
    return Page(int(reply.get("totalCount", len(records))), records), reply.get("nextPageToken")


def _document(study: dict[str, Any]) -> Document:
    nct = study["protocolSection"]["identificationModule"]["nctId"]
    year = re.match(r"\d{4}", _at(study, "status", "startDateStruct", "date") or "")
    posted = {True: [_POSTED], False: ["no results posted"], None: []}
    return Document(
        id=nct,
        found_in=[Trials.name],
        title=_at(study, "identification", "briefTitle") or nct,
        text=_text(study, nct),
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
    rest = (f"{label}: {unescaped(text)}" for label, text in details.items() if text)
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


SOURCE = Trials
