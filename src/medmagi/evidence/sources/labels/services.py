"""The three services behind drug labels: openFDA, DailyMed and RxNorm."""

import json
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlsplit

from defusedxml.ElementTree import fromstring

from medmagi.core.language import say
from medmagi.evidence.boolean import Hits
from medmagi.evidence.registry import source_names
from medmagi.evidence.service import HttpReply, Service, base_url
from medmagi.evidence.source import Context
from medmagi.files.documents.labels import openfda
from medmagi.files.documents.labels.spl import Label, read_label, release_in

# openFDA allows 240 requests a minute.
_SECONDS_APART, _BURST = 0.25, 12
# A label can run to several hundred kilobytes, and no field can be left out.
_LABELS_A_REQUEST = 20
_SECONDS_BESIDE_OTHERS = 6.0

_FORMS = "TABLET|CAPSULE|INJECTION|SOLUTION|SUSPENSION|POWDER|CREAM|OINTMENT|GEL|PATCH|SPRAY"
# As in "LIPITOR (ATORVASTATIN CALCIUM) TABLET [PARKE-DAVIS]", or "SULFASALAZINE TABLET [...]".
_TITLE = re.compile(
    rf"(?P<brand>.+?) (?:\((?P<generic>[^()]+)\)|(?=(?:{_FORMS})\b))"
    r" ?(?P<form>(?P<kind>\w*)[^\[]*)\[(?P<maker>.*)\]"
)


class _OpenFDAService(Service):
    async def _transfer(self, method: str, url: str, request: dict[str, Any]) -> HttpReply:
        """openFDA says "no match" with 404, and "bad query" with a 500 that no retry will mend."""
        reply = await super()._transfer(method, url, request)
        if reply.status == 404 and b'"NOT_FOUND"' in reply.body:
            return HttpReply(200, reply.headers, b'{"results": []}')
        if reply.status == 500 and b"token_mgr_error" in reply.body:
            return HttpReply(400, reply.headers, b"")
        return reply


class OpenFDA:
    def __init__(self, job: Context) -> None:
        url = base_url(job, "labels", "https://api.fda.gov").removesuffix("/label.json")
        advice = {
            400: say("check the query"),
            403: say("check OPENFDA_API_KEY"),
            429: say("rate limited; a free OPENFDA_API_KEY lifts the daily limit of 1,000"),
        }
        url += "" if urlsplit(url).path else "/drug"
        self._service: Service = _OpenFDAService(
            job, "openFDA", url, _SECONDS_APART, advice, _BURST
        )
        if len(source_names(job.settings)) > 1:
            self._service = self._service.for_extras(seconds=_SECONDS_BESIDE_OTHERS)
        key = job.settings.key("OPENFDA_API_KEY")
        self._form = {"limit": _LABELS_A_REQUEST, "sort": "effective_time:desc"}
        self._form |= {"api_key": key} if key else {}

    async def search(self, query: str) -> Hits[Label]:
        parameters = {"search": query, **self._form}
        return await self._service.fetch("/label.json", _read_labels, params=parameters)


def query_for_name(word: str) -> str:
    """`word` is of letters and digits: openFDA refuses a question mark, or anything not ASCII."""
    return f'openfda.generic_name:"{word}" OR openfda.brand_name:"{word}"'


def narrower_queries(word: str, following: str | None) -> list[str]:
    """For a name on hundreds of labels, whose newest are repackagers' and combinations."""
    own = "openfda.is_original_packager:true"
    exact = [f'openfda.brand_name.exact:"{name}"' for name in (word.upper(), word.title())]
    exact += [f'openfda.generic_name.exact:"{word.upper()}"']
    return [
        f"({query_for_name(word)}) AND {own} AND openfda.application_number:(NDA* OR BLA*)",
        f"({' OR '.join(exact)}) AND {own}",
        *([f"({query_for_name(word)}) AND ({query_for_name(following)})"] if following else []),
    ]


def _read_labels(body: bytes) -> Hits[Label]:
    reply = json.loads(body, strict=False)
    labels = list(map(openfda.read_label, reply["results"]))
    total = reply.get("meta", {}).get("results", {}).get("total", len(labels))
    return Hits(total, labels)


@dataclass(frozen=True)
class LabelVersion:
    version: int
    published: str


class DailyMed:
    """Its labels keep their headings and tables, and include those that openFDA misses."""

    def __init__(self, job: Context) -> None:
        url = base_url(job, "dailymed", "https://dailymed.nlm.nih.gov/dailymed/services/v2")
        self._service = Service(job, "DailyMed", url, seconds_apart=0.1, burst=8)
        self._extras = self._service.for_extras()

    @staticmethod
    def is_wanted(job: Context) -> bool:
        """Whoever keeps their own copy of the labels does not expect a call to the public one."""
        variable = job.settings.variable
        return bool(variable("MEDMAGI_DAILYMED_URL") or not variable("MEDMAGI_LABELS_URL"))

    async def search(self, name: str) -> list[Label]:
        """Names only: `label` gives the text."""
        asked = {"drug_name": name, "name_type": "both"}
        return await self._extras.fetch("/spls.xml", read_titles, params=asked)

    async def label(self, known: Label) -> Label:
        """It is waited for in earnest only where there is no other copy."""

        def read(body: bytes) -> Label:
            if (label := read_label(body)).set_id != known.set_id:
                raise ValueError("another label")
            return label

        service = self._service if known.is_only_a_title else self._extras
        return await service.fetch(f"/spls/{quote(known.set_id, safe='')}.xml", read)

    async def latest(self, known: Label) -> LabelVersion:
        path = f"/spls/{quote(known.set_id, safe='')}/history.json"
        return await self._extras.fetch(path, _read_latest)


def _read_latest(body: bytes) -> LabelVersion:
    latest = max(json.loads(body)["data"]["history"], key=lambda each: int(each["spl_version"]))
    return LabelVersion(int(latest["spl_version"]), str(latest["published_date"]))


def read_titles(body: bytes) -> list[Label]:
    root = fromstring(body)
    if root.tag != "spls":
        raise ValueError(root.tag)
    return [
        Label(
            set_id=entry.findtext("setid", ""),
            brand=title["brand"],
            generic=(generic := title["generic"] or title["brand"]),
            ingredients=tuple(re.split(r",? AND |, ", generic)),
            # A title gives no route, but its form tells a tablet from an injection as well.
            routes=(title["kind"],),
            release=release_in(title["form"]),
            maker=title["maker"],
            is_only_a_title=True,
        )
        for entry in root.findall("spl")
        if (title := _TITLE.match(entry.findtext("title", "")))
    ]


def page_of(set_id: str) -> str:
    return f"https://dailymed.nlm.nih.gov/dailymed/drugInfo.cfm?setid={quote(set_id, safe='')}"


class RxNorm:
    """It knows a brand's ingredients, and how drugs are spelt."""

    def __init__(self, job: Context) -> None:
        url = base_url(job, "rxnorm", "https://rxnav.nlm.nih.gov/REST")
        advice = {403: say("rate limited; try again in a minute")}
        # RxNav allows 20 requests a second.
        self._service = Service(job, "RxNorm", url, 0.06, advice, burst=8).for_extras()

    async def ingredients(self, name: str) -> list[str]:
        """All those of a combination. None for a word that is no drug's name."""
        asked = {"name": name, "search": 2}
        ids = await self._service.fetch("/rxcui.json", _read_ids, params=asked)
        if not ids:
            return []
        path = f"/rxcui/{ids[0]}/related.json"
        return await self._service.fetch(path, _read_ingredients, params={"tty": "IN"})

    async def spellings(self, word: str) -> list[str]:
        """These may well name another drug."""
        asked = {"term": word, "maxEntries": 5}
        return await self._service.fetch("/approximateTerm.json", _read_spellings, params=asked)


def _listed(body: bytes, group: str, name: str) -> list[Any]:
    """An empty field is null, or left out."""
    return list((json.loads(body).get(group) or {}).get(name) or ())


def _read_ids(body: bytes) -> list[int]:
    return list(map(int, _listed(body, "idGroup", "rxnormId")))


def _read_ingredients(body: bytes) -> list[str]:
    groups = (g for g in _listed(body, "relatedGroup", "conceptGroup") if g.get("tty") == "IN")
    return [each["name"].lower() for g in groups for each in g.get("conceptProperties") or ()]


def _read_spellings(body: bytes) -> list[str]:
    names = (each.get("name") for each in _listed(body, "approximateGroup", "candidate"))
    return list(dict.fromkeys(name.lower() for name in names if name))
