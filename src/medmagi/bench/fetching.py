"""`bench fetch`: downloads a suite from its makers, at a pinned commit, and checks it."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from medmagi.batch import digest
from medmagi.bench.problems import Problem
from medmagi.bench.suites import fetched_to, open_suite
from medmagi.core.language import say
from medmagi.core.network import checked_url, host_of
from medmagi.core.settings import Settings
from medmagi.errors import InputError, SourceError
from medmagi.events import Listener, ProgressEvent, ignore
from medmagi.files.output import Writer, checksum_of
from medmagi.files.tables.rows import letters_of
from medmagi.results import Frozen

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


def fetch(
    settings: Settings, name: str, folder: Path | None = None, emit: Listener = ignore
) -> Fetched:
    """Files that are already there and whole are kept. Raises SourceError if one cannot be had."""
    name, upstream = name.lower(), upstream_of(name)
    folder = folder or fetched_to(settings, name)
    host = checked_url(settings.variable("MEDMAGI_BENCH_URL") or _HOST, "MEDMAGI_BENCH_URL")
    base = f"{host}/{upstream.repository}/{upstream.commit}"
    folder.mkdir(parents=True, exist_ok=True)
    notes: list[str] = []
    writer = Writer(settings.home, "fetch", notes.append)
    if name == "medqa":
        files = _fetch_medqa(settings, base, folder, writer)
    else:
        files = _fetch_listed(name, base, folder, writer, emit)
    return Fetched(suite=name, path=folder, files=files, notes=tuple(notes), **vars(upstream))


def _fetch_listed(name: str, base: str, folder: Path, writer: Writer, emit: Listener) -> int:
    listed = (Path(__file__).parent / "checksums" / f"{name}.txt").read_text("utf-8").splitlines()
    for done, line in enumerate(listed, 1):
        file, checksum = line.split()
        if not (target := folder / file).is_file() or checksum_of(target) != checksum:
            with TemporaryDirectory() as scratch:
                _download(f"{base}/{file}", checksum, arrived := Path(scratch) / target.name)
                target.parent.mkdir(parents=True, exist_ok=True)
                writer.write(target, arrived.read_bytes())
        emit(ProgressEvent("Fetching", done, len(listed)))
    return len(listed)


def _fetch_medqa(settings: Settings, base: str, folder: Path, writer: Writer) -> int:
    """Its checksum is of the questions, choices and keys, whatever bytes they come in."""

    def is_whole(file: Path) -> bool:
        try:
            problems = (entry.problem for entry in open_suite(settings, file).entries())
            return content_checksum(filter(None, problems)) == _MEDQA_CONTENT
        except InputError:
            return False

    if not is_whole(target := folder / "test.jsonl"):
        with TemporaryDirectory() as scratch:
            _download(f"{base}/{_MEDQA_FILE}", None, arrived := Path(scratch) / target.name)
            if not is_whole(arrived):
                raise _altered(f"{base}/{_MEDQA_FILE}")
            writer.write(target, arrived.read_bytes())
    return 1


def content_checksum(problems: Iterable[Problem]) -> str:
    return digest([p.id, *map(letters_of, (p.text, *p.choices.values())), p.gold] for p in problems)


def _download(url: str, checksum: str | None, target: Path) -> None:
    import pooch

    pooch.get_logger().setLevel("ERROR")
    downloader: Any = pooch.HTTPDownloader(timeout=60)
    try:
        pooch.retrieve(url, checksum, target.name, target.parent, downloader=downloader)
    except ValueError:
        raise _altered(url) from None
    except OSError as error:
        if error.filename:
            raise
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"HTTP {status}" if status else say("no reply from {host}", host=host_of(url))
        raise SourceError(
            "unreachable",
            say(
                "Cannot download {url}: {cause}. Run the command again to go on.",
                url=url,
                cause=cause,
            ),
        ) from None


def _altered(url: str) -> SourceError:
    return SourceError(
        "rejected",
        say(
            "{url} failed its checksum, so it was not kept. Check for a proxy or a login page, "
            "and try again.",
            url=url,
        ),
    )
