"""Files that could cost a review a study without a word."""

import pytest

from medmagi.files.citations.reading import NamedColumns, read_records
from medmagi.files.citations.record import Record


@pytest.mark.parametrize(
    "text",
    [
        "No abstract is available for this article.",
        "This article does not have an abstract",
        "© 2020 Elsevier Ltd. All rights reserved.",
        "0",
    ],
)
def test_a_notice_is_no_abstract_to_exclude_on(text):
    assert Record.of(abstract=text).abstract == ""


def test_an_abstract_may_open_with_its_copyright():
    text = "© 2020 Elsevier Ltd. " + "We gave zelvatrin to 40 adults. " * 4
    assert Record.of(abstract=text).abstract == text


def test_two_stray_quotes_do_not_join_two_rows(tmp_path):
    path = tmp_path / "savedrecs.txt"
    path.write_text('AU\tTI\tAB\nXu\t"Open\tOne.\nLi\tA needle of 5"\tTwo.\n')
    titles = [record.title for record in read_records(path, NamedColumns(), None)]
    assert titles == ['"Open', 'A needle of 5"']
    path.write_text('AU\tTI\tAB\nXu\t"Two\nlines"\t"One.\n\tTwo."\n')
    assert len(list(read_records(path, NamedColumns(), None))) == 1
