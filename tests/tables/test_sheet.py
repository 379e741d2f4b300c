import zipfile
from datetime import date, datetime, time, timedelta

import numpy as np
import pytest
from python_calamine import load_workbook

from minrisk import InputError, MinriskWarning, read_loss
from minrisk.data.rows import Categories
from minrisk.tables.header import Wanted
from minrisk.tables.options import ReadOptions
from minrisk.tables.read import read_table
from minrisk.tables.write import table_writer

TABLE = [["id", "p"], ["007", 0.25]]


def read(path, **options):
    return read_table(path, ReadOptions(**options), Wanted(["p"]))


def test_cells_keep_their_digits_and_text_stays_text(workbook):
    values = [0.1234567890123456, 1e-12, 1.234, 123456789012345, -2]
    rows = read(workbook(Data=[["id", "p"], *zip(["007", 8, "1.50", "1e3", "NA"], values, strict=True)]))
    assert rows.numbers("p").tolist() == values
    assert rows.frame["id"].to_list() == ["007", "8", "1.50", "1e3", "NA"]


def test_decimal_applies_to_text_and_leaves_numbers_their_value(workbook):
    rows = read(workbook(Data=[["p"], [1.234], ["1.234"], ["12,5%"]]), decimal="comma")
    assert rows.numbers("p").tolist() == [1.234, 1234, 0.125]


def test_dates_gain_no_time(workbook):
    days, moments = [date(2024, 1, 2), date(2024, 1, 3)], [datetime(2024, 1, 2), datetime(2024, 1, 2, 3, 4)]
    rows = read(workbook(Data=[["p", "day", "moment"], *zip([1, 2], days, moments, strict=True)]))
    assert rows.frame["day"].to_list() == ["2024-01-02", "2024-01-03"]
    assert rows.frame["moment"].to_list() == ["2024-01-02 00:00:00", "2024-01-02 03:04:00"]


def test_a_message_names_the_row_as_the_spreadsheet_does(workbook):
    table = [[], [None, "March"], [], [None, "id", "P "], [None, "a", 0.5], [], [None, "b"], [None, "c", "high"]]
    rows = read(workbook(Data=table))
    np.testing.assert_array_equal(rows.part(0, 2).numbers("p"), [0.5, np.nan])
    with pytest.raises(InputError, match=r"row 8 of .*sheet 'Data' \(data row 3\), column 'P' holds 'high'"):
        rows.numbers("p")


def test_a_word_far_down_a_column_of_numbers_is_not_dropped(workbook):
    with pytest.raises(InputError, match=r"row 2002 .*'high'"):
        read(workbook(Data=[["p"], *[[0.5]] * 2_000, ["high"]])).numbers("p")


def test_the_one_sheet_with_the_columns_is_found(workbook):
    assert "'Data'" in read(workbook(Notes=[["Read me"]], Empty=[], Data=TABLE)).source


def test_two_sheets_with_the_columns_need_the_flag(workbook):
    path = workbook(March=TABLE, April=[["p"], [0.75]])
    with pytest.raises(InputError, match=r"'March', 'April'.*sheet="):
        read(path)
    assert read(path, sheet="april").numbers("p").tolist() == [0.75]
    with pytest.raises(InputError, match="Unknown sheet 'May'"):
        read(path, sheet="May")


def test_an_unusable_workbook_names_the_cause(workbook, saved):
    with pytest.raises(InputError, match="empty"):
        read(workbook(Data=[]))
    with pytest.raises(InputError, match="no rows"):
        read(workbook(Data=[["p"]]))
    with pytest.raises(InputError, match="as a workbook"):
        read(saved("p\n0.5\n", "text.xlsx"))


def rewritten(path, old, new):
    with zipfile.ZipFile(path) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    assert any(old in part for part in parts.values())
    with zipfile.ZipFile(path, "w") as book:
        for name, part in parts.items():
            book.writestr(name, part.replace(old, new))
    return path


def decided(path, name):
    rows = read(path)
    with table_writer(path.with_name(name)) as write:
        write(rows, {"action": Categories(np.zeros(len(rows), int), ("go",))})
    return path.with_name(name)


def test_each_merged_cell_takes_the_merged_value(workbook):
    table = [["grade", "p", "q"], ["A", 1, 2], [None, 3], ["B", 4, 5], ["unseen", 6, 7], [None, 8, 9]]
    rows = read(workbook(Data=table, merged=["A2:A3", "B3:C3", "A4:A5"]))
    assert rows.frame.rows() == [("A", "1", "2"), ("A", "3", "3"), ("B", "4", "5"), ("B", "6", "7"), (None, "8", "9")]


def test_a_record_merged_over_two_rows_or_columns_counts_once(workbook):
    table = [["id", None, "p"], ["a", None, 1], [], ["b", None, 2]]
    rows = read(workbook(Data=table, merged=["A1:B1", "A2:B3", "C2:C3", "A4:B9", "F20:G21"]))
    assert rows.frame.select("id", "p").rows() == [("a", "1"), ("b", "2")]


@pytest.mark.parametrize("wanted", [[], ["y"], ["y", "p"]])
def test_a_header_of_two_rows_is_found_under_a_merged_title(workbook, wanted):
    table = [["March"], ["id", "Scores", None, "y"], [None, "p", "q"], ["a", 1, 2, "bad"]]
    path = workbook(Data=table, merged=["A1:D1", "A2:A3", "B2:C2", "D2:D3"])
    rows = read_table(path, ReadOptions(), Wanted(wanted))
    assert rows.frame.to_dicts() == [{"id": "a", "p": "1", "q": "2", "y": "bad"}]


def test_a_heading_among_the_rows_is_no_row(workbook):
    path = workbook(Data=[["id", "p"], ["North"], ["a", 1], ["Source: ours"]], merged=["A2:B2", "A4:B4"])
    with pytest.warns(MinriskWarning, match="skipped 2 heading.* row 2"):
        assert read(path).frame.rows() == [("a", "1")]


def test_a_loss_table_may_have_merged_cells(workbook):
    loss = {"approve": {"good": 0, "bad": 9}, "review": {"good": 2, "bad": 2}}
    wide = [["action", "True class"], [None, "good", "bad"], ["approve", 0, 9], ["review", 2]]
    assert read_loss(workbook(Loss=wide, merged=["A1:A2", "B1:C1", "B4:C4"])).to_dict() == loss
    long = [["action", "class", "loss"], ["approve", "good", 0], [None, "bad", 9], ["review", "good", 2], [None, "bad"]]
    assert read_loss(workbook(Loss=long, merged=["A2:A3", "A4:A5", "C4:C5"])).to_dict() == loss


def test_merged_cells_of_ods_take_the_merged_value(tmp_path):
    def cell(text, more=""):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'

    covered = "<table:covered-table-cell/>"
    rows = [cell("p") + cell("grade"), cell(1) + cell("A", 'table:number-rows-spanned="2"'), cell(2) + covered]
    body = '<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>'
    body += "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    kinds = ("office", "table", "text")
    spaces = " ".join(f'xmlns:{kind}="urn:oasis:names:tc:opendocument:xmlns:{kind}:1.0"' for kind in kinds)
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        table = f'<table:table table:name="Data">{body}</table:table>'
        book.writestr("content.xml", f"<office:document-content {spaces}>{table}</office:document-content>")
    assert read(tmp_path / "book.ods").frame.rows() == [("1", "A"), ("2", "A")]


@pytest.mark.parametrize("stored", [b"<v>0</v>", b"<v></v>", b""])
def test_a_formula_that_was_never_calculated_is_refused(workbook, stored):
    path = workbook(Notes=[["=1"]], Data=[["=TODAY()"], ["q", "p"], [1, 0.5], [1, "=A4/2"]])
    rewritten(path, b"</f><v>0</v>", b"</f>" + stored)
    if not stored:
        rewritten(path, b' fullCalcOnLoad="1"', b"")
    with pytest.raises(InputError, match=r"cell B4 has never been calculated.*save it first"):
        read(path)
    assert read_table(path, ReadOptions(), Wanted(["q"], only=True)).numbers("q").tolist() == [1, 1]


def test_a_calculated_formula_gives_its_value_though_that_is_zero(workbook):
    table = [["p"], ["=1-1"], ["=1/2"]]
    assert read(rewritten(workbook(Data=table), b"1/2</f><v>0", b"1/2</f><v>0.5")).numbers("p").tolist() == [0, 0.5]
    assert read(rewritten(workbook(Data=table[:2]), b' fullCalcOnLoad="1"', b"")).numbers("p").tolist() == [0]


def test_a_hidden_sheet_gives_way_to_a_visible_one(workbook):
    path = workbook(Data=TABLE, Old=[["p"], [0.75]], hidden=["Old"])
    assert read(path).numbers("p").tolist() == [0.25]
    assert read(path, sheet="Old").numbers("p").tolist() == [0.75]


def test_a_number_has_one_reading_beside_text_with_decimal_commas(workbook):
    assert read(workbook(Data=[["p", "q"], [1.234, "1,5"]])).numbers("p").tolist() == [1.234]


KINDS = [
    ["p", "at", "took", "day", "moment", "mixed"],
    [0.5, time(9, 30), timedelta(hours=36), date(2024, 1, 2), datetime(2024, 1, 2, 3, 4), "12"],
    [1.0, time(0, 0), timedelta(minutes=5), date(2024, 1, 3), datetime(2024, 1, 2, 5, 6), True],
]


def test_times_and_durations_reach_csv_as_they_were(workbook):
    assert decided(workbook(Data=KINDS), "out.csv").read_text().splitlines()[1:] == [
        "0.5,09:30:00,36:00:00,2024-01-02,2024-01-02 03:04:00,12,go",
        "1,00:00:00,00:05:00,2024-01-03,2024-01-02 05:06:00,true,go",
    ]
    assert '"at":"09:30:00"' in decided(workbook(Data=KINDS), "out.jsonl").read_text()


def test_every_cell_keeps_its_type_from_workbook_to_workbook(workbook):
    written = (
        load_workbook(decided(workbook(Data=KINDS), "out.xlsx"))
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()
    )
    assert repr([row[:-1] for row in written]) == repr(KINDS)


def test_a_workbook_past_the_limit_of_a_plain_zip_file_is_written(workbook, monkeypatch):
    path = workbook(Data=TABLE)
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 500)
    assert read(decided(path, "out.xlsx")).frame.rows() == [("007", "0.25", "go")]
