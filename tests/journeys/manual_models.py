"""The scripted models behind the manual's outputs. Every reply here is model-written."""

import re
from dataclasses import dataclass

from medmagi.core.language import has_japanese
from tests.journeys import manual_extraction
from tests.support.roles import NOT_BEARING, playing, reading, role_of, sources_in

# Sentences of the sample library, of examples/papers, of doctor's trial and of the mock sources.
PAIN = (
    "Complex regional pain syndrome followed 2.4% of fractures with vitamin C and 10.1% with "
    "placebo."
)
ADVICE = (
    "In this trial, vitamin C made complex regional pain syndrome less common after a wrist "
    "fracture, and the authors advise 500 mg a day for 50 days."
)
ADULTS = "The risk ratio of frequent migraine was 0.62 (95% CI 0.49 to 0.79)."
OFTEN = "Frequent migraine affected 22% of those on zelvatrin and 35% of those on placebo."
OLDER = "The risk ratio of frequent migraine was 0.88 (95% CI 0.55 to 1.41)."
NAUSEA = "Nausea affected 9% of those on zelvatrin and 4% of those on placebo."
USUAL = "The usual dose is 5 mg once daily, taken with food."
KIDNEY = "Give 2.5 mg once daily if creatinine clearance is below 30 mL/min."
CHILDREN = "Zelvatrin is not recommended for anyone under 18."
DOCTORS = "Zelvatrin cut migraine days by 40%."
STATINS = "Statins did not prevent dementia."


@dataclass
class Case:
    """What the models say to one question."""

    standalone: str
    concepts: list
    notes: dict
    """The reader's, by the sentence that it quotes. Other sources do not bear."""
    answer: dict
    """The writer's sentences, each with the one that it rests on, or None for a limit."""
    certainty: tuple = ("low", "There is only one small study")
    vote: tuple = ()
    """For a yes/no question: the vote, and each model's reason."""
    outcomes: tuple = ()
    """Each one's name, its finding, the sentence that this rests on, and its certainty."""


def trial(participants, limits, *results):
    notes = {"design": "randomised trial", "participants": participants, "limits": limits}
    return notes | {"results": list(results)}


def result(quote, outcome, ratio=(), rates=(), **more):
    printed = dict(zip(("estimate", "low", "high"), ratio, strict=False))
    arms = [{"name": name, "rate": rate} for name, rate in dict(rates).items()]
    return {
        "quote": quote,
        "outcome": outcome,
        "kind": "RR",
        "arms": arms,
        "per": "100",
        **printed,
        **more,
    }


WEEKS = {"time": "twelve weeks"}
FEWER = result(
    f"{OFTEN} {ADULTS}",
    "Frequent migraine",
    (0.62, 0.49, 0.79),
    {"zelvatrin": 22, "placebo": 35},
    **WEEKS,
)
SICK = result(NAUSEA, "Nausea", rates={"zelvatrin": 9, "placebo": 4}, **WEEKS)
IN_THE_OLD = result(OLDER, "Frequent migraine", (0.88, 0.55, 1.41), **WEEKS)
WRIST = trial("416 people with wrist fractures", "One trial")
VITAMIN_C = [["vitamin C", "ascorbic acid"], ["wrist fracture"]]
ZELVATRIN = [["zelvatrin"], ["migraine"]]
# By words of the question as it is typed. The last is for any other question.
CASES = {
    "How much should I take?": Case(
        "How much vitamin C should be taken after a wrist fracture?",
        VITAMIN_C,
        {ADVICE: WRIST},
        {"The authors of one trial advise 500 mg a day for 50 days": ADVICE},
        ("low", "The dose rests on a single trial"),
    ),
    "vitamin C worth": Case(
        "Is vitamin C worth taking after a wrist fracture?",
        VITAMIN_C,
        {PAIN: WRIST},
        {
            "It may be: in one trial, vitamin C made complex regional pain syndrome less "
            "common": ADVICE,
            "The syndrome followed 2.4% of fractures with vitamin C, against 10.1% with "
            "placebo": PAIN,
            "The source does not report harms": None,
        },
        ("low", "There is only one trial, of 416 people"),
        ("yes", "A double-blind trial found far less of the pain syndrome.", "The trial agrees."),
    ),
    "ゼルバトリン": Case(
        "ゼルバトリンは片頭痛を予防しますか",
        ZELVATRIN,
        {ADULTS: trial("成人812人", "12週間のみ")},
        {
            "おそらく予防し、成人の試験では頻回の片頭痛がプラセボより少なくなりました": ADULTS,
            "12週間を超える効果は報告されていません": None,
        },
        ("moderate", "812人のランダム化試験が1件あります"),
        ("yes", "ランダム化試験で効果が示されています。", "信頼区間が1を含みません。"),
    ),
    "kidney disease": Case(
        "What is the dose of zelvatrin in kidney disease?",
        [["zelvatrin"], ["kidney disease", "renal impairment"]],
        {KIDNEY: {"design": "guideline"}},
        {
            "The guide gives 2.5 mg once daily when creatinine clearance is below 30 "
            "mL/min": KIDNEY,
            "Other adults take 50 mg once daily": USUAL,
        },
        ("very low", "The only source is a ward guide that cites no study"),
    ),
    "in people over 65?": Case(
        "Does zelvatrin prevent migraine in people over 65?",
        [*ZELVATRIN, ["over 65", "older adults"]],
        {OLDER: trial("94 people over 65", "Small", IN_THE_OLD)},
        {"It is uncertain: one small trial in people over 65 showed no clear benefit": OLDER},
        ("very low", "The only trial has 94 people, and its interval is wide"),
        ("maybe", "The interval allows both benefit and harm.", "The trial is too small."),
    ),
    "zelvatrin prevent migraine?": Case(
        "Does zelvatrin prevent migraine?",
        ZELVATRIN,
        {
            ADULTS: trial("812 adults", "Twelve weeks only", FEWER, SICK),
            OLDER: trial("94 people over 65", "Small", IN_THE_OLD),
            DOCTORS: {},
        },
        {
            "Probably yes: in a large trial, fewer adults had frequent migraine than on "
            "placebo": ADULTS,
            "A small trial in people over 65 showed no clear benefit": OLDER,
            "Neither trial reports results beyond twelve weeks": None,
        },
        ("moderate", "One large trial found a benefit, and no other confirms it"),
        ("yes", "The larger trial's interval excludes no effect.", "It helped in 812 adults."),
        (
            ("Frequent migraine", "Zelvatrin probably makes it less common", ADULTS, "moderate"),
            ("Nausea", "Zelvatrin may cause nausea", NAUSEA, "low"),
        ),
    ),
    "": Case(
        "Do statins prevent dementia?",
        [["statins"], ["dementia"]],
        {STATINS: {}},
        {STATINS.rstrip("."): STATINS},
        vote=("no", "It did not.", "It did not."),
    ),
}
# Claims that are put to `check`, or by `doctor`, with the verdict, the quotation and the reason.
JUDGEMENTS = {
    "Adults usually take 5 mg": ("supported", USUAL, "It says so."),
    "It is also safe for children": ("contradicted", CHILDREN, "The guide advises against it."),
    "Adults on zelvatrin had fewer days": ("supported", DOCTORS, "It says so."),
}
# Each model's reasoning and answer in the blind round. In a debate, both give the first.
EXAM = {
    "reverses heparin": (
        ("Protamine binds heparin and neutralises it.", "a"),
        ("Naloxone is the usual antidote.", "b"),
    ),
    "two anticoagulants": (("Aspirin acts on platelets.", "a, c"),) * 2,
    "a biguanide": (("It is the only one in common use.", "yes"),) * 2,
    "15% of 20": (("It is 0.15 times 20.", "3"), ("It is 20 divided by 15.", "1.3")),
    "": (("It is the first.", "a"),) * 2,
}
# Words of a record in examples/screening.csv, with the criterion that it fails.
EXCLUSIONS = {
    "rats": "Animal studies",
    "children": "Adults with migraine",
    "tremor": "Adults with migraine",
    "case report": "Randomised trial",
    "retrospective": "Randomised trial",
    "narrative review": "Randomised trial",
}


def reply(request):
    if request.fields == {"items"}:
        return manual_extraction.reply(request)
    if "registrations" in request.fields:
        return _full_text(request)
    if "<record>" in request.prompt and role_of(request) != "skim":
        return _screen(request)
    if "vote" in request.fields and "citation" not in request.fields:
        return _motion(request)
    if role_of(request) == "write" and not sources_in(request):
        return _exam(request)
    return _ask(request)


def _first(table, text):
    return next(value for words, value in table.items() if words in text)


def _is_second(request):
    return "qwen3" not in request.model


def _flat(text):
    return " ".join(text.split())


def _ask(request):
    questions = re.findall(r"(?s)<question>\n(.*?)\n</question>", request.prompt) or [""]
    known = {case.standalone: case for case in CASES.values()}
    question = questions[-1 if role_of(request) == "plan" else 0]
    case = known.get(question) or _first(CASES, question)
    sources = {n: _flat(text) for n, text in sources_in(request).items()}

    def number_of(quote):
        return next((n for n, text in sources.items() if quote in text), None)

    def notes(text):
        quote = next((quote for quote in case.notes if quote in _flat(text)), None)
        return {"bears": "direct", "quote": quote, **case.notes[quote]} if quote else NOT_BEARING

    stop = "。" if has_japanese(case.standalone) else "."
    sentences = [
        f"{text} [{number_of(quote) if quote else 'limit'}]{stop}"
        for text, quote in case.answer.items()
        if not quote or number_of(quote)
    ]
    conclusion = f"\nAnswer: {case.vote[0]}" if case.vote else ""
    key = next(iter(case.notes))
    level, reason = case.certainty
    vote, *reasons = case.vote or ("maybe", "", "")
    noted = re.findall(r"(?m)^Result (\d+): ([^,\n]+)", request.prompt)
    reasons_given = [f"{reason} [{number_of(key) or 1}]{stop}"]
    rows = [
        {
            "name": name,
            "results": [n for n, outcome in noted if outcome == name],
            "reasons": reasons_given * (certainty == level),
            "certainty": certainty,
            "shows": "difference",
            "finding": f"{finding} [{number_of(quote)}].",
        }
        for name, finding, quote, certainty in case.outcomes
        if number_of(quote)
    ]
    return playing(
        plan={
            "standalone": case.standalone,
            "closed": bool(case.vote),
            "concepts": case.concepts,
            "drugs": case.concepts[0][:1],
        },
        read=reading(notes),
        weigh=rows or {"level": level, "reasons": reasons_given},
        vote={
            "vote": vote,
            "reason": reasons[_is_second(request)],
            "quote": key,
            "citation": number_of(key) or 0,
        },
        write=" ".join(sentences) + conclusion if sentences else "NO_EVIDENCE",
        check=_check,
    )(request)


def _check(request):
    written = {text: quote for case in CASES.values() for text, quote in case.answer.items()}
    written |= {row[1]: row[2] for case in CASES.values() for row in case.outcomes}
    known = {text: ("supported", quote or "", "It says so.") for text, quote in written.items()}
    known |= JUDGEMENTS | {"": ("unsupported", "", "The source does not say so.")}
    entries = {}
    for number, claim in request.claims.items():
        if number not in request.controls:
            verdict, quote, reason = _first(known, claim)
            kind = "limit" if verdict == "supported" and not quote else "finding"
            entry = {"kind": kind, "quote": quote, "reason": reason, "verdict": verdict}
            entries[f"claim_{number}"] = entry
    return entries


def _motion(request):
    if sources_in(request):
        return {"vote": "yes", "reason": "The larger trial found a benefit.", "citations": [1]}
    if "cautious" in request.prompt or "wary" in request.prompt:
        return {"vote": "no", "reason": "Weekend cover is thin, and errors would be found late."}
    if "logician" in request.prompt:
        return {"vote": "yes", "reason": "Shared rounds catch more prescribing errors."}
    return {"vote": "yes", "reason": "Staff and patients would both welcome it."}


def _exam(request):
    is_debate = "<opinion>" in request.prompt
    reason, answer = _first(EXAM, request.prompt)[_is_second(request) and not is_debate]
    return f"{reason}\nAnswer: {answer}"


def _full_text(request):
    if chosen := re.search(r"Each patient's doctor chose[^.]+\.", request.prompt):
        reason = "Treatment was not assigned at random."
        fields = {"quote": chosen[0], "reason": reason, "criterion": "Randomised trial"}
        return {"vote": "exclude", **fields}
    return {"vote": "include", "reason": "A randomised trial in adults."}


def _screen(request):
    record = re.search(r"(?s)<record>(.*)</record>", request.prompt)[1]
    if words := next((words for words in EXCLUSIONS if words in record), None):
        reason = "The record rules itself out."
        return {"vote": "no", "quote": words, "reason": reason, "criterion": EXCLUSIONS[words]}
    is_unsure = "allocated" in record and _is_second(request)
    reason = "It does not say how patients were allocated." if is_unsure else "A trial in adults."
    vote = "maybe" if is_unsure else "yes"
    return {"vote": vote, "quote": "", "reason": reason, "criterion": "Randomised trial"}
