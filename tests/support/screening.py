"""Scripted reviewers, and the tables that go in and come out of a screening."""

import csv
import re
from pathlib import Path
from xml.etree import ElementTree

from medmagi import report
from tests.support.servers import refusal

CRITERIA = {"include": "Adults; trials", "exclude": "Animal studies"}


def as_told(request):
    """Each abstract lists the votes of the models a, b and c."""
    told = re.search(r"votes ([a-z ]+)", request.prompt)
    votes = told[1].split()
    vote = votes["abc".index(request.model) % len(votes)]
    if vote == "fail":
        return refusal(500, "down")
    reason = f"{request.model} says {vote}."
    return {"quote": told[0], "reason": reason, "criterion": "animal studies", "vote": vote}


def save(rows, header=("Title", "Abstract", "DOI"), name="in.csv"):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return Path(name)


def numbered(count, votes="no"):
    return [(f"Paper {number}", f"votes {votes}") for number in range(count)]


def written(column=None, name="out.csv"):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return [row[column] if column else row for row in csv.DictReader(file)]


def edit(changes, name="mine.csv", source="out.csv"):
    """Save a copy of the output, with these cells changed for each record number."""
    rows = [row | changes.get(int(row["record_number"]), {}) for row in written(name=source)]
    return save([row.values() for row in rows], rows[0], name)


def shown(result):
    return "\n".join(line.text for line in report.outline("screen", result))


def model_flags(server):
    return [part for model in server.models("a", "b") for part in ("-m", model)]


def drawn(svg):
    """Each number in a PRISMA diagram, by the words before it."""
    texts = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    found = (re.fullmatch(r"(.*) \(n = ([\d,]+)\)", text.text) for text in texts)
    return {match[1]: int(match[2].replace(",", "")) for match in found if match}
