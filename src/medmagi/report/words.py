"""Display names of sources, answers and marks, in the current language."""

from collections.abc import Sequence

from medmagi.core.language import say
from medmagi.report.lines import Mark
from medmagi.results import Document, Usage
from medmagi.samples import only_samples


def source_name(source: str, found: Sequence[Document] = ()) -> str:
    """Only what was `found` there tells the sample library from the user's own."""
    names = {
        "web": say("Web"),
        "pubmed": "PubMed",
        "library": _library_name(found),
        "europepmc": "Europe PMC",
        "openalex": "OpenAlex",
        "trials": "ClinicalTrials.gov",
        "labels": say("US drug labels"),
        "combined": say("All sources"),
    }
    return names.get(source, source)


def _library_name(found: Sequence[Document]) -> str:
    return say("Sample library") if only_samples(found) else say("Library")


def origins(document: Document) -> list[str]:
    return [source_name(source, [document]) for source in document.found_in]


def answer_name(answer: str | None, maybe: str | None = None) -> str:
    """`maybe` is the word for that answer where a job has its own."""
    names = {"yes": say("Yes"), "no": say("No"), "tie": say("Tie"), "maybe": maybe or say("Maybe")}
    return say("No verdict") if answer is None else names.get(answer, answer)


def support_name(support: Mark) -> str:
    return {
        "supported": say("supported"),
        "quoted": say("word for word from the source, but not judged"),
        "own": say("checked only by the model that wrote it"),
        "limit": say("what the evidence lacks"),
        "unchecked": say("unchecked"),
        "unsupported": say("unsupported"),
        "contradicted": say("contradicted"),
    }[support]


def labels(document: Document) -> list[str]:
    """Date, study type and notices, with a retraction first."""
    # Designs and notices are fixed English terms, each with a translation.
    terms = [document.design, *(n for n in document.notices if n != "retracted")]
    return [
        *([say("RETRACTED")] if document.retracted else []),
        *([str(dated)] if (dated := document.date or document.year) else []),
        *(say(term.replace("{", "{{").replace("}", "}}")) for term in terms if term),
        *([say("page {page}", page=document.page)] if document.page else []),
    ]


def spending(usage: Usage) -> str:
    parts = [say("No model was called")]
    if usage.calls:
        parts = [
            say("Model calls: {calls}", calls=f"{usage.calls:,}"),
            say("{tokens} tokens", tokens=f"{usage.input_tokens + usage.output_tokens:,}"),
            say("cost unknown") if usage.cost is None else f"${usage.cost:,.4f}",
        ]
    if usage.cached_calls:
        parts.append(say("{calls} from the cache", calls=f"{usage.cached_calls:,}"))
    return " · ".join([*parts, say("{seconds:.1f} s", seconds=usage.seconds)])


def audience(hosts: list[str]) -> str:
    if not hosts:
        return say("Nothing left this machine.")
    return say("Seen by: {hosts}", hosts=", ".join(hosts))


def disclaimer() -> str:
    return say("This is not medical advice. Read the sources before you act on it.")
