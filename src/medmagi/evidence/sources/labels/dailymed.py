"""DailyMed, whose labels keep their headings and tables, and include those that openFDA misses."""

import json
import re
from dataclasses import dataclass
from urllib.parse import quote

from defusedxml.ElementTree import fromstring

from medmagi.evidence.service import Service, base_url
from medmagi.evidence.source import Context
from medmagi.files.documents.labels.spl import Label, read_label, release_in

_SECONDS_APART, _BURST = 0.1, 8
_FORMS = "TABLET|CAPSULE|INJECTION|SOLUTION|SUSPENSION|POWDER|CREAM|OINTMENT|GEL|PATCH|SPRAY"
# As in "LIPITOR (ATORVASTATIN CALCIUM) TABLET [PARKE-DAVIS]", or "SULFASALAZINE TABLET [...]".
_TITLE = re.compile(
    rf"(?P<brand>.+?) (?:\((?P<generic>[^()]+)\)|(?=(?:{_FORMS})\b))"
    r" ?(?P<form>(?P<kind>\w*)[^\[]*)\[(?P<maker>.*)\]"
)


@dataclass(frozen=True)
class Revision:
    version: int
    published: str


class DailyMed:
    def __init__(self, job: Context) -> None:
        url = base_url(job, "dailymed", "https://dailymed.nlm.nih.gov/dailymed/services/v2")
        self._service = Service(job, "DailyMed", url, _SECONDS_APART, burst=_BURST)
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

    async def latest(self, known: Label) -> Revision:
        path = f"/spls/{quote(known.set_id, safe='')}/history.json"
        return await self._extras.fetch(path, _read_latest)


def _read_latest(body: bytes) -> Revision:
    latest = max(json.loads(body)["data"]["history"], key=lambda each: int(each["spl_version"]))
    return Revision(int(latest["spl_version"]), str(latest["published_date"]))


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
