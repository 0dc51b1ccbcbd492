"""Hits for a model to choose among, and the whole text of those that it chose."""

import asyncio
import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import medmagi
from medmagi.errors import SourceError
from medmagi.evidence.library.index_format import copy_of, entries_for, text_from
from medmagi.evidence.queries import query_from
from medmagi.evidence.registry import open_source
from medmagi.evidence.source import Deepening, Query
from medmagi.files.documents.papers import joined, open_paper
from medmagi.files.settings.config import load_settings
from medmagi.job import Job
from medmagi.results import Document
from tests.support.documents import write_pdf, write_rows
from tests.support.labels import label, openfda, rxnorm
from tests.support.servers import Response
from tests.support.sources import article, pubmed

FINDING = "Zelvatrin eased migraine in most adults."
JATS = """<article><front><article-meta><article-id pub-id-type="pmc">7</article-id>
    <funding-group><award-group><funding-source>Orba Ltd</funding-source><award-id>12</award-id>
    </award-group></funding-group></article-meta></front>
    <body><p>It is common.</p><sec><title>Results</title><table-wrap><table>
    <tr><th>Arm</th><th>Deaths</th></tr><tr><td>Placebo</td><td>9</td></tr></table></table-wrap>
    </sec></body><back><ack><p>We thank Ada.</p></ack><ref-list><ref>Other.</ref></ref-list></back>
    </article>"""
FULL_TEXT = f"""{FINDING}

## Full text

It is common.

## Results

| Arm | Deaths |

| Placebo | 9 |

## Acknowledgements

We thank Ada.

## Funding

Orba Ltd 12"""


def skim(name, query, limit=60, **options):
    """What the source finds, and the whole of each hit."""
    query = query_from(query) if isinstance(query, str) else query
    query = replace(query, is_skimmed=True)

    async def run():
        job = Job(load_settings().changed(retries=0, **options))
        try:
            found = await (source := open_source(job, name)).search(query, limit)
            if isinstance(source, Deepening):
                found = await source.deepen(query, found)
            return found, await source.whole([*found.documents, *found.related])
        finally:
            await job.close()

    return asyncio.run(run())


def pages(*texts, **doubts):
    about = {"id": "a.pdf", "found_in": ["library"], "title": "A"}
    return [
        Document(**about, text=text, page=n, doubt=doubts.get(f"p{n}"))
        for n, text in enumerate(texts, 1)
        if text
    ]


PIECES = ["## Results\n\n", "\n\n| A | B |\n| --- | --- |\n" + "| 1 | 2 |\n" * 90, "…", "\n\n", " "]
PIECES += [f"{FINDING} " * 20, "bed chart round " * 90, "\n│ a   b" * 99, "減量する。" * 99]


@given(st.lists(st.sampled_from(PIECES), min_size=8, max_size=14))
@pytest.mark.slow
def test_passages_give_back_the_very_text_that_they_were_cut_from(pieces):
    text = "".join(pieces).strip()
    entries = entries_for(Document(id="a", found_in=[], title="", text=text), "a", 0)
    assert text_from(map(copy_of, entries)) == text


@pytest.mark.slow
def test_a_pdf_is_one_hit_with_its_best_page_first_and_opens_whole(tmp_path):
    texts = ["Published in March 2019. Zelvatrin is new.", "It was funded by Orba.", FINDING]
    found, [whole] = skim(
        "library", "zelvatrin migraine", library=[write_pdf(tmp_path / "a.pdf", *texts)]
    )
    [hit] = found.documents
    assert hit.text.startswith(FINDING) and (hit.read, hit.page_at(0)) == ("parts", 3)
    assert (whole.text, whole.read, whole.page) == ("\n\n".join(texts), "whole", None)
    assert hit.year == whole.year == 2019
    assert [whole.page_at(whole.text.index(text)) for text in texts] == [1, 2, 3]


@pytest.mark.slow
def test_a_pdf_with_an_unread_page_is_never_called_whole(tmp_path):
    _, [whole] = skim(
        "library", "zelvatrin", library=[write_pdf(tmp_path / "a.pdf", FINDING, None)]
    )
    assert whole.read == "parts"


@pytest.mark.parametrize("name", ["bmj-smoking-2015", "plos-one-2012"])
def test_recorded_paper_comes_from_the_index_as_it_was_read(shared, name):
    path = shared / "recorded/pdfs" / f"{name}.pdf"
    _, [whole] = skim("library", Query("Appraise it", ()), library=[path])
    read = open_paper(path, None)
    assert (whole.text, whole.page_starts) == (read.text, read.page_starts)


def test_only_a_small_library_lists_the_works_that_share_no_word(tmp_path):
    rows = [{"id": "a", "abstract": FINDING}, {"id": "b", "text": "Gout. " * 1000}]
    path = write_rows(tmp_path / "a.jsonl", *rows, {"id": "c", "text": "A note."})
    found, wholes = skim("library", "zelvatrin", 3, library=[path])
    assert [(each.id, each.read) for each in found.documents] == [("a", "abstract")]
    assert [(each.id, each.read) for each in found.related] == [("b", "parts"), ("c", "whole")]
    assert [each and each.text for each in wholes] == [None, rows[1]["text"].strip(), None]
    assert skim("library", "zelvatrin", 2, library=[path])[0].related == []
    assert len(medmagi.search("zelvatrin", library=path).related) == 0


@pytest.mark.parametrize(
    ("texts", "wanted"),
    [
        (["## A\n\nNo sign that…", "## A\n\n…it works."], "## A\n\nNo sign that it works."),
        (["Take 5-…\n\nPage 1", "…10 mg.\n\nPage 2"], "Take 5-10 mg.\n\nPage 1\n\nPage 2"),
        (["投与しては…", "…ならない。"], "投与してはならない。"),
        (["No sign that…", "Table 1\n\n…it works."], "No sign that…\n\nTable 1\n\n…it works."),
        (["No sign that…", "", "…it works."], "No sign that…\n\n…it works."),
        (["# A\n\n## B\n\nx.", "# A\n\n## C\n\ny."], "# A\n\n## B\n\nx.\n\n## C\n\ny."),
        (["# A\n\n## B\n\nx.", "# A\n\ny."], "# A\n\n## B\n\nx.\n\n# A\n\ny."),
    ],
)
def test_pages_join_only_where_the_meaning_stays(texts, wanted):
    assert joined(pages(*texts)).text == wanted


def test_a_doubt_stays_with_its_page():
    paper = joined(pages("One.", "Two.", "Three.", p2="Misread."))
    places = [(0, 4), (6, 10), (12, 18), (0, 18), (None, None)]
    assert [bool(paper.doubt_at(*each)) for each in places] == [False, True, False, True, True]


def test_pubmed_fetches_full_text_once_and_only_when_it_is_asked_for(serve_source):
    own = '<ArticleIdList><ArticleId IdType="pmc">PMC{}</ArticleId>'
    records = {n: article(n, FINDING).replace("<ArticleIdList>", own.format(n)) for n in (7, 8)}
    plain, sent = (
        pubmed({**records, 9: article(9, "C.")}),
        f"<pmc-articleset>{JATS}</pmc-articleset>",
    )
    server = serve_source("pubmed", lambda r: sent if r.params["db"] == "pmc" else plain(r))
    found, (whole, *others) = skim("pubmed", "zelvatrin")
    assert {each.read for each in found.documents} == {"abstract"} and others == [None, None]
    assert (whole.text, whole.read, whole.pmid) == (FULL_TEXT, "whole", "7")
    assert [r.params["id"] for r in server.requests if r.params["db"] == "pmc"] == ["7,8"]


@pytest.mark.parametrize("reply", [JATS, Response("", 404), "", Response("", 503)])
def test_europe_pmc_tells_no_full_text_from_an_outage(serve_source, reply):
    hit = {
        "id": "1",
        "source": "MED",
        "abstractText": FINDING,
        "pmcid": "PMC7",
        "isOpenAccess": "Y",
    }
    listed = {"hitCount": 1, "resultList": {"result": [hit]}}
    server = serve_source("europepmc", lambda r: reply if "fullText" in r.path else listed)
    if getattr(reply, "status", 0) == 503:
        assert isinstance(skim("europepmc", "zelvatrin")[1][0], SourceError)
    else:
        [whole] = skim("europepmc", "zelvatrin")[1]
        assert (whole and whole.text) == (FULL_TEXT if reply == JATS else None)
    assert sum("fullText" in request.path for request in server.requests) == 1


def about(*drugs):
    question = f"Any interactions between {', '.join(drugs)}?"
    return Query(question, drugs, standalone=question, drugs=drugs)


@pytest.fixture
def stock(serve_source, monkeypatch):
    monkeypatch.delenv("MEDMAGI_DAILYMED_URL")
    serve_source("rxnorm", rxnorm(orbix=["orbamycin"]))
    return lambda script: serve_source("labels", script)


def test_recorded_labels_hold_every_interaction_and_the_other_drugs_are_named(shared, stock):
    paths = (shared / f"recorded/openfda/label_{n}.json" for n in ("adderall", "repackager"))
    stock(openfda(*(json.loads(path.read_bytes())["results"][0] for path in paths)))
    found, wholes = skim("labels", about("lisinopril", "Adderall", "lithium", "ibuprofen"))
    texts = {each.title.split()[0].lower(): each.text for each in wholes}
    assert found.not_found == ["lithium", "ibuprofen"] and {w.read for w in wholes} == {"whole"}
    assert "Lithium toxicity has been reported" in texts["lisinopril"]
    assert "non-steroidal anti-inflammatory" in texts["lisinopril"].lower()
    assert "inhibited by lithium carbonate" in texts["adderall"]
    assert "antagonize the hypotensive effects of antihypertensives" in texts["adderall"]
    assert "## Description" in texts["adderall"] and "[…]" not in texts["adderall"]


def test_each_of_eight_drugs_gets_a_label_before_any_gets_a_second(stock):
    drugs = [
        f"{letter}elvatrin {salt}"
        for letter, salt in zip("bcdfghjk", ["sodium", "acetate"] * 4, strict=True)
    ]
    brands = [label(f"{brand}{drug[0]}", drug) for drug in drugs for brand in ("Orb", "Pel")]
    stock(openfda(*brands))
    found, _ = skim("labels", about(*drugs))
    assert len({each.title.partition("(")[2] for each in found.documents[:8]}) == 8


def test_a_drug_whose_lookup_failed_is_not_said_to_have_no_label(stock):
    shelf = openfda(label("Orbamycin", "orbamycin"))
    stock(lambda r: Response("", 503) if "peltrix" in r.params["search"] else shelf(r))
    found, _ = skim("labels", about("Orbix", "peltrix", "zelvatrin"))
    assert found.not_found == ["zelvatrin"] and any("503" in note for note in found.notes)
