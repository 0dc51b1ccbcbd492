"""RxNorm, which knows a brand's ingredients and how drugs are spelt."""

import json
from typing import Any

from medmagi.core.language import say
from medmagi.evidence.service import Service, base_url
from medmagi.evidence.source import Context

# RxNav allows 20 requests a second.
_SECONDS_APART, _BURST = 0.06, 8


class RxNorm:
    def __init__(self, job: Context) -> None:
        url = base_url(job, "rxnorm", "https://rxnav.nlm.nih.gov/REST")
        advice = {403: say("rate limited; try again in a minute")}
        self._service = Service(job, "RxNorm", url, _SECONDS_APART, advice, _BURST).for_extras()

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
