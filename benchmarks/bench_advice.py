"""Advice against the best single model: python -m benchmarks.bench_advice DATA [SEEDS]

DATA holds igakuqa/ and recorded-answers/. Figures are percentages, for seed 0; the last column
is the range of the gain over all seeds.
"""

import sys
from pathlib import Path

from medmagi.bench.advice import advise
from medmagi.bench.requests import AdviseRequest
from medmagi.core.settings import Settings

_OPEN = "Qwen3.5-27B_nothink Qwen3-Swallow-32B-RL-v0.2 gpt-oss-120b_medium"
PANELS = {
    "igakuqa": {"all": "", "weak-three": "chatgpt-en chatgpt gpt3"},
    "recorded-answers/exam120": {
        "all": "",
        "open-five": f"{_OPEN} Preferred-MedRECT-32B Qwen3-32B",
        "open-three": _OPEN,
        "frontier-three": "claude-sonnet-4.6 gemini-3.1-pro-preview gpt-5.2",
    },
    "recorded-answers/igakuqa-2022": {
        "all": "",
        "top-five": "qwen3.5-397b-a17b-8bit qwen3.5-27b-8bit qwen3.5-397b-a17b-4bit "
        "qwen3-235b-a22b-2507 gpt-oss-safeguard-120b",
        "peers-three": "gpt-oss-120b qwen3-next-80b qwen3-vl-32b",
        "strong-plus-weak": "qwen3.5-397b-a17b-8bit phi-4 qwen3-vl-4b-4bit",
    },
    "recorded-answers/medqa": {
        "all": "",
        "top-three": "o3-mini DeepSeek-R1 o1-mini",
        "mid-three": "DeepSeek-V3 claude-3-5-sonnet Llama-3.3-70B-Instruct-Turbo",
    },
    "recorded-answers/pubmedqa": {
        "all": "",
        "top-three": "o3-mini gpt-4o Llama-3.3-70B-Instruct-Turbo",
    },
}


def describe(suite, seats, seeds):
    requests = (AdviseRequest(suite=suite, seats=seats, seed=seed) for seed in range(seeds))
    advices = [advise(Settings(), request) for request in requests]
    gains = [100 * (a.recommended.accuracy - a.best_single.accuracy) for a in advices]
    first = advices[0]
    return [
        sum(row.kind == "seat" for row in first.rows),
        f"{100 * max(row.accuracy for row in first.rows if row.kind == 'seat'):.1f}",
        f"{100 * first.best_single.accuracy:.1f}",
        f"{100 * first.best_panel.accuracy:.1f}",
        len(first.recommended.seats),
        f"{gains[0]:+.2f}",
        f"{first.calls_saved:.0%}",
        f"{min(gains):+.1f} to {max(gains):+.1f}",
    ]


def main(data, seeds=1):
    print("suite | panel | models | hindsight | single | fitted | seats | gain | saved | range")
    for folder, panels in PANELS.items():
        for name, seats in panels.items():
            figures = describe(Path(data) / folder, seats.split(), int(seeds))
            print(Path(folder).name, name, *figures, sep=" | ", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
