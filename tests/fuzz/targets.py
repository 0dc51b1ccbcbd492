"""What must hold of each parser that we wrote, whatever text it is given."""

import contextlib
from xml.etree.ElementTree import ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from medmagi import InputError, Sentence
from medmagi.checking.claims import claims_of
from medmagi.checking.quotes import Cited
from medmagi.files.citations.ris import read_ris
from medmagi.files.documents.pubmed_xml import read_record
from medmagi.panel import Question
from medmagi.panel.answer_parser import read_answer
from medmagi.results import Reference
from medmagi.text.citations import cited_sentences
from medmagi.text.sentences import split_sentences
from tests.support.sources import article

CHOICES = dict(zip("abcde", ["Protamine", "Naloxone", "Vitamin K", "A statin", "5"], strict=True))


def pubmed_xml(text):
    for xml in (text, article(1, text, title=text)):
        try:
            record = fromstring(xml)
        except (ParseError, DefusedXmlException):
            continue
        if document := read_record(record):
            document.model_dump_json()


def nbib(text):
    with contextlib.suppress(InputError):
        assert all(entry.tags for entry in read_ris(text.splitlines(keepends=True)))


def answers(text):
    for select in (None, 2):
        letters = read_answer(text, Question("", "choice", CHOICES, select))
        assert letters is None or set(letters.split(",")) <= CHOICES.keys()
    assert read_answer(text, Question("", "yes_no")) in ("yes", "no", None)
    number = read_answer(text, Question("", "number"))
    assert number is None or number.strip("-").replace(".", "", 1).isdigit()


def citations(text):
    assert all(text[span.start : span.end] == span.text for span in split_sentences(text))
    for sentence in cited_sentences(text):
        assert sentence.text and len(set(sentence.citations)) == len(sentence.citations)


def quantities(text):
    claim, _, source = text.partition("|")
    reference = Reference(id="1", number=1, found_in=[], title="", text=source)
    [read] = claims_of([Sentence(text=claim, citations=[1])], Cited([reference]), "")
    checked = read.unjudged()
    if checked.support == "supported":
        assert checked.passage == source[checked.start : checked.end]


# Each target's starting points, and then whatever once broke it.
SEEDS = {
    pubmed_xml: [
        article(1, "10<sup>9</sup> Cu<sub>2</sub>O", types=["Retracted Publication"]),
        "<math><mmultiscripts><mi>He</mi><mprescripts/><none/><mn>3</mn></mmultiscripts></math>",
        "<math><mfrac><msup><mi>a</mi><mn>2</mn></msup><msqrt><mi>b</mi></msqrt></mfrac></math>",
        "<PubmedBookArticle><BookDocument><PMID>2</PMID></BookDocument></PubmedBookArticle>",
    ],
    nbib: [
        "PMID- 1\nTI  - A title\n      wrapped\nLID - 10.5555/a [doi]\n\nPMID- 2\nAB  - Text",
        "\ufeffRecord #1\r\nTY  - JOUR\r\nT1  - A\r\nVL  -\r\nER  - \r\nTY  - BOOK",
    ],
    answers: [
        "<think>a</think>Final answer: **a (Protamine), c** or e",
        '```json\n{"vote": "yes", "reason": "x"}\n```',
        "正解はｂとｅです\n【回答】1,200.50e2 \\boxed{3 1 5}",
    ],
    citations: [
        "# \rHead\nRESUL, \0_. [=-5] s:\n[1] X",
        "# Head\nRESULTS: It works [1, 2]. Next. [3-5] 効く［１］。"
        "\n- Item【2】\nReferences:\n[1] X",
    ],
    quantities: [
        "It was 0.5 g/kg b.i.d., not 5-10%.|It was 500 mg/kg twice daily, not 5 to 10 percent.",
        "1日2回、５０×10⁹/L、1,200 mL/min/1.73 m2|Risk was lower at 50 x 10^9/L (p<.05).",
    ],
}
