"""What a question costs, over abstracts and over whole papers: python -m benchmarks.ask_cost SHARED

One scripted model plays every part, and only the right paper bears.
"""

import asyncio
import json
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import fmean, median

import medmagi
from benchmarks.questions import Trial, letters, rows_of, squeezed
from medmagi.files.documents.papers import open_paper
from tests.support.roles import NOT_BEARING, judging, lines_in, playing, reading, role_of
from tests.support.servers import ModelServer

TIMED = 10


def script_for(plan, title, passage, others):
    """The skim takes the right paper by its title, and `others` more by rank."""

    def skim(request):
        lines = lines_in(request)
        right = [n for n, line in lines.items() if squeezed(title)[:60] in squeezed(line)][:1]
        return {"read": right + [n for n in lines if n not in right][:others]}

    def notes(text):
        result = {"quote": passage, "outcome": "the main outcome"}
        bears = {"bears": "direct", "quotes": [passage], "results": [result]}
        return bears if letters(passage)[5:65] in letters(text) else NOT_BEARING

    finding = f"{passage} [1]"
    row = {"name": "Main outcome", "results": [1], "certainty": "low", "finding": finding}
    return playing(
        plan=plan,
        skim=skim,
        read=reading(notes),
        weigh=[row],
        write=f"{finding} {finding} Harms are not reported [limit].",
        check=judging("supported", passage),
    )


async def cost(trial, question, script, wait=0, **options):
    def slowly(request):
        time.sleep(wait)
        return script(request)

    with closing(ModelServer(slowly)) as server:
        started = time.perf_counter()
        await medmagi.ask_async(question, models=server.model(), **trial.options, **options)
        return server.requests, time.perf_counter() - started


def in_words(runs):
    calls = fmean(map(len, runs))
    prompts = fmean(sum(len(each.prompt) for each in run) for run in runs)
    schemas = fmean(sum(len(json.dumps(each.schema)) for each in run) for run in runs)
    return f"{calls:.1f} calls; {prompts:,.0f} characters of prompt and {schemas:,.0f} of schema"


async def over_abstracts(trial):
    cases = [each for each in trial.cases if each["pmid"] and each["kind"] != "japanese"]

    async def ask(case, others=0, wait=0):
        script = script_for(case["plan"], trial.papers[case["pmid"]][0], case["passage"], others)
        return await cost(trial, case["question"], script, wait, library=trial.library)

    for others in (0, 3):
        runs = [(await ask(case, others))[0] for case in cases]
        yield f"{len(cases)} questions over abstracts, reading {1 + others}: {in_words(runs)}"
    timed = [await ask(case, wait=1) for case in cases[:TIMED]]
    # Calls that overlap share a wait, and those of one step all do.
    chains = [len(dict.fromkeys(map(role_of, requests))) for requests, _ in timed]
    ratios = [seconds / chain for (_, seconds), chain in zip(timed, chains, strict=True)]
    yield f"at most {max(chains)} dependent calls; {median(ratios):.3f} times their waits"


async def over_papers(trial):
    folder, runs, reached = trial.shared / "data/evidence", [], []
    cases = {case["paper"]: case for case in rows_of(folder / "findings.jsonl")}
    for name, case in cases.items():
        path = folder / f"papers/{name}.nxml"
        paper, passage = open_paper(path, None), max(case["passages"], key=len)
        script = script_for(None, paper.title, passage, others=0)
        options = {"library": folder / "papers", "refine": False}
        runs.append((await cost(trial, case["question"], script, **options))[0])
        alone, _ = await cost(trial, case["question"], script, library=path, refine=False)
        seen = letters(" ".join(each.prompt for each in alone))
        paragraphs = filter(None, map(letters, paper.text.split("\n\n")))
        reached += [each[:80] in seen and each[-80:] in seen for each in paragraphs]
    yield f"{len(runs)} questions over whole papers, with no plan: {in_words(runs)}"
    yield f"asked of one paper, its paragraphs reach a model: {sum(reached)} of {len(reached)}"


async def main(shared):
    with tempfile.TemporaryDirectory() as scratch:
        trial = Trial(Path(shared), Path(scratch))
        for part in (over_abstracts, over_papers):
            async for line in part(trial):
                print(line, flush=True)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
