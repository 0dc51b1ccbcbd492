"""Three made-up trials, and scripted models that read, weigh, vote on and write about them."""

import json
import re

from medmagi.core.language import has_japanese
from tests.support.roles import playing, reading, sources_in

QUESTION = "Is zelvatrin worth trying to prevent migraine?"
FOLLOW_UP = "And in older adults?"
STANDALONE = "Does zelvatrin prevent migraine in older adults?"
JAPANESE = "ゼルバトリン (zelvatrin) は片頭痛の予防に有効ですか"
TRIALS = [
    ("Zelvatrin for the prevention of episodic migraine", 2021, "812 adults", (0.62, 0.49, 0.79)),
    ("Zelvatrin against placebo in chronic migraine", 2023, "406 adults", (0.71, 0.54, 0.93)),
    ("Zelvatrin for migraine in people over 65", 2024, "94 older adults", (0.88, 0.55, 1.41)),
]
HARM = "Dizziness occurred in 31 of 406 on zelvatrin and 20 of 406 on placebo."
COUNTS = "Frequent migraine occurred in 76 of 406 on zelvatrin and 122 of 406 on placebo."
ENGLISH = {
    "write": (
        "Probably yes: in two trials, fewer adults had frequent migraine on zelvatrin than on "
        "placebo [1][2]. A small trial in people over 65 showed no clear benefit [3]."
    ),
    "reason": "The only trial in older adults is small, and its interval is wide [3].",
    "yes": "Two randomised trials found a benefit of about the same size.",
    "maybe": "Each trial lasted twelve weeks, and none compared it with a usual preventive.",
    "limits": "Twelve weeks only",
    "outcome": "Frequent migraine",
    "finding": "Zelvatrin probably makes frequent migraine less common [1][2].",
    "time": "twelve weeks",
    "harm": "Dizziness",
    "of harm": "Dizziness may be more common, but this is uncertain [1].",
    "few": "There were few events, in one trial [1].",
}
IN_JAPANESE = {
    "write": (
        "おそらく有効で、2つの試験で、頻回の片頭痛はプラセボより少なくなりました [1][2]。"
        "65歳を超える人の小規模な試験では、明らかな効果は示されませんでした [3]。"
    ),
    "reason": "高齢者の試験は小規模です [3]。",
    "yes": "2つのランダム化試験で同程度の効果が示されています。",
    "maybe": "どの試験も期間が短く、既存の予防薬との比較がありません。",
    "limits": "期間が短い",
    "outcome": "頻回の片頭痛",
    "finding": "頻回の片頭痛はおそらく減ります [1][2]。",
    "time": "twelve weeks",
    "harm": "めまい",
    "of harm": "めまいは増えるかもしれませんが、不確実です [1]。",
    "few": "イベントが少なく、試験も一つだけです [1]。",
}


def result_of(trial):
    _, _, who, (ratio, low, high) = trial
    return f"In {who}, the risk ratio of frequent migraine was {ratio} (95% CI {low} to {high})."


def write_trials(path):
    records = (
        {
            "id": f"trial-{number}",
            "title": trial[0],
            "year": trial[1],
            "text": "A randomised trial gave zelvatrin or placebo for twelve weeks, to people "
            f"with migraine, some of them over 65. {result_of(trial)}"
            + f" {COUNTS} {HARM}"
            * (number == 1),
        }
        for number, trial in enumerate(TRIALS, 1)
    )
    path.write_text("\n".join(map(json.dumps, records)), "utf-8")
    return path


def arms(*events):
    named = zip(("zelvatrin", "placebo"), events, strict=True)
    return [{"name": name, "people": 406, "events": n} for name, n in named]


def script(request):
    words = IN_JAPANESE if has_japanese(request.prompt) else ENGLISH
    shown = sources_in(request)
    numbers = {
        str(place): str(next((n for n, text in shown.items() if result_of(trial) in text), place))
        for place, trial in enumerate(TRIALS, 1)
    }

    def cited(text):
        return re.sub(r"(?<=\[)\d(?=\])", lambda place: numbers[place[0]], text)

    def notes(text):
        trial = next(each for each in TRIALS if result_of(each) in text)
        figures = dict(zip(("estimate", "low", "high"), trial[3], strict=True))
        ratio = {"quote": result_of(trial), "measure": "RR", "kind": "rr", **figures}
        results = [{"outcome": words["outcome"], "time": words["time"], **ratio}]
        if HARM in text:
            results[0] |= {"quote": f"{result_of(trial)} {COUNTS}", "arms": arms(76, 122)}
            harm = {"outcome": words["harm"], "time": words["time"], "quote": HARM}
            results.append({**harm, "arms": arms(31, 20)})
        return {
            "bears": "direct",
            "design": "randomised trial",
            "participants": trial[2],
            "quotes": [result_of(trial)],
            "results": results,
            "limits": words["limits"],
        }

    def outcomes(_):
        # Results are numbered through the sources, and the first trial has two.
        first, *others = map(int, numbers.values())
        ratios = [first, *(n + (n > first) for n in others)]
        rows = [
            (words["outcome"], ratios, words["reason"], "moderate", "difference", "finding"),
            (words["harm"], [first + 1], words["few"], "very low", "uncertain", "of harm"),
        ]
        return [
            {"name": name, "results": results, "reasons": [cited(reason)], "certainty": level}
            | {"shows": shows, "finding": cited(words[finding])}
            for name, results, reason, level, shows, finding in rows
        ]

    def judged(request):
        claims = re.findall(r"(?s)<claim>(.*?)</claim>", request.prompt)
        quotes = [
            next(
                (result_of(trial) for trial in TRIALS if result_of(trial) in claim),
                HARM if words["harm"] in claim else result_of(TRIALS[2 if "65" in claim else 0]),
            )
            for claim in claims
        ]
        return {
            f"claim_{n}": {"quote": quote, "reason": "It says so.", "verdict": "supported"}
            for n, quote in enumerate(quotes, 1)
            if n not in request.controls
        }

    vote = "maybe" if request.model == "c" else "yes"
    quoted = {"citation": int(numbers["1"]), "quote": result_of(TRIALS[0])}
    standalone = STANDALONE if FOLLOW_UP in request.prompt else QUESTION
    return playing(
        plan={"standalone": standalone, "closed": True, "concepts": [["zelvatrin"], ["migraine"]]},
        read=reading(notes),
        weigh=outcomes,
        vote={"vote": vote, "reason": words[vote], **quoted},
        write=cited(words["write"]),
        check=judged,
    )(request)
