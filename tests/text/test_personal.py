"""Telling who a question is about from what it is about. The samples are model-written."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medmagi.evidence.queries import is_verbatim
from medmagi.text.personal import PrivateWords, hidden, mentions, without_identifiers
from medmagi.text.sentences import plain


@pytest.mark.parametrize(
    "marked",
    [
        "can <dwayne> take naproxen",
        "does <peter> need a statin",
        "my son <theo> was <born on 4 March 2021>, when is his booster due",
        "<bill turner> fell again, does vitamin d prevent falls",
        "seen today: <fionnuala mcgettigan>, migraine with aura",
        "<WOJCIECH SZCZEPANSKI> 67M AF CKD4 WHICH DOAC",
        "<gonzalez, maria  dob 7/2/61>  new dx gout",
        "Does <José Ángel Muñoz> need prophylaxis?",
        "Is tramadol OK for <Mark Stone> given his epilepsy?",
        "<Thandiwe>'s INR is 5.2 on warfarin",
        "What should <Dr. van der Merwe> prescribe?",
        "call <+44 7700 900123> or write to <a.b@example.org> about amiodarone",
        "She lives at <9 Quince Lane, Ludlow SY8 1AB> and has gout",
        "<Rajesh Gupta> fracture neck of femur enoxaparin dose",
        "<Oluwaseun Adeyemi> type 1 diabetes insulin pump",
        "mr <smith> on warfarin",
        "<SMITH,JOHN> 81M on warfarin",
        "patient <4471900> apixaban dose",
        "warfarin, call <07700 900100>",
        "<山田太郎> 78歳 男性 心房細動",
        "<林 健 さん>の喘息",
        "<タナカ ハナコ様>(<1950年4月2日生>)の骨粗鬆症",
        "<東京都世田谷区桜1-2-3>、高血圧",
    ],
)
def test_identifiers_are_found_and_the_clinical_words_stay(marked):
    parts = marked.replace(">", "<").split("<")
    text = "".join(parts)
    assert hidden(text, mentions(text)) == "[…]".join(parts[::2])


@pytest.mark.parametrize(
    "text",
    [
        "Does Paxlovid help in Addison's or Sjögren's?",
        "Child-Pugh B, Glasgow Coma Scale 9, Wells score 4, Cockcroft-Gault 30",
        "Hodgkin lymphoma and Graves disease in Down syndrome",
        "Is Mounjaro safe? She is on Ozempic.",
        "ms relapse on mr angiography",
        "young black man with frank blood, on bed rest",
        "vitamin D 50000 IU, platelets 18000, BP 150/90 on 5/10/20 mg",
        "NCT01234567 or PMID 18847643, 2020-2024",
        "喘息様の咳",
        "患者さんの川崎病とインフルエンザ様症状、グラム陽性球菌",
    ],
)
def test_eponyms_brands_and_measures_identify_nobody(text):
    assert mentions(text) == []


def test_the_typed_questions_lose_nothing(shared):
    lines = (shared / "cases/questions/typed.jsonl").read_text("utf-8").splitlines()
    assert [line for line in lines if mentions(json.loads(line)["question"])] == []


def test_a_name_found_once_is_hidden_everywhere():
    assert "wembe" not in without_identifiers("Mr Qwembe has gout. qwembe again: colchicine?")


def test_a_term_keeps_the_ordinary_words_of_an_identifier():
    private = PrivateWords.of("Ysolde Marchbanks, bed 2, has a clot")
    terms = ["bed rest", "type 2 diabetes", "bed 2", "Marchbanks thrombosis"]
    assert list(map(private.left_out_of, terms)) == [*terms[:2], "", "thrombosis"]


@pytest.mark.parametrize(
    ("text", "is_a_query"),
    [
        ("warfarin OR apixaban", True),
        ("Papanicolaou AND screening", True),
        ('"John Smith" AND wom?n', True),
        ("Smith J[au] AND 2020:2024[dp]", True),
        ("statins AND FIRST_PDATE:[2020-01-01 TO 2024-12-31]", True),
        ("18847643 OR 23177368", True),
        ("going to the OR tomorrow", False),
        ("john smith OR tomorrow apixaban", False),
        ("John Smith [ward A] apixaban", False),
        ("She has AF AND diabetes, which anticoagulant", False),
        ('"John Smith has gout, colchicine dose"', False),
        ("John Smith 78 warfarin dose[tiab]", False),
        ("MRN 7730412 AND gout", False),
        ("Ahmed Khan [date of birth 3/4/1950] apixaban dose", False),
        ("John Smith [all meds stopped] apixaban restart", False),
        ('"John Smith" MRN "4471923" AF AND CKD apixaban', False),
        ("Tanaka NOT tolerating metformin, alternatives", False),
        ('gout[MeSH Major Topic] AND "2020/01/01"[Date - Publication] AND flare[tiab:~2]', True),
    ],
)
def test_a_boolean_query_is_told_from_a_sentence(text, is_a_query):
    assert is_verbatim(text) == is_a_query


PIECES = [
    "Mr",
    "John",
    "qwembe",
    "'s",
    " ",
    ", ",
    "-",
    "12",
    "/",
    "さん",
    "山田",
    "ﬁ",
    "İ",
    "\n",
    "@",
]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.characters(codec="utf-8"), max_size=14).map("".join))
def test_every_mention_is_where_it_says(text):
    assert all(plain(text)[each.start : each.end] == each.text != "" for each in mentions(text))


@pytest.mark.parametrize("scale", ["modified Rankin Scale", "Harris Hip Score"])
def test_a_scale_written_in_capitals_is_no_name(scale):
    assert mentions(f"Is the {scale} better after surgery?") == []
