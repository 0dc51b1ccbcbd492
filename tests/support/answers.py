"""Made-up answers, built by hand, for the tests of how an answer is shown."""

from datetime import date

from medmagi.report import outline, text
from medmagi.report.lines import without_folds
from medmagi.results import (
    Absolute,
    Answer,
    Arm,
    Certainty,
    Effect,
    Outcome,
    Passage,
    Plan,
    Reference,
    Related,
    Section,
    Sentence,
    Study,
    StudyResult,
)

YEAR = date.today().year
FEWER = "Frequent migraine occurred in 76 of 406 and 122 of 406 (RR 0.62, 95% CI 0.49 to 0.79)."
OLDER = "The risk ratio of frequent migraine was 0.88 (95% CI 0.55 to 1.41)."
DIZZY = "Dizziness occurred in 31 of 406 and 20 of 406 (RR 1.55, 95% CI 0.90 to 2.67)."
FUNDED = "The trial was funded by Acme, which had no part in the analysis."
ROW = "| Adults | 5 mg daily |"
_PAGES = [f"{FUNDED}\n\n", "The ward was quiet.\n\n", f"{FEWER}\n\n{DIZZY}\n\n"]
TRIAL = Reference(
    number=1,
    id="episodic.pdf",
    found_in=["library"],
    title="Zelvatrin for the prevention of episodic migraine",
    text="".join(_PAGES)
    + f"## Dosage\n\n| Who | Dose |\n| --- | --- |\n| Children | none |\n{ROW}",
    page_starts={n + 1: len("".join(_PAGES[:n])) for n in range(3)},
    read="whole",
    year=YEAR - 3,
    design="randomised trial",
)
ABSTRACT = Reference(
    number=2,
    id="7",
    pmid="7",
    found_in=["pubmed"],
    title="Zelvatrin for migraine in people over 65",
    authors=["Sato K", "Lee M"],
    venue="J Made Up",
    text=OLDER,
    read="abstract",
    year=YEAR - 1,
    design="randomised trial",
)


def to_note(answer):
    return text.to_note(outline("ask", answer))


def printed(answer):
    """As a pipe gets it, without --details."""
    return text.to_text(without_folds(outline("ask", answer)))


def passage(words):
    source = ABSTRACT if words in ABSTRACT.text else TRIAL
    start = source.text.index(words)
    return Passage(text=words, reference=source.number, start=start, end=start + len(words))


def checked(said, words, **more):
    at = passage(words)
    place = {"passage": words, "passage_in": at.reference, "start": at.start, "end": at.end}
    judged = {"support": "supported", "basis": "panel", "certified_by": ["a", "b"]}
    return Sentence(text=said, citations=[at.reference], **place | judged | more)


def result(outcome, words, *figures, **more):
    figures = dict(zip(("estimate", "low", "high"), figures, strict=True))
    effect = Effect(outcome=outcome, measure="RR", kind="ratio", **figures)
    at = passage(words)
    return StudyResult(
        reference=at.reference, outcome=outcome, passages=[at], effect=effect, **more
    )


def limit(said):
    return Sentence(text=said, kind="limit")


_ARMS = [Arm(name="zelvatrin", people=406, events=76), Arm(name="placebo", people=406, events=122)]
_FROM_THE_TRIAL = {"reference": 1, "baseline_from": 1}
MIGRAINE = Outcome(
    name="Frequent migraine",
    finding=checked("Zelvatrin probably makes frequent migraine less common in adults.", FEWER),
    shows="difference",
    references=[1, 2],
    people=906,
    certainty=Certainty(level="moderate", reasons=["No second large trial confirms it [1]."]),
    effects=[
        result("Frequent migraine", FEWER, 0.62, 0.49, 0.79, arms=_ARMS, time="12 weeks"),
        result("Frequent migraine", OLDER, 0.88, 0.55, 1.41),
    ],
    absolute=Absolute(
        **_FROM_THE_TRIAL | {"baseline": 300.5, "difference": -114.2, "low": -153.2, "high": -63.1},
        nnt=9,
        nnt_low=7,
        nnt_high=16,
        time="12 weeks",
    ),
)
DIZZINESS = Outcome(
    name="Dizziness",
    finding=checked("It is uncertain whether it causes dizziness.", DIZZY),
    shows="uncertain",
    references=[1],
    people=812,
    certainty=Certainty(level="very low", reasons=["There were few events, in one trial."]),
    effects=[result("Dizziness", DIZZY, 1.55, 0.9, 2.67)],
    absolute=Absolute(
        **_FROM_THE_TRIAL, baseline=49.3, difference=27.1, low=-4.93, high=82, nnt=37
    ),
)
FALLS = Outcome(
    name="Falls",
    finding=limit("Neither trial gives a result for falls."),
    shows="not reported",
    references=[1, 2],
)
FUNDING = Outcome(name="Funding", finding=checked("Acme paid for it.", FUNDED), references=[1])
SUMMARY = [
    checked(
        "Probably yes: fewer adults had frequent migraine on zelvatrin than on placebo.", FEWER
    ),
    checked("A small trial in people over 65 could not show a benefit.", OLDER),
    limit("Neither trial went beyond twelve weeks."),
]
ANSWER = Answer(
    question="Is zelvatrin worth trying to prevent migraine?",
    summary=SUMMARY,
    writer="a",
    certainty=MIGRAINE.certainty,
    outcomes=[MIGRAINE, DIZZINESS, FALLS],
    plan=Plan(standalone="Is zelvatrin worth trying?", assumed=["Adults with episodic migraine"]),
    studies=[
        Study(
            reference=1,
            bears="direct",
            design="randomised trial",
            participants="812 adults",
            limits="Twelve weeks only",
            results=[MIGRAINE.effects[0], *DIZZINESS.effects],
            unreported=["Falls"],
        ),
        Study(
            reference=2, bears="indirect", participants="94 people", results=MIGRAINE.effects[1:]
        ),
    ],
    sections=[
        Section(source=name, status="ok", query="zelvatrin migraine", writer="a", sentences=[said])
        for name, said in zip(("library", "pubmed"), SUMMARY, strict=False)
    ],
    references=[TRIAL, ABSTRACT],
    related=[Related(id="9", found_in=["pubmed"], title="Garlic for headache", text="No use.")],
)


def changed(**fields):
    return ANSWER.model_copy(update=fields)
