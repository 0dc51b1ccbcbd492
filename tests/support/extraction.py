"""An invented trial, and a model that reads it rightly unless it is told otherwise."""

import csv
import re
from pathlib import Path

DEATHS = "| Death, n (%) | 12 (24.0) | 20 (41.7) |"
PAIN = "| Pain score, mean (SE) | 3.1 (0.2) | 4.5 (0.3) |"
PLACE = "The trial was run in twelve hospitals in Norway."
TRIAL = f"""# Zelvatrin after surgery

## Methods

{PLACE} Its code was {{name}}.

## Results

| Outcome at 12 weeks | Zelvatrin (n = 50) | Placebo (n = 48) |
| --- | --- | --- |
{DEATHS}
{PAIN}
"""


def outcome(summary, quote, intervention, comparator, **more):
    arms = {"intervention": {"analysed": "50"} | intervention}
    arms["comparator"] = {"analysed": "48"} | comparator
    arms = {name: {"quote": quote} | numbers for name, numbers in arms.items()}
    return {"reported": "yes", "summary": summary, "time": "12 weeks", **arms, **more}


NOTES = {
    "death": outcome("events", DEATHS, {"events": "12"}, {"events": "20"}),
    "pain": outcome(
        "mean", PAIN, {"mean": "3.1", "se": "0.2"}, {"mean": "4.5", "se": "0.3"}, value_type="final"
    ),
    "country": {"reported": "yes", "quote": PLACE, "value": "Norway"},
}


def asked_in(request):
    return re.findall(
        r"(?m)^\d+\. (?:Outcome|Field|アウトカム|フィールド): ([^|\n]*[^|\s])", request.prompt
    )


def reads(request, **instead):
    notes = (instead.get(each) or NOTES.get(each, {"reported": "no"}) for each in asked_in(request))
    return {"items": [{"item": n, **each} for n, each in enumerate(notes, 1)]}


def save_trials(*names, folder="papers"):
    Path(folder).mkdir(exist_ok=True)
    for name in names:
        Path(folder, f"{name}.md").write_text(TRIAL.format(name=name), "utf-8")


def table(name="out.csv"):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def row(study, outcome, name="out.csv"):
    [found] = [r for r in table(name) if (r["study"], r["outcome"]) == (study, outcome)]
    return found


def save_table(rows, name="out.csv", **format):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list({key: None for r in rows for key in r}), **format)
        writer.writeheader()
        writer.writerows(rows)


def edit(of, outcome, /, **cells):
    save_table([r | cells if (r["study"], r["outcome"]) == (of, outcome) else r for r in table()])
