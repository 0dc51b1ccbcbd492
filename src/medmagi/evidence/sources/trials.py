"""ClinicalTrials.gov. A registration says what was planned, and never what was found."""

import json
import re
from typing import Any
from urllib.parse import quote

from medmagi.core.language import say
from medmagi.evidence import boolean
from medmagi.evidence.service import base_url
from medmagi.evidence.source import Context, Found, Query
from medmagi.evidence.urllib_service import UrllibService
from medmagi.results import Document

_LABEL = "ClinicalTrials.gov"
_SECONDS_APART = 1.0
_FIELDS = (
    "NCTId,BriefTitle,OverallStatus,WhyStopped,StartDate,BriefSummary,Condition,InterventionName,"
    "StudyType,Phase,EnrollmentCount,EnrollmentType,LeadSponsorName,HasResults"
)
_MOST_NAMED = 6
_RESULTS = {
    True: "Results are posted in the registry, and were not read here.",
    False: "No results are posted in the registry.",
}


class Trials:
    name = "trials"

    def __init__(self, job: Context) -> None:
        self._since = job.settings.since
        url = base_url(job, self.name, "https://clinicaltrials.gov/api/v2").removesuffix("/studies")
        advice = {400: say("check the query"), 403: say("the source refused the request")}
        self._service = UrllibService(job, _LABEL, url, _SECONDS_APART, advice)

    async def search(self, query: Query, limit: int) -> Found:
        form = {"pageSize": limit, "sort": "@relevance", "countTotal": "true", "fields": _FIELDS}
        if self._since:
            form["filter.advanced"] = f"AREA[StartDate]RANGE[{self._since}-01-01,MAX]"

        async def run(text: str) -> boolean.Hits[Document]:
            return await self._service.fetch("/studies", _read, params={"query.term": text, **form})

        found = await boolean.search_documents(query, limit, _LABEL, run)
        if found.documents or found.related:
            found.notes.append(
                say("These are registrations: what was planned, not what was found.")
            )
        return found


def _read(body: bytes) -> boolean.Hits[Document]:
    reply = json.loads(body, strict=False)
    return boolean.Hits(reply.get("totalCount"), list(map(_document, reply["studies"])))


def _document(study: dict[str, Any]) -> Document:
    nct = study["protocolSection"]["identificationModule"]["nctId"]
    year = re.match(r"\d{4}", _at(study, "status", "startDateStruct", "date") or "")
    posted = {True: ["results posted"], False: ["no results posted"], None: []}
    return Document(
        id=nct,
        found_in=[Trials.name],
        title=_at(study, "identification", "briefTitle") or nct,
        text=_text(study, nct),
        url=f"https://clinicaltrials.gov/study/{quote(nct)}",
        year=int(year[0]) if year else None,
        venue=_at(study, "sponsorCollaborators", "leadSponsor", "name"),
        design="trial registration",
        notices=[_status(study), *posted[study.get("hasResults")]],
    )


def _text(study: dict[str, Any], nct: str) -> str:
    """The fields as sentences. The first paragraph is all that the embedded reader quotes."""
    arms = _at(study, "armsInterventions", "interventions") or []
    tested = _named([arm["name"] for arm in arms if "name" in arm])
    conditions = _named(_at(study, "conditions", "conditions") or [])
    subject = f"{f' of {tested}' * bool(tested)}{f' in {conditions}' * bool(conditions)}"
    status = _status(study).removeprefix("status ")
    opening = f"{nct} registers {_kind(study)}{subject}; its status is {status}."
    details = {
        "ENROLMENT": _enrolment(study),
        "WHY STOPPED": _at(study, "status", "whyStopped"),
        "PLAN, NOT A RESULT": _at(study, "description", "briefSummary"),
    }
    first = f"{opening} {_RESULTS.get(study.get('hasResults'), '')}".strip()  # type: ignore[arg-type]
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


def _unescaped(markdown: str) -> str:
    return re.sub(r"\\([!-/:-@\[-`{-~])", r"\1", markdown).strip()


def _at(study: dict[str, Any], module: str, *keys: str) -> Any:
    """Any key may be missing."""
    value = study["protocolSection"].get(f"{module}Module")
    for key in keys:
        value = (value or {}).get(key)
    return value


SOURCE = Trials
