"""openFDA's search of US drug labels."""

import json
from typing import Any
from urllib.parse import urlsplit

from medmagi.core.language import say
from medmagi.evidence.boolean import Hits
from medmagi.evidence.registry import source_names
from medmagi.evidence.service import Reply, Service, base_url
from medmagi.evidence.source import Context
from medmagi.files.documents.labels.openfda import read_label
from medmagi.files.documents.labels.spl import Label

# openFDA allows 240 requests a minute.
_SECONDS_APART, _BURST = 0.25, 12
# A label can run to several hundred kilobytes, and no field can be left out.
_LABELS_A_REQUEST = 20
_SECONDS_BESIDE_OTHERS = 6.0


class _Service(Service):
    async def _transfer(self, method: str, url: str, request: dict[str, Any]) -> Reply:
        """openFDA says "no match" with 404, and "bad query" with a 500 that no retry will mend."""
        reply = await super()._transfer(method, url, request)
        if reply.status == 404 and b'"NOT_FOUND"' in reply.body:
            return Reply(200, reply.headers, b'{"results": []}')
        if reply.status == 500 and b"token_mgr_error" in reply.body:
            return Reply(400, reply.headers, b"")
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
        self._service: Service = _Service(job, "openFDA", url, _SECONDS_APART, advice, _BURST)
        if len(source_names(job.settings)) > 1:
            self._service = self._service.for_extras(seconds=_SECONDS_BESIDE_OTHERS)
        key = job.settings.key("OPENFDA_API_KEY")
        self._form = {"limit": _LABELS_A_REQUEST, "sort": "effective_time:desc"}
        self._form |= {"api_key": key} if key else {}

    async def search(self, query: str) -> Hits[Label]:
        parameters = {"search": query, **self._form}
        return await self._service.fetch("/label.json", _read, params=parameters)


def named(word: str) -> str:
    """`word` is of letters and digits: openFDA refuses a question mark, or anything not ASCII."""
    return f'openfda.generic_name:"{word}" OR openfda.brand_name:"{word}"'


def narrower(word: str, following: str | None) -> list[str]:
    """For a name on hundreds of labels, whose newest are repackagers' and combinations."""
    own = "openfda.is_original_packager:true"
    exact = [f'openfda.brand_name.exact:"{name}"' for name in (word.upper(), word.title())]
    exact += [f'openfda.generic_name.exact:"{word.upper()}"']
    return [
        f"({named(word)}) AND {own} AND openfda.application_number:(NDA* OR BLA*)",
        f"({' OR '.join(exact)}) AND {own}",
        *([f"({named(word)}) AND ({named(following)})"] if following else []),
    ]


def _read(body: bytes) -> Hits[Label]:
    reply = json.loads(body, strict=False)
    labels = list(map(read_label, reply["results"]))
    total = reply.get("meta", {}).get("results", {}).get("total", len(labels))
    return Hits(total, labels)
