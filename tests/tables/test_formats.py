"""Files without a header, JSON Lines, currency signs, workbooks out, and formats that are refused."""

import gzip
import json
import zipfile
from datetime import date

import numpy as np
import polars as pl
import pytest
from python_calamine import load_workbook

from minrisk import InputError, read_loss
from minrisk.data.rows import Categories
from minrisk.tables import sheet_sink
from minrisk.tables.header import Wanted
from minrisk.tables.options import ReadOptions
from minrisk.tables.problem_file import read_problem
from minrisk.tables.read import read_batches, read_table
from minrisk.tables.write import table_writer


def read(path, *needed, **options):
    return read_table(path, ReadOptions(**options), Wanted(needed))


def write(source, path, action="go"):
    with table_writer(path) as add:
        for rows in read_batches(source, ReadOptions(), Wanted()):
            add(rows, {"action": Categories(np.zeros(len(rows), int), (action,))})
    return path


@pytest.mark.parametrize(
    ("text", "target"),
    [("5.1,3.5,1\n4.9,3,0\n", "1"), ("5.1,3.5,1\n4.9,3,0\n", "x3"), ("5.1,?,iris\n4.9,3,iris\n", "iris")],
)
def test_a_row_of_data_is_not_taken_for_the_header(saved, text, target):
    with pytest.raises(InputError, match=r"no header.*'5\.1'.*Add a header row"):
        read(saved(text), target)
    rows = read(saved(text), "x3", no_header=True)
    assert (rows.columns, rows.numbers("x1").tolist()) == (("x1", "x2", "x3"), [5.1, 4.9])
    assert rows.place(0).startswith("line 1 ")


@pytest.mark.parametrize("header", ["0,1,2", "2019,2020,2021", "0.5,0.9,label", "400.5,401,402,403,404,405"])
def test_numbers_may_name_columns(saved, header):
    names = header.split(",")
    assert read(saved(f"{header}\n{','.join('7' * len(names))}\n"), names[-1]).columns == tuple(names)


def test_a_sheet_may_lack_a_header(workbook):
    path = workbook(Data=[[0.5, 1], [0.25, 0]])
    with pytest.raises(InputError, match="Add a header row"):
        read(path, "1")
    assert read(path, "x1", no_header=True).numbers("x1").tolist() == [0.5, 0.25]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$42", "-$1.50", "$-2", '"$1,234.50"', '"$1,234"', "7"], [42, -1.5, -2, 1234.5, 1234, 7]),
        (["42 €", '"1,5€"', '"1.234,50\u00a0€"', "NA"], [42, 1.5, 1234.5, np.nan]),
        (["￥５", "¥6"], [5, 6]),
    ],
)
def test_a_currency_sign_is_read_past(saved, cells, values):
    rows = read(saved("n,x\n" + "".join(f"a,{cell}\n" for cell in cells)), "x")
    assert rows.is_numeric("x")
    np.testing.assert_array_equal(rows.numbers("x"), values)


def test_two_currencies_are_refused_though_in_different_batches(saved, small_blocks):
    path = saved("n,x\n" + "a,$5\n" * 12 + "a,6\n" * 30 + "a,€5\n")
    with pytest.raises(InputError, match=r"'x'.*mixes the currencies '\$', '€'"):
        [rows.numbers("x") for rows in read_batches(path, ReadOptions(), Wanted(["x"]))]


def test_a_loss_may_have_one_currency(saved):
    assert read_loss(saved("action,a,b\ngo,$0,$5\nstop,$1,0\n")).to_dict()["go"] == {"a": 0, "b": 5}
    with pytest.raises(InputError, match="mixes the currencies"):
        read_loss(saved("action,a,b\ngo,0,$5\nstop,€1,0\n"))


@pytest.mark.parametrize(
    "text", ["action,a,b\ngo,0,5\nstop,1,0\nTotal,1,5\n", "action,a,b,Sum\ngo,0,5,5\nstop,1,0,1\n"]
)
def test_totals_in_a_loss_are_refused(saved, text):
    with pytest.raises(InputError, match="is the sum of the other losses"):
        read_loss(saved(text))


def test_an_action_may_be_named_total(saved):
    assert read_loss(saved("action,a,b\nnone,0,5\npartial,1,2\ntotal,3,0\n")).actions[-1] == "total"


@pytest.mark.parametrize("name", ["data.jsonl", "data.json", "data.ndjson.gz"])
def test_json_lines_are_read_in_batches(saved, small_blocks, name):
    lines = ['{"p": 0.1, "id": "007"}', "", '{"id": "a\u2028b", "p": 1.234}', '{"p": null}', '{"p": NaN}'] * 9
    text = "\r\n".join(lines).encode()
    rows = read(saved(gzip.compress(text) if name.endswith(".gz") else text, name), "p", decimal="comma")
    np.testing.assert_array_equal(rows.numbers("p"), [0.1, 1.234, np.nan, np.nan] * 9)
    assert rows.categories("id").values == ("007", "a\u2028b")
    assert rows.place(35).startswith("line 45 ")


@pytest.mark.parametrize(
    ("last", "message"), [('{"p": 1', "Line 21 .*not JSON Lines"), ("[1]", "no object"), ('{"q": 1}', "Line 21 .*'q'")]
)
def test_a_bad_line_of_json_is_named(saved, small_blocks, last, message):
    with pytest.raises(InputError, match=message):
        read(saved('{"p": 0.5}\n' * 20 + last), "p")


def test_json_lines_come_out_as_they_went_in(saved, tmp_path):
    source = saved('{"id": 12345678901234567890, "p": 0.50, "tags": [1, {"a": true}]}\n{ }\n', "in.jsonl")
    assert write(source, tmp_path / "out.jsonl", "=go").read_text().splitlines() == [
        '{"id": 12345678901234567890, "p": 0.50, "tags": [1, {"a": true}],"action":"=go"}',
        '{"action":"=go"}',
    ]
    first = write(source, tmp_path / "out.csv").read_text().splitlines()[1]
    assert first == '12345678901234567890,0.50,"[1, {""a"": true}]",go'
    record = json.loads(write(saved("id,p\n007,\n"), tmp_path / "out.jsonl").read_text())
    assert record == {"id": "007", "p": None, "action": "go"}


def test_a_workbook_holds_text_as_text_and_numbers_as_numbers(saved, tmp_path):
    notes = ["=1+1", "{=A1}", "<r>a&b</r>", "mailto:a"]
    lines = [f"00{row},{2**62 + row},0.{row + 1},{note}\n" for row, note in enumerate(notes)]
    path = write(saved("id,long,p,=note\n" + "".join(lines)), tmp_path / "out.xlsx", "@call")
    columns = zip(*load_workbook(path).get_sheet_by_index(0, load_merged_cells=False).to_python(), strict=True)
    assert {name: cells for name, *cells in columns} == {
        "id": ["000", "001", "002", "003"],
        "long": [str(2**62 + row) for row in range(4)],
        "p": [0.1, 0.2, 0.3, 0.4],
        "=note": notes,
        "action": ["@call"] * 4,
    }
    with zipfile.ZipFile(path) as book:
        assert b"<f>" not in book.read("xl/worksheets/sheet1.xml")


def test_a_workbook_keeps_the_types_of_parquet(tmp_path):
    pl.DataFrame({"day": [date(2024, 1, 2)], "ok": [True], "code": ["12"]}).write_parquet(tmp_path / "in.parquet")
    sheet = load_workbook(write(tmp_path / "in.parquet", tmp_path / "out.xlsx")).get_sheet_by_index(
        0, load_merged_cells=False
    )
    assert sheet.to_python()[1] == [date(2024, 1, 2), True, "12", "go"]


def test_more_rows_than_a_sheet_holds_are_refused(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(sheet_sink, "MAX_SHEET_ROWS", 3)
    with pytest.raises(InputError, match="A sheet holds 3 rows"):
        write(saved("p\n1\n2\n3\n"), tmp_path / "out.xlsx")
    assert not (tmp_path / "out.xlsx").exists()


@pytest.mark.parametrize("error", ["#SPILL!", "#CALC!", "#DIV/0!"])
def test_an_error_cell_is_named_where_it_is_used(workbook, tmp_path, error):
    plain = workbook(Data=[["p", "q"], [0.5, 1], [0.25, 777]])
    with zipfile.ZipFile(plain) as book, zipfile.ZipFile(tmp_path / "faulty.xlsx", "w") as faulty:
        for name in book.namelist():
            faulty.writestr(name, book.read(name).replace(b"><v>777<", f' t="e"><v>{error}<'.encode()))
    rows = read(tmp_path / "faulty.xlsx", "p")
    assert rows.numbers("p").tolist() == [0.5, 0.25]
    with pytest.raises(InputError, match=f"row 3 .*'q' holds '{error}'"):
        rows.numbers("q")


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("iris.arff", "@relation iris\n", "ARFF"),
        ("iris.txt", "% Iris\n\n@RELATION iris\n", "ARFF"),
        ("a.dta", b"<stata_dta>\xff", "Stata"),
        ("a.sav", b"$FL2\xff", "SPSS"),
        ("a.sas7bdat", b"\0\0\xc2", "SAS"),
        ("a.XPT", b"HEADER RECORD", "SAS"),
        ("a.json", '[\n {"p": 1}]', "JSON array"),
    ],
)
def test_a_format_that_is_not_read_is_named(saved, name, content, kind):
    with pytest.raises(InputError, match=f"{kind}.*does not read. Save the table as CSV"):
        read(saved(content, name), "p")


@pytest.mark.parametrize(
    ("line", "hint"), [("[classes.正常]", 'write "正常"'), ("prior ＝ 0.5", "Type '='"), ("prior = .5", "as 0.5")]
)
def test_a_toml_error_hints_at_its_cause(saved, line, hint):
    with pytest.raises(InputError, match=hint):
        read_problem(saved(f"{line}\n", "problem.toml"))
