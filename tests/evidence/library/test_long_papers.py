"""Which passages of a long paper are shown."""

import pytest

from medmagi.text.headings import section_weight

FILLER = "Zelvatrin was given as planned to the patients at each of the sites. " * 30
OTHERS = "An earlier study found that zelvatrin shortened the hospital stay by nine days."
OURS = "The hospital stay was two days shorter."


def paper(*sections):
    body = "".join(f"<sec><title>{title}</title>{inside}</sec>" for title, inside in sections)
    front = "<title-group><article-title>Zelvatrin after burns</article-title></title-group>"
    return (
        f"<article><front><article-meta>{front}</article-meta></front><body>{body}</body></article>"
    )


def test_the_outcome_picks_the_passage_though_the_drug_picks_the_paper(folder, search):
    stay = f"<sec><title>Stay</title><p>{OURS}</p><p># Counted from admission.</p></sec>"
    (folder / "a.nxml").write_text(
        paper(("Methods", f"<p>{FILLER}</p>" * 12), ("Results", f"<p>{FILLER}</p>{stay}"))
    )
    for n in range(30):
        (folder / f"{n}.txt").write_text(f"The hospital stay on ward {n} was long.")
    [found] = search("zelvatrin and hospital stay", limit=1).documents
    assert f"### Stay\n\n{OURS}" in found.text and "## Results" in found.text
    assert "\n# Counted" not in found.text and len(found.text) < 10_000


def test_results_come_before_the_introductions_account_of_other_studies(folder, search):
    claims = f"<p>{OTHERS} {FILLER[:1100]}</p>" * 12
    (folder / "a.nxml").write_text(
        paper(("1. Introduction", claims), ("3. Results", f"<p>{FILLER}{OURS} {FILLER}</p>"))
    )
    [found] = search("zelvatrin and hospital stay").documents
    assert OURS in found.text and found.text.count(OTHERS) < 12


@pytest.mark.parametrize("heading", ["Method of administration", "投与方法", "Background therapy"])
def test_a_heading_that_only_resembles_a_papers_section_counts_in_full(heading):
    assert section_weight("2. Patients and Methods") < section_weight(heading) == 1
