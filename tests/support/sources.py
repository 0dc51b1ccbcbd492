"""Synthetic PubMed and SearXNG replies. The drugs, studies and 10.5555 DOIs in them are made up."""

import json


def article(pmid, abstract="", title="A study.", types=(), doi=None, links="", more=""):
    """`abstract` and `title` are XML."""
    if abstract and "<AbstractText" not in abstract:
        abstract = f"<AbstractText>{abstract}</AbstractText>"
    kinds = "".join(f"<PublicationType>{name}</PublicationType>" for name in types)
    own_doi = f'<ArticleId IdType="doi">{doi}</ArticleId>' if doi else ""
    return f"""<PubmedArticle><MedlineCitation><PMID>{pmid}</PMID><Article>
        <Journal><JournalIssue><PubDate><Year>2020</Year></PubDate></JournalIssue></Journal>
        <ArticleTitle>{title}</ArticleTitle><Abstract>{abstract}</Abstract>
        <PublicationTypeList>{kinds}</PublicationTypeList></Article>
        <CommentsCorrectionsList>{links}</CommentsCorrectionsList></MedlineCitation>
        <PubmedData><ArticleIdList>{own_doi}</ArticleIdList>{more}</PubmedData></PubmedArticle>"""


def hits(*ids, **fields):
    return {"esearchresult": {"count": str(len(ids)), "idlist": [str(i) for i in ids], **fields}}


def pubmed(records, search=None):
    """A script for `records`, PMID to XML. `search(term)` replaces the list of them all."""

    def script(request):
        if request.path.endswith("esearch.fcgi"):
            return search(request.params["term"]) if search else hits(*records)
        return (
            f"<PubmedArticleSet>{''.join(records[i] for i in sorted(records))}</PubmedArticleSet>"
        )

    return script


def searxng(*pages, unresponsive=()):
    """A script for pages given as (url, title, snippet)."""
    results = [dict(zip(("url", "title", "content"), page, strict=True)) for page in pages]
    return lambda request: {"results": results, "unresponsive_engines": list(unresponsive)}


def write_library(path, *texts):
    rows = [{"id": f"d{n}", "title": "", "text": text} for n, text in enumerate(texts, 1)]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    return path


def dated(record, year=2020, revised=None, headings=()):
    """An `article` with another year, a date of revision such as "2024-03-01", or MeSH terms."""
    more = "".join(
        f"<MeshHeading><DescriptorName>{h}</DescriptorName></MeshHeading>" for h in headings
    )
    more = f"<MeshHeadingList>{more}</MeshHeadingList>"
    if revised:
        day = "<Year>{}</Year><Month>{}</Month><Day>{}</Day>".format(*revised.split("-"))
        more += f"<DateRevised>{day}</DateRevised>"
    record = record.replace("<Year>2020</Year>", f"<Year>{year}</Year>")
    return record.replace("</MedlineCitation>", f"{more}</MedlineCitation>")


def plain_search(server):
    """What PubMed was first sent, apart from the search for guidelines that runs beside it."""
    return next(r.params for r in server.requests if "systematic[sb]" not in r.params["term"])
