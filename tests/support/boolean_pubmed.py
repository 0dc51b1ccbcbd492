"""A PubMed that obeys AND, OR and brackets. It shares no code with the product's own search."""

import re
from collections import Counter
from xml.sax.saxutils import escape

from tests.support.sources import article, hits


def words(text):
    return [word.removesuffix("s") for word in re.findall(r"[^\W_]+", text.lower())]


def boolean_pubmed(papers, *, ranked=True):
    """A script for `papers`, PMID to (title, abstract). Unranked, the newest PMID comes first."""
    counts = {pmid: Counter(words(" ".join(texts))) for pmid, texts in papers.items()}

    def matching(tokens):
        """Left to right, as PubMed reads a query, but with a phrase's words bound first."""
        found, operator, phrase = None, "AND", None
        while True:
            token = tokens.pop(0) if tokens else ")"
            if token in ("AND", "OR", ")"):
                join = set.union if operator == "OR" else set.intersection
                found, operator, phrase = (
                    phrase if found is None else join(found, phrase),
                    token,
                    None,
                )
                if token == ")":
                    return found
            else:
                wanted = words(token)
                having = (pmid for pmid, held in counts.items() if all(map(held.get, wanted)))
                these = matching(tokens) if token == "(" else set(having)
                phrase = these if phrase is None else phrase & these

    def script(request):
        if request.path.endswith("efetch.fcgi"):
            ids = request.params["id"].split(",")
            records = (article(n, escape(papers[n][1]), escape(papers[n][0])) for n in ids)
            return f"<PubmedArticleSet>{''.join(records)}</PubmedArticleSet>"
        term = request.params["term"]
        found = sorted(matching(re.findall(r"[()]|[^\s()]+", term)), key=int, reverse=True)
        if ranked:
            asked = set(words(term)) - {"and", "or"}
            found.sort(key=lambda pmid: -sum(min(3, counts[pmid][word]) for word in asked))
        return hits(*found[: int(request.params["retmax"])], count=str(len(found)))

    return script
