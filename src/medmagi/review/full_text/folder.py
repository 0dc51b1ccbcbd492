"""The user's folder of papers: what each file is, and the open papers that PubMed Central adds."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from filecmp import cmp
from functools import partial
from itertools import count
from pathlib import Path
from shutil import copyfileobj

from medmagi.core.language import say
from medmagi.errors import InputError, SourceError
from medmagi.events import ProgressEvent
from medmagi.evidence.sources.pubmed import EUtils
from medmagi.files.citations.record import Record
from medmagi.files.documents.papers import paper_files
from medmagi.files.output import checksum_of, replacing
from medmagi.files.textfile import refusing_unreadable
from medmagi.job import Job
from medmagi.message import Remark
from medmagi.models import estimate_tokens
from medmagi.results import Document, Frozen
from medmagi.review.full_text.matching import Matcher, declared_ids
from medmagi.text.gaps import PICTURED_TABLE

FETCHED, UPLOADED = "pmc", "uploaded"
"""The subfolders for what is fetched, and for what is uploaded on the web."""
MOST_FILES = 10_000
LONGEST_PAPER = 1_000_000
_LOOKED_UP_AT_ONCE = 50
_FAILURES_IN_A_ROW = 5
_PATIENCE = 60.0


class PaperFile(Frozen):
    name: str
    """Its path within the folder."""
    checksum: str = ""
    """Empty if it holds no paper that can be read."""
    record: str | None = None
    """The key of the record that it is."""
    problem: Remark | None = None
    """Why it is of no record."""
    is_declared: bool = False
    """Whether it has the record's DOI or PMID as a field, which a supplement would not."""
    is_whole: bool = False
    is_retracted: bool = False
    tokens: int = 0


def files_in(folder: Path) -> list[Path]:
    if len(files := paper_files([folder])) > MOST_FILES:
        raise InputError(
            say(
                "{folder} holds over {most:,} files. Give --full-text a folder of this review's "
                "papers alone.",
                folder=folder,
                most=MOST_FILES,
            )
        )
    return files


def copy_into(folder: Path, paths: Iterable[Path]) -> None:
    """A file that is there already is skipped, and another of the same name gets a number."""
    with suppress(OSError):  # writing a file then says why
        folder.mkdir(parents=True, exist_ok=True)
    for path in paths:
        names = (f"{path.stem} ({n}){path.suffix}" if n > 1 else path.name for n in count(1))
        copies = (folder / name for name in names)
        copy = next(each for each in copies if not each.exists() or cmp(each, path, shallow=False))
        if not copy.exists():
            with path.open("rb") as given, replacing(copy) as file:
                copyfileobj(given, file)


def identify(
    folder: Path,
    path: Path,
    opened: Callable[[Path, str], Document],
    matcher: Matcher,
    keys: Mapping[int, str],
) -> tuple[PaperFile, Document | None]:
    """`opened` takes a file and its checksum. `keys` are those of the matcher's records."""
    name = path.relative_to(folder).as_posix()
    try:
        with refusing_unreadable(path):
            checksum = checksum_of(path)
        paper = opened(path, checksum)
    except InputError as error:
        return PaperFile(name=name, problem=str(error).replace(str(path), path.name)), None
    if paper.read == "abstract":
        return PaperFile(name=name, problem=say("It holds only an abstract.")), None
    if len(paper.text) > LONGEST_PAPER:
        problem = say("It has over {most:,} characters. Cut the paper out.", most=LONGEST_PAPER)
        return PaperFile(name=name, problem=problem), None
    match = matcher.match(paper)
    record = keys[match.fits[0]] if len(match.fits) == 1 else None
    numbers = ", ".join(f"#{index + 1}" for index in (match.fits or match.likely)[:10])
    if match.fits:
        problem = say("It fits several records: {numbers}.", numbers=numbers)
    elif match.likely:
        problem = say("It names {numbers}, but may be another paper.", numbers=numbers)
    else:
        problem = say("It has the DOI, PMID or title of no included record.")
    file = PaperFile(
        name=name,
        checksum=checksum,
        record=record,
        problem=None if record else problem,
        is_declared=bool(declared_ids(paper)),
        is_whole=paper.read != "parts" and PICTURED_TABLE not in paper.text,
        is_retracted=bool(paper.retracted),
        tokens=estimate_tokens(paper.text),
    )
    return file, paper


async def fetch_open_papers(job: Job, records: list[Record], folder: Path) -> list[Path]:
    """Returns the new files. Only PMIDs and DOIs are sent. A failure costs only its own papers."""
    ncbi, saved, pmcids = EUtils(job), list[Path](), list[str]()
    errors: list[str] = []

    async def look_up(some: list[Record]) -> None:
        pmcids.extend(await _pmcids(ncbi, some))

    async def fetch(pmcid: str) -> None:
        if article := (await ncbi.jats([pmcid], _PATIENCE)).get(pmcid):
            saved.append(_save(folder, pmcid, article))

    async def try_each(label: str, requests: list[Callable[[], Awaitable[None]]]) -> None:
        in_a_row = 0
        for number, request in enumerate(requests, 1):
            if job.stop.pressed or in_a_row == _FAILURES_IN_A_ROW:
                return
            job.emit(ProgressEvent(label, number, len(requests)))
            try:
                await request()
                in_a_row = 0
            except (SourceError, InputError) as error:
                in_a_row += 1
                errors.append(str(error))

    known, size = [record for record in records if record.pmid or record.doi], _LOOKED_UP_AT_ONCE
    groups = (known[start : start + size] for start in range(0, len(known), size))
    await try_each("PubMed", [partial(look_up, group) for group in groups])
    new = [
        each for each in dict.fromkeys(pmcids) if not (folder / FETCHED / f"{each}.xml").exists()
    ]
    await try_each("PubMed Central", [partial(fetch, pmcid) for pmcid in new])
    if errors:
        job.note(
            say(
                "Open papers could not be fetched, so some of those still to get may be in "
                "PubMed Central. {error}",
                error=errors[0],
            )
        )
    return saved


async def _pmcids(ncbi: EUtils, records: list[Record]) -> list[str]:
    pmids = {record.pmid for record in records if record.pmid}
    dois = {record.doi for record in records if not record.pmid and '"' not in record.doi}
    query = " OR ".join(f'"{doi}"[doi]' for doi in sorted(dois))
    by_doi = (await ncbi.search(query, {"retmax": 2 * len(dois)})).items if dois else []
    found = (paper for paper, _ in await ncbi.records(sorted({*pmids, *by_doi})))
    wanted = (each for each in found if each.pmid in pmids or (each.doi or "").lower() in dois)
    return [paper.pmcid for paper in wanted if paper.pmcid and paper.pmcid.isalnum()]


def _save(folder: Path, pmcid: str, article: bytes) -> Path:
    with suppress(OSError):  # writing the file then says why
        (folder / FETCHED).mkdir(exist_ok=True)
    with replacing(path := folder / FETCHED / f"{pmcid}.xml") as file:
        file.write(article)
    return path
