from datetime import date, datetime

import numpy as np
import pytest

from minrisk import InputError
from minrisk.tables.header import Wanted
from minrisk.tables.options import ReadOptions
from minrisk.tables.read import read_table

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
    with pytest.raises(InputError, match=r"'March', 'April'.*--sheet"):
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
