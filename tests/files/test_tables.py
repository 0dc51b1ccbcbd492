import csv
import io
import json
import re
import zipfile
from datetime import datetime

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medmagi.errors import InputError
from medmagi.files.tables.opening import open_table

WANTED = ["title", "abstract", "タイトル", "抄録", "pmid"]


def read(path, encoding=None):
    with open_table(path, WANTED, encoding) as table:
        title = table.require("title", "title", "タイトル")
        abstract = table.find("abstract", "抄録")
        return [(row.line, row.text(title), row.text(abstract)) for row in table.rows]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.txt"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def edited(package, old, new):
    """The same workbook as another program would have written it."""
    with zipfile.ZipFile(io.BytesIO(package)) as source:
        parts = {name: source.read(name) for name in source.namelist()}
    assert any(re.search(old, part) for part in parts.values())
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as target:
        for name, part in parts.items():
            target.writestr(name, re.sub(old, new, part))
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "Title,Abstract\nA,x y\nB,z\n",
        "```csv\nTitle,Abstract\nA,x y\nB,z\n```\n",
        '// hits\n{"title": "A", "abstract": "x y"}\n# more\n{"title": "B", "abstract": "z"}',
        "Title\tAbstract\rA\tx y\rB\tz",
        "sep=;\r\nTITLE;abstract\r\nA;x y\r\n;\r\n\r\nB;z\r\n",
        'My "search, 2024\nTitle,Stroke review\n\n,Title,Abstract,\n,A,x y,\n,B,z,,\n',
        'Title, Abstract\nA, "x y"\nB, z\n',
        "Ｔｉｔｌｅ　|Abstract\nA|x y\nB|z\n",
        '"Title","Abstract"\nA,x y\n\ufeff"Title","Abstract"\nB,z\n',
        '"Record\nnumber",Title,Abstract\n1,A,x y\n2,B,z\n',
        "Title\tAbstract\nA\tx y\nB\tz\n".encode("utf-16"),
        '{"title": "A", "abstract": "x y"}\n\n{"Abstract": "z", "Title": "B", "n": [1]}\n',
        workbook(notes=[["Read me"]], hits=[["Search"], [], ["Title", "Abstract"], ["A", "x y"],
                 [], ["B", "z", None, "a remark"]], hidden=[["Title", "Abstract"]]),
        edited(workbook(s=[["Title", "Abstract"], ["A", "x y"], ["B", "z"]]), b"A1:B3", b"A1:A1"),
    ],
    ids=range(14),
)  # fmt: skip
def test_a_table_reads_the_same_however_it_was_saved(saved, content):
    assert [row[1:] for row in read(saved(content))] == [("A", "x y"), ("B", "z")]


def test_semicolons_a_mark_and_a_cell_of_two_lines(saved):
    path = saved('\ufeffTitle;Abstract\r\nA, b;"one\ntwo; three"\r\nB;z\r\n')
    assert read(path) == [(2, "A, b", "one\ntwo; three"), (4, "B", "z")]


def test_cp932_is_read_with_its_option_or_without(saved):
    path = saved("タイトル,抄録\n心房細動,①表の抄録\n".encode("cp932"))
    assert read(path) == read(path, "cp932") == [(2, "心房細動", "①表の抄録")]


def test_numbers_and_dates_read_as_typed(saved):
    package = workbook(s=[["Title", "Abstract"], [12345678, datetime(2024, 3, 1)]])
    path = saved(edited(package, b">12345678<", b">12345678.0<"))
    assert read(path) == [(2, "12345678", "2024-03-01")]


def test_a_formula_gives_its_result_or_else_its_text(saved):
    package = workbook(s=[["Title", "Abstract"], ["=2+3", "a_x000B_b"], ["=A2", "=B9"]])
    package = edited(package, rb"<f>A2</f><v ?(/>|></v>)", b"<f>A2</f><v>5</v>")
    package = edited(package, b'<c r="B3">', b'<c r="B3" t="str">')
    assert read(saved(package)) == [(2, "=2+3", "a\vb"), (3, "5", "")]


def test_quotes_in_an_export_that_never_quotes_are_text(saved):
    path = saved('Title\tAbstract\n"Best" care\tA 5 in nail\nB\tz\n')
    assert read(path) == [(2, '"Best" care', "A 5 in nail"), (3, "B", "z")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('Title,Abstract\nA,x\nB,"open\nC,y\nD,z\n', "line 3: a quote"),
        ('Title,Abstract\nB,"open\nC,"y"\nD,z\n', "line 2: a quote"),
        ('Title,Abstract\n"open,"y"\nD,z\n', "line 2: a quote"),
        ("Title,Abstract\nA,x, y\n", "line 2: 3 cells under a header of 2"),
        ("Report\nName;Body\nA;x, y, z, w\n", "no title column. Its columns are: Name, Body"),
        ("Title,title,Abstract\nA,B,x\n", "2 columns named 'Title'"),
        ("Title,Abstract\nA," + "x" * 1_000_001, "line 2: a cell runs past the limit"),
        (" \n\n", "is empty"),
        ('{"title": "A"}\n{"title": "B\n', "line 2: not a JSON object"),
        ('{"title": "A"}\n[1]\n', "line 2: not a JSON object"),
        ('{"title": ' + "[" * 200 + "]" * 200 + "}", "nested over 100"),
        ('{"title": ' + "[" * 100_000, "nested over 100"),
        ('[{"title": "A"}]', "JSON array"),
        ("<?xml version='1.0'?><xml/>", "XML"),
        ("Title\0,Abstract\n", "--encoding utf-16-le"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "damaged .xls"),
        (workbook(s=[["Title"]])[:900], "damaged"),
        (workbook(s=[]), "no table"),
        (workbook(a=[["Title", "Abstract"]], b=[["Title", "Abstract", "PMID"]]), r"sheets \(a, b"),
    ],
    ids=range(19),
)
def test_each_refusal_names_its_cause(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        read(saved(content))


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    with pytest.raises(InputError, match="Check the path"):
        read(tmp_path / "none.csv")
    with pytest.raises(InputError, match="folder"):
        read(tmp_path)


CELL = st.text('ab ,;\t|"\n\r抄', max_size=8)


@settings(derandomize=True, max_examples=80, deadline=None, database=None)
@given(st.lists(st.tuples(CELL.filter(str.strip), CELL), max_size=5), st.sampled_from(",;\t{"))
def test_whatever_a_writer_saved_is_read_back(tmp_path_factory, rows, separator):
    path = tmp_path_factory.getbasetemp() / "property.txt"
    with path.open("w", encoding="utf-8", newline="") as file:
        if separator == "{" and rows:
            file.writelines(json.dumps({"title": a, "abstract": b}) + "\n" for a, b in rows)
        else:
            writer = csv.writer(file, delimiter=separator.replace("{", ","))
            writer.writerows([("Title", "Abstract"), *rows])
    with open_table(path, WANTED) as table:
        assert [tuple(row.cells.values()) for row in table.rows] == rows
