"""DailyMed, whose labels keep their headings and tables, and include those that openFDA misses."""

import re
from urllib.parse import quote

from defusedxml.ElementTree import fromstring

from medmagi.evidence.service import Service, base_url
from medmagi.evidence.source import Context
from medmagi.formats.spl import Label, read_label, release_in

_SECONDS_APART, _BURST = 0.1, 8
# As in "LIPITOR (ATORVASTATIN CALCIUM) TABLET [PARKE-DAVIS]", or "SULFASALAZINE TABLET [...]".
_TITLE = re.compile(
    r"(?P<brand>.+?) (?:\((?P<generic>[^()]+)\)|(?=TABLET|CAPSULE|INJECTION|SOLUTION|SUSPENSION))"
    r"(?P<form>[^\[]*)\[(?P<maker>.*)\]"
)


class DailyMed:
    def __init__(self, job: Context) -> None:
        url = base_url(job, "dailymed", "https://dailymed.nlm.nih.gov/dailymed/services/v2")
        self._service = Service(job, "DailyMed", url, _SECONDS_APART, burst=_BURST).for_extras()

    @staticmethod
    def is_wanted(job: Context) -> bool:
        """Whoever keeps their own copy of the labels does not expect a call to the public one."""
        variable = job.settings.variable
        return bool(variable("MEDMAGI_DAILYMED_URL") or not variable("MEDMAGI_LABELS_URL"))

    async def search(self, name: str) -> list[Label]:
        """Names only: `label` gives the text."""
        asked = {"drug_name": name, "name_type": "both"}
        return await self._service.fetch("/spls.xml", read_titles, params=asked)

    async def label(self, set_id: str) -> Label:
        def read(body: bytes) -> Label:
            if (label := read_label(body)).set_id != set_id:
                raise ValueError("another label")
            return label

        return await self._service.fetch(f"/spls/{quote(set_id, safe='')}.xml", read)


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
            release=release_in(title["form"]),
            maker=title["maker"],
            is_only_a_title=True,
        )
        for entry in root.findall("spl")
        if (title := _TITLE.match(entry.findtext("title", "")))
    ]


def page_of(set_id: str) -> str:
    return f"https://dailymed.nlm.nih.gov/dailymed/drugInfo.cfm?setid={quote(set_id, safe='')}"
