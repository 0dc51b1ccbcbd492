"""The user's folder of papers: what each file is, and the open papers that PubMed Central adds."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from filecmp import cmp
from itertools import count
from pathlib import Path
from shutil import copyfileobj

from medmagi.core.language import say
from medmagi.errors import InputError, SourceError
from medmagi.evidence.sources.pubmed import EUtils
from medmagi.files.citations.record import Record
from medmagi.files.documents.papers import paper_files
from medmagi.files.output import checksum_of, replacing
from medmagi.files.textfile import refusing_unreadable
from medmagi.job import Job
from medmagi.models import estimate_tokens
from medmagi.results import Document, Frozen, Remark
from medmagi.review.full_text.matching import Matcher, declared_ids
from medmagi.text.gaps import PICTURED_TABLE

FETCHED, UPLOADED = "pmc", "uploaded"
"""The subfolders for what is fetched, and for what is uploaded on the web."""
MOST_FILES = 10_000
LONGEST_PAPER = 1_000_000
_LOOKED_UP_AT_ONCE, _FETCHED_AT_ONCE = 50, 5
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
    """Returns the new files. Only PMIDs and DOIs are sent."""
    ncbi, saved = EUtils(job), list[Path]()
    known = [record for record in records if record.pmid or record.doi]
    try:
        for start in range(0, len(known), _LOOKED_UP_AT_ONCE):
            pmcids = await _pmcids(ncbi, known[start : start + _LOOKED_UP_AT_ONCE])
            new = [each for each in pmcids if not (folder / FETCHED / f"{each}.xml").exists()]
            for first in range(0, len(new), _FETCHED_AT_ONCE):
                if job.stop.pressed:
                    return saved
                articles = await ncbi.jats(new[first : first + _FETCHED_AT_ONCE], _PATIENCE)
                saved += [_save(folder, name, articles[name]) for name in new if name in articles]
    except (SourceError, InputError) as error:
        job.note(
            say(
                "Open papers could not be fetched, so some of those still to get may be in "
                "PubMed Central. {error}",
                error=error,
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
