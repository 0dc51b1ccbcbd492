"""How `ask` fares on questions as people type them: python -m benchmarks.questions SHARED

SHARED holds cases/questions, data/pubmedqa and data/evidence. The model is a script that replays
each question's plan, so these figures are of the search, and not of any model's reading.
"""

import asyncio
import json
import os
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import medmagi
from benchmarks.retrieval import write_library
from medmagi.text.sentences import plain
from tests.support.boolean_pubmed import boolean_pubmed
from tests.support.roles import playing, reading
from tests.support.servers import ModelServer, Server


def rows_of(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def squeezed(text):
    return "".join(text.split())


def letters(text):
    return "".join(filter(str.isalnum, plain(text)))


class Trial:
    def __init__(self, shared, folder):
        self.shared = shared
        self.cases = rows_of(shared / "cases/questions/typed.jsonl")
        items = json.loads((shared / "data/pubmedqa/ori_pqal.json").read_bytes())
        self.papers = {
            pmid: (item["QUESTION"], " ".join([*item["CONTEXTS"], item["LONG_ANSWER"]]))
            for pmid, item in items.items()
        }
        rows = ({"id": n, "title": title, "text": text} for n, (title, text) in self.papers.items())
        self.library = write_library(folder / "abstracts.jsonl", rows)
        (folder / "empty.toml").touch()
        self.options = {"save": False, "home": folder, "config": folder / "empty.toml"}

    async def shown_to_a_model(self, question, plan=None, **options):
        """The skim takes all it may, by rank, and everything bears, so there is one search."""
        script = playing(plan=plan, read=reading(lambda _: {"bears": "direct"}))
        with closing(ModelServer(script)) as server:
            await medmagi.ask_async(question, models=server.model(), **self.options, **options)
        return squeezed(" ".join(request.prompt for request in server.requests))

    async def reaching_a_model(self, **where):
        cases = [case for case in self.cases if case["pmid"]]
        reached = [
            squeezed(case["passage"])
            in await self.shown_to_a_model(case["question"], case["plan"], **where)
            for case in cases
        ]
        return sum(reached), len(cases)

    async def through_pubmed(self, *, ranked):
        with closing(Server(boolean_pubmed(self.papers, ranked=ranked))) as server:
            os.environ.update(MEDMAGI_PUBMED_URL=server.url, NCBI_API_KEY="for-the-faster-pace")
            return await self.reaching_a_model(sources="pubmed")

    async def with_no_model(self, **options):
        options |= {**self.options, "library": self.library, "models": []}
        first, among_three, deciding = [], [], []
        for case in (each for each in self.cases if each["pmid"] and each["kind"] != "japanese"):
            answer = await medmagi.ask_async(case["question"], **options)
            shown = [each.id for each in answer.references]
            first.append(shown[:1] == [case["pmid"]])
            among_three.append(case["pmid"] in shown[:3])
            passages = squeezed(" ".join(each.text for each in answer.sections[0].sentences))
            deciding.append(squeezed(case["passage"]) in passages)
        return [(sum(each), len(each)) for each in (first, among_three, deciding)]

    async def found_first(self, **options):
        cases = [case for case in self.cases if case["pmid"] and case["kind"] != "japanese"]
        options |= {**self.options, "library": self.library, "sources": "library", "models": []}
        found = [await medmagi.search_async(case["question"], **options) for case in cases]
        firsts = [[each.id for each in search.documents[:1]] for search in found]
        return sum([c["pmid"]] == first for c, first in zip(cases, firsts, strict=True)), len(cases)

    async def in_long_papers(self):
        """On the papers whose number is even, which chose the constants, and on the others."""
        folder, halves = self.shared / "data/evidence", ([], [])
        for case in rows_of(folder / "findings.jsonl"):
            options = {"library": folder / "papers", "refine": False}
            shown = letters(await self.shown_to_a_model(case["question"], **options))
            # The marks on a passage may cut a word, and keep pointers to the reference list.
            middles = (letters(text)[3:-3] for text in case["passages"])
            halves[int(case["paper"][-1]) % 2].append(
                any(each[:60] in shown or each[-60:] in shown for each in middles if each)
            )
        return [(sum(reached), len(reached)) for reached in halves]

    async def on_medevidence(self):
        folder, reached, unread = self.shared / "data/evidence", [], []
        texts = {row["id"]: squeezed(row["text"]) for row in rows_of(folder / "library.jsonl")}
        for case in rows_of(folder / "medevidence.jsonl"):
            options = {"library": folder / "library.jsonl", "refine": False}
            shown = await self.shown_to_a_model(case["question"], **options)
            reached += [texts[pmid][-100:] in shown for pmid in case["relevant_sources"]]
            unread.append(not shown)
        return (sum(reached), len(reached)), (sum(unread), len(unread))


async def measure(trial):
    reaches = "the deciding sentence reaches a model"
    yield f"library: {reaches}", await trial.reaching_a_model(library=trial.library)
    yield f"Boolean PubMed: {reaches}", await trial.through_pubmed(ranked=True)
    yield f"the same, newest first: {reaches}", await trial.through_pubmed(ranked=False)
    names = ("right paper first", "among the first three", "its deciding sentence is shown")
    for embedder, label in ((None, "no model"), ("none", "no model, by words alone")):
        for name, counts in zip(names, await trial.with_no_model(embedder=embedder), strict=True):
            yield f"{label}: {name}", counts
    reached, unread = await trial.on_medevidence()
    yield "MedEvidence, no plan: pooled studies that reach a model", reached
    yield "MedEvidence, no plan: questions declined unread", unread
    tuned, unseen = await trial.in_long_papers()
    yield "long papers, no plan: a marked passage reaches a model", tuned
    yield "the same, on papers that chose no constant", unseen
    yield "search: right paper first by words", await trial.found_first()
    yield "the same with --embedder local", await trial.found_first(embedder="local")


async def main(shared):
    with tempfile.TemporaryDirectory() as scratch:
        async for name, (count, total) in measure(Trial(Path(shared), Path(scratch))):
            print(f"{name}: {count}/{total} = {count / total:.1%}", flush=True)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
