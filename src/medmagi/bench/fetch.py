"""`bench fetch`: downloads a suite from its makers, at a pinned commit, and checks it."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from medmagi.batch import digest
from medmagi.bench.problems import Problem
from medmagi.bench.suites import fetched_to, open_suite
from medmagi.core.language import say
from medmagi.core.limits import TooLarge
from medmagi.core.network import checked_url, host_of, obstacle
from medmagi.core.settings import Settings
from medmagi.errors import InputError, SourceError
from medmagi.events import Listener, ProgressEvent, ignore
from medmagi.files.output import Writer
from medmagi.files.tables.rows import letters_of
from medmagi.results import Frozen

if TYPE_CHECKING:
    import httpx2

_Verifier = Callable[[bytes], bool]

_FILE_BYTES = 100_000_000
_HOST = "https://raw.githubusercontent.com"
_MEDQA_FILE = "data/medqa/test.jsonl"
_MEDQA_CONTENT = "176c05f7b837362b2552c3a25a83dd6d"


@dataclass(frozen=True)
class Upstream:
    repository: str
    commit: str
    licence: str


UPSTREAMS = {
    "igakuqa": Upstream(
        "jungokasai/IgakuQA",
        "2bc4c3d159cf5505f6253d24a909fbd53237e239",
        "None is stated. The questions are the Ministry of Health, Labour and Welfare's, "
        "collected by Kasai et al. (2023).",
    ),
    "pubmedqa": Upstream(
        "pubmedqa/pubmedqa",
        "1cbae8e92f72f20c8d3747cbb3bf5bc53554d997",
        "MIT, (c) 2019 pubmedqa (Jin et al., 2019).",
    ),
    "medqa": Upstream(
        "gersteinlab/medagents-benchmark",
        "f5e50b69be8e",
        "Questions MIT, (c) 2022 Di Jin (Jin et al., 2020); the repository is Apache-2.0.",
    ),
}


class Fetched(Frozen):
    suite: str
    path: Path
    repository: str
    commit: str
    licence: str
    files: int
    notes: tuple[str, ...] = ()


def upstream_of(name: str) -> Upstream:
    if name.lower() not in UPSTREAMS:
        raise InputError(
            say(
                "{name!r} cannot be fetched. Choose from: {names}.",
                name=name,
                names=", ".join(UPSTREAMS),
            )
        )
    return UPSTREAMS[name.lower()]


async def fetch(
    settings: Settings, name: str, folder: Path | None = None, emit: Listener = ignore
) -> Fetched:
    """Files that are already there and whole are kept. Raises SourceError if one cannot be had."""
    from medmagi.core.http_client import new_client

    name, upstream = name.lower(), upstream_of(name)
    folder = folder or fetched_to(settings, name)
    host = checked_url(settings.variable("MEDMAGI_BENCH_URL") or _HOST, "MEDMAGI_BENCH_URL")
    notes: list[str] = []
    writer, files = Writer(settings.home, "fetch", notes.append), list(_files(settings, name))
    async with new_client(_FILE_BYTES) as client:
        for done, (source, own_name, is_whole) in enumerate(files, 1):
            (target := folder / own_name).parent.mkdir(parents=True, exist_ok=True)
            if not (target.is_file() and is_whole(target.read_bytes())):
                url = f"{host}/{upstream.repository}/{upstream.commit}/{source}"
                writer.write(target, await _download(client, url, is_whole))
            emit(ProgressEvent("Fetching", done, len(files)))
    return Fetched(suite=name, path=folder, files=len(files), notes=tuple(notes), **vars(upstream))


def _files(settings: Settings, name: str) -> Iterator[tuple[str, str, _Verifier]]:
    """Each file's path upstream, its path here, and the test of its content."""
    if name == "medqa":
        yield _MEDQA_FILE, "test.jsonl", partial(_is_medqa, settings)
        return
    listed = (Path(__file__).parent / "checksums" / f"{name}.txt").read_text("utf-8")
    for file, checksum in map(str.split, listed.splitlines()):
        yield file, file, partial(_has_checksum, checksum)


def _has_checksum(checksum: str, content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == checksum


def _is_medqa(settings: Settings, content: bytes) -> bool:
    """Its checksum is of the questions, choices and keys, whatever bytes they come in."""
    with TemporaryDirectory() as scratch, suppress(InputError):
        (file := Path(scratch) / "test.jsonl").write_bytes(content)
        problems = (entry.problem for entry in open_suite(settings, file).entries())
        return content_checksum(filter(None, problems)) == _MEDQA_CONTENT
    return False


def content_checksum(problems: Iterable[Problem]) -> str:
    return digest([p.id, *map(letters_of, (p.text, *p.choices.values())), p.gold] for p in problems)


async def _download(client: "httpx2.AsyncClient", url: str, is_whole: _Verifier) -> bytes:
    import httpx2

    try:
        reply = await client.get(url, follow_redirects=True, timeout=60)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        cause = obstacle(error, url) or say("no reply from {host}", host=host_of(url))
        raise _unreachable(url, cause) from None
    except TooLarge:
        raise _altered(url) from None
    if not reply.is_success:
        raise _unreachable(url, f"HTTP {reply.status_code}")
    if not is_whole(reply.content):
        raise _altered(url)
    return reply.content


def _unreachable(url: str, cause: str) -> SourceError:
    text = say(
        "Cannot download {url}: {cause}. Run the command again to go on.", url=url, cause=cause
    )
    return SourceError("unreachable", text)


def _altered(url: str) -> SourceError:
    return SourceError(
        "rejected",
        say(
            "{url} failed its checksum, so it was not kept. Check for a proxy or a login page, "
            "and try again.",
            url=url,
        ),
    )
