"""The layer that needs no model."""

import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import medmagi
from benchmarks import checker as benchmark
from medmagi.checking.claims import claims_of
from medmagi.checking.quotes import Cited
from medmagi.results import Reference, Sentence
from medmagi.text.quantities import quantities_in, tidy
from medmagi.text.quantities.units import _NAMES, Unit, converted

DOSE = "Zelvatrin 2.5 mg twice daily was given to 250 adults."
NULL = "We found no evidence that zelvatrin reduces stroke."
FLAGGED = ("unsupported", "contradicted")


def checked(claim, text, **fields):
    reference = Reference(id="d", found_in=["library"], title="", text=text, number=1, **fields)
    sentence = Sentence(text=claim, citations=[1])
    return claims_of([sentence], Cited([reference]), "")[0].unjudged()


@pytest.mark.parametrize(
    "claim",
    [
        *("25 mg", "2.5 µg", "250 mg", "2.5 mL", "2.5 mg/kg", "2.5 mg/h", "2.5 tablets"),
        *("2.5 mg once daily", "2.5 mg daily", "2.5 mg t.i.d.", "2.5 mg OD", "every 8 hours"),
        *("It is taken weekly", "25 adults", "three hundred adults", "2.5% of adults"),
        *("1日3回2.5 mg", "1日2.5 mgを投与", "用量は２５ｍｇ", "週2回投与した"),
    ],
)
def test_a_wrong_value_unit_or_frequency_is_flagged(claim):
    assert checked(claim, DOSE).support in FLAGGED


@pytest.mark.parametrize(
    "claim",
    [
        *("2.5 mg twice daily", "2500 mcg b.i.d.", "0.0025 g q12h", "5 mg/day", "2,5 mg BD"),
        *("two hundred and fifty adults", "２．５ｍｇを１日２回", "二百五十人に1日5 mg"),
    ],
)
def test_the_same_dose_in_other_words_passes(claim):
    assert checked(claim, DOSE).support == "unchecked"


@pytest.mark.parametrize(
    ("source", "claim"),
    [
        ("Zelvatrin 5 mg and aspirin 100 mg were given.", "The regimen included aspirin 5 mg."),
        ("The dose is 5-10 mg. Overdose begins at 20 mg.", "Doctors prescribe 5-20 mg."),
        ("Platelets were 50 × 10⁹/L.", "The count stood at 50 × 10^6/L."),
        ("It was 5 mM.", "They measured 5 mm."),
        ("Methotrexate 15 mg once weekly. Folate 5 mg daily.", "Take 15 mg of methotrexate daily."),
        ("Sensitivity was 91% and specificity 78%.", "Sensitivity was 78% and specificity 91%."),
        ("Relapse occurred in 12%.", "50% of patients relapse."),
        ("It is used in those older than 75 years.", "People over 65 years get it."),
        ("Give 5 mg/kg.", "Children get 5 mg."),
        ("IL-6 levels rose sharply.", "IL-8 levels rose sharply."),
    ],
)
def test_a_number_that_the_source_gives_for_something_else_is_flagged(source, claim):
    assert checked(claim, source).support in FLAGGED


@pytest.mark.parametrize(
    ("source", "claim"),
    [
        (NULL, "Zelvatrin reduces stroke"),
        ("The trial failed to show that zelvatrin reduces stroke.", "Zelvatrin reduces stroke."),
        ("Zelvatrin is safe.", "Zelvatrin is unsafe."),
        ("Zelvatrin reduced stroke.", "Zelvatrin didn't reduce stroke."),
        ("Zelvatrin did not significantly reduce stroke.", "Zelvatrin reduced stroke."),
        ("Zelvatrin reduced stroke.", "Zelvatrin raised stroke."),
        ("Avoid if eGFR <30.", "Avoid if eGFR >30."),
        ("ゼルバトリンは脳卒中を減少させた。", "ゼルバトリンは脳卒中を増加させた。"),
        ("ゼルバトリンは脳卒中を減少させた。", "ゼルバトリンは脳卒中を減少させなかった。"),
    ],
)
def test_a_flipped_copy_is_contradicted_and_shows_its_source(source, claim):
    text = f"A trial was run. {source}"
    sentence = checked(claim, text)
    assert sentence.support == "contradicted"
    assert sentence.passage == text[sentence.start : sentence.end] == source


def test_a_copy_with_words_swapped_is_doubted_but_not_failed():
    source = "Pain was worse on tavorin than on placebo."
    sentence = checked("Pain was worse on placebo than on tavorin.", source)
    assert (sentence.support, sentence.doubts) == (
        "unchecked",
        ["The source says tavorin, not placebo."],
    )


def test_overlap_is_not_support():
    sentence = checked("No evidence was found that zelvatrin reduces dementia", NULL)
    assert (sentence.support, sentence.passage) == ("unchecked", None)


def test_true_paraphrases_are_not_flagged():
    cases = list(benchmark.paraphrase_cases())
    flagged = [claim for _, claim, source in cases if checked(claim, source).support in FLAGGED]
    assert len(cases) == 100 and len(flagged) <= 5, flagged


def test_no_altered_pubmedqa_sentence_is_supported(shared):
    path = shared / "data" / "pubmedqa" / "ori_pqal.json"
    cases = [c for c in benchmark.altered_cases(path, 7, abstracts=30) if c[0] != "unaltered"]
    found = [checked(claim, source).support for _, claim, source in cases]
    assert len(found) > 100 and "supported" not in found


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("Zelvatrin cures migraine?", {}),
        ("# Zelvatrin cures migraine\n\nWe doubt it.", {}),
        ("Zelvatrin cures migraine\n\nWe tested this belief.", {}),
        ("... Zelvatrin cures migraine.", {}),
        ("Zelvatrin cures migraine ...", {}),
        ("It is old. Zelvatrin cures migraine", {"design": "web page"}),
        ('He wrote "It is new. Zelvatrin cures migraine. Buy it." We disagree.', {}),
    ],
)
def test_verbatim_is_not_enough_where_the_source_does_not_assert_it(text, fields):
    sentence = checked("Zelvatrin cures migraine.", text, **fields)
    assert (sentence.support, sentence.passage) == ("unchecked", None)


@pytest.mark.parametrize(
    ("text", "fields", "support", "why"),
    [
        ("Zelvatrin cures migraine.", {"retracted": True}, "unsupported", "was retracted"),
        ("## Myths\n\n- Zelvatrin cures migraine.", {}, "unchecked", "under “Myths”"),
        ("Zelvatrin cures migraine. That is false.", {}, "unchecked", "under “That is false.”"),
    ],
)
def test_a_true_copy_of_what_the_source_takes_back_says_why(text, fields, support, why):
    sentence = checked("Zelvatrin cures migraine.", text, **fields)
    assert sentence.support == support and why in sentence.reason


@pytest.mark.parametrize(
    "text",
    [
        "RESULTS: Zelvatrin cures\nmigraine. It is cheap.",
        "Notes:\n- Zelvatrin cures migraine\n- It is cheap.",
        "Zelvatrin cures migraine",
    ],
)
def test_a_sentence_is_verbatim_however_it_is_laid_out(text):
    assert checked("Zelvatrin cures migraine.", text).support == "supported"


def test_a_label_is_part_of_what_a_sentence_says():
    source = "ADULTS ONLY: Give the full dose."
    assert medmagi.check(source, against=source).support == "supported"
    [sentence] = medmagi.check("CHILDREN: Give the full dose.", against=source).sentences
    assert (sentence.support, sentence.passage) == ("unchecked", None)


def test_two_true_sentences_can_make_a_false_text():
    source = "Zelvatrin was tested. It was safe. Tavorin was tested. It caused bleeding."
    assert medmagi.check("Tavorin was tested. It caused bleeding.", source).support == "supported"
    assert medmagi.check("Zelvatrin was tested. It caused bleeding.", source).support == "unchecked"


def test_pint_knows_every_unit():
    for name in set(_NAMES.values()) - {"percent"}:
        assert converted(1, Unit(name, ("liter",)), Unit(name, ("milliliter",))) is not None


def test_pint_is_loaded_only_when_units_differ():
    calls = [f"medmagi.check({json.dumps(claim)}, {DOSE!r})" for claim in (DOSE, "It was 2.5 mg.")]
    code = f"import sys, medmagi; {'; '.join(calls)}; sys.exit('pint' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@given(st.integers(1, 10**7))
def test_a_number_reads_the_same_however_it_is_printed(n):
    full_width = str(n).translate(str.maketrans("0123456789", "０１２３４５６７８９"))
    for printed in (f"{n} mg", f"{n:,} mg", f"{full_width}ｍｇ"):
        assert [(q.value, q.unit) for q in quantities_in(tidy(printed))] == [(n, Unit("milligram"))]


PIECES = (
    "0|1|2.5|10^|99|e9|,|.|-|/| | mg|%|万|一|分の|割|回|日|時間半| daily| every | times| of | per "
)
PIECES += "|one|half| not |higher| than |ない|(|)|<|q|h|²|½|[3]"
jumbles = st.lists(st.sampled_from(PIECES.split("|")), max_size=14).map("".join)


@settings(max_examples=400)
@given(jumbles, jumbles)
def test_any_text_is_read_and_a_copy_is_never_contradicted(first, second):
    checked(first, f"It is so. {second}")
    assert checked(first, f"{first} ...").support != "contradicted"
