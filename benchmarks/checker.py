"""The rules, with no model: python -m benchmarks.checker FOLDER [SEED [ABSTRACTS]] [--show]

FOLDER holds pubmedqa/ori_pqal.json and healthver/healthver_dev.csv. The alterations here
share no code with the checker, down to the splitting of sentences.
"""

import asyncio
import csv
import json
import random
import re
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from medmagi.checking.job import check_item
from medmagi.core.settings import Settings
from medmagi.job import Job

DATA = Path(__file__).parent / "data"
NUMBER = re.compile(r"(?<![A-Za-z\d.,-])\d+(?:\.\d+)?(?![\d,]\d)")
UNITS = "mg g|g mg|kg g|ml l|mL L|mm cm|cm mm|mmHg kPa|years months|months weeks|weeks days"
UNITS += "|days weeks|hours minutes|minutes hours|min h|h min|year month|month year|day week|Gy cGy"
OPPOSITES = "increased decreased|increase decrease|increases decreases|higher lower|more less"
OPPOSITES += "|greater smaller|longer shorter|better worse|improved worsened|reduced raised"
OPPOSITES += "|positive negative|high low|earlier later|older younger|highest lowest|above below"
OPPOSITES += "|superior inferior|positively negatively|elevated reduced"


def other_number(sentence, rng):
    if not (found := list(NUMBER.finditer(sentence))):
        return None
    old = rng.choice(found)
    places, value = len(old[0].partition(".")[2]), float(old[0])
    choices = [value * 10, value * 2, value + 10**-places, value + rng.randint(2, 9)]
    new = rng.choice([each for each in choices if each != value])
    return f"{sentence[: old.start()]}{new:.{places}f}{sentence[old.end() :]}"


def swapped(sentence, rng, swaps, before):
    found = list(re.finditer(rf"{before}({'|'.join(swaps)})\b", sentence))
    old = rng.choice(found) if found else None
    return old and sentence[: old.start(1)] + swaps[old[1]] + sentence[old.end(1) :]


def other_unit(sentence, rng):
    return swapped(sentence, rng, dict(pair.split() for pair in UNITS.split("|")), r"\d[ -]?")


def other_direction(sentence, rng):
    pairs = [pair.split() for pair in OPPOSITES.split("|")]
    return swapped(sentence, rng, {b: a for a, b in pairs} | dict(pairs), r"\b")


def other_negation(sentence, rng):
    if found := list(re.finditer(r"\b(?:not|no) (?!only)", sentence)):
        old = rng.choice(found)
        return sentence[: old.start()] + sentence[old.end() :]
    verbs = ("is", "are", "was", "were", "can", "may", "should")
    return swapped(sentence, rng, {verb: f"{verb} not" for verb in verbs}, r"\b")


ALTERATIONS = {
    "number": other_number,
    "unit": other_unit,
    "negation": other_negation,
    "direction": other_direction,
}


def altered_cases(path, seed, abstracts=1000):
    """(kind, claim, source): from each abstract, one case of each kind that it allows."""
    rng = random.Random(seed)
    items = rng.sample(list(json.loads(path.read_bytes()).values()), abstracts)
    paragraphs = [[*item["CONTEXTS"], item["LONG_ANSWER"]] for item in items]
    for own, other in zip(paragraphs, paragraphs[1:] + paragraphs[:1], strict=True):
        text = " ".join(own)
        sentences = [s for each in own for s in re.split(r"(?<=[.?!])\s+(?=[A-Z])", each)]
        sentences = [s for s in sentences if len(s.split()) >= 5 and s.endswith(".")]
        yield "unaltered", rng.choice(sentences), text
        yield "wrong abstract", rng.choice(sentences), " ".join(other)
        for kind, alter in ALTERATIONS.items():
            changed = [new for s in sentences if (new := alter(s, rng)) and new not in text]
            if changed:
                yield kind, rng.choice(changed), text


def healthver_cases(path):
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            yield f"HealthVer {row['label']}", row["claim"], row["evidence"]


def paraphrase_cases(name="paraphrases"):
    for row in map(json.loads, (DATA / f"{name}.jsonl").read_text("utf-8").splitlines()):
        yield name, row["claim"], row["source"]


async def measure(cases, home, show=False):
    job = Job(Settings(save=False, home=home))
    counts = defaultdict(Counter)
    for kind, claim, source in cases:
        result = await check_item(job.caller, claim, [source])
        counts[kind][result.support] += 1
        if show and is_a_miss(kind, result.support):
            print(kind, result.support, repr(claim), [s.reason for s in result.sentences])
    await job.close()
    return counts


def is_a_miss(kind, support):
    flagged = support in ("unsupported", "contradicted")
    if kind in ALTERATIONS or kind.startswith("paraphrases"):
        return flagged != (kind in ALTERATIONS)
    return {
        "unaltered": support != "supported",
        "HealthVer Supports": support == "contradicted",
    }.get(kind, support == "supported")


def main(folder, seed="0", abstracts="1000", *, show):
    cases = [
        *altered_cases(Path(folder, "pubmedqa", "ori_pqal.json"), int(seed), int(abstracts)),
        *healthver_cases(Path(folder, "healthver", "healthver_dev.csv")),
        *(
            case
            for path in sorted(DATA.glob("paraphrases*"))
            for case in paraphrase_cases(path.stem)
        ),
    ]
    with tempfile.TemporaryDirectory() as home:
        counts = asyncio.run(measure(cases, Path(home), show))
    columns = ("supported", "unchecked", "unsupported", "contradicted")
    print(f"{'':20}{'cases':>6}", *(f"{name:>13}" for name in (*columns, "flagged")))
    for kind, count in counts.items():
        shares = [count[name] / count.total() for name in columns]
        print(f"{kind:20}{count.total():6}", *(f"{s:13.1%}" for s in (*shares, sum(shares[2:]))))


if __name__ == "__main__":
    main(*(word for word in sys.argv[1:] if word != "--show"), show="--show" in sys.argv)
