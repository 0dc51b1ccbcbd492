"""bib-dedupe with its defaults, in one process. Prints its groups as `dedupe --json` does."""

import json
import sys

import pandas as pd
from bib_dedupe.bib_dedupe import block, match, prep
from bib_dedupe.cluster import get_connected_components

table = pd.read_csv(sys.argv[1], dtype=str, keep_default_na=False)
table = table.rename(columns={"authors": "author", "issue": "number"})
table["ID"] = [str(number) for number in range(1, len(table) + 1)]
table["ENTRYTYPE"] = "article"
pairs = match(block(prep(table, cpu=1), cpu=1), cpu=1)
duplicates = [
    {"record": int(member), "of": int(first)}
    for first, *rest in get_connected_components(pairs)
    for member in rest
]
possible = pairs[pairs["duplicate_label"] == "maybe"]["ID_1"].tolist()
print(json.dumps({"duplicates": duplicates, "possible": possible}))
