import math
import random
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from minrisk import InputError
from minrisk.data.numerals import Notation, read_number
from minrisk.tables.header import Wanted
from minrisk.tables.numbers import read_numbers
from minrisk.tables.options import ReadOptions
from minrisk.tables.read import read_table

NOTATIONS = [Notation(None), Notation("."), Notation(","), Notation(".", stated=True), Notation(",", stated=True)]


@pytest.fixture
def column(saved):
    def read(cells, separator=",", **options):
        text = f"id{separator}x\n" + "".join(f'{row}{separator}"{cell}"\n' for row, cell in enumerate(cells))
        return read_table(saved(text), ReadOptions(**options), Wanted(["x"]))

    return read


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (" 0.5 ", 0.5),
        ("0,5", 0.5),
        (".5", 0.5),
        ("+3", 3),
        ("−3.5", -3.5),
        ("1E-03", 0.001),
        ("1,5e3", 1500),
        ("12%", 0.12),
        ("12,5 %", 0.125),
        ("1,234.50", 1234.5),
        ("1.234,50", 1234.5),
        ("1,234,567", 1234567),
        ("1 234,5", 1234.5),
        ("1\u202f234", 1234),
        ("1'234.5", 1234.5),
        ("0,123", 0.123),
        ("－０．０２", -0.02),
        ("-inf", -math.inf),
    ],
)
@pytest.mark.parametrize("separator", ",;")
def test_a_number_with_one_reading_needs_no_flag(column, text, value, separator):
    assert column([text], separator).numbers("x").tolist() == [value]


@pytest.mark.parametrize("text", ["", " ", "NA", "?", "n/a", "#N/A", "NaN", "null", "None", "\\N", "-"])
def test_missing_numbers(column, text):
    np.testing.assert_array_equal(column(["1.5", text]).numbers("x"), [1.5, np.nan])


def test_a_percentage_is_exactly_the_decimal_fraction(column):
    percents = [Decimal(hundredths) / 100 for hundredths in range(10_001)]
    numbers = column([f"{percent}%" for percent in percents]).numbers("x")
    assert numbers.tolist() == [float(percent / 100) for percent in percents]


def test_no_digit_is_lost(column):
    values = np.random.default_rng(0).standard_normal(2_000) * 10.0 ** np.linspace(-300, 300, 2_000)
    texts = [repr(value) for value in values.tolist()]
    assert column(texts).numbers("x").tolist() == values.tolist()
    assert column([text.replace(".", ",") for text in texts], ";").numbers("x").tolist() == values.tolist()


@pytest.mark.parametrize(("text", "separator"), [("1,234", ","), ("1,234", ";"), ("1.234", ";"), ("1,234", "\t")])
def test_a_number_with_two_readings_names_the_row_the_column_and_the_flag(column, text, separator):
    with pytest.raises(InputError, match=rf"line 3 .*column 'x' holds '{text}'.*decimal='point'.*decimal='comma'"):
        column(["5", text], separator).numbers("x")
    as_point, as_comma = (1234, 1.234) if "," in text else (1.234, 1234)
    assert column([text], separator, decimal="point").numbers("x")[0] == as_point
    assert column([text], separator, decimal="comma").numbers("x")[0] == as_comma


def test_other_cells_settle_a_decimal_mark_but_never_a_thousands_separator(column):
    assert column(["0,5", "1,234"], ";").numbers("x").tolist() == [0.5, 1.234]
    assert column(["0.5", "1.234"], ";").numbers("x").tolist() == [0.5, 1.234]
    for cells in (["0,5", "1.234"], ["0.5", "1,234"], ["0,5", "0.5", "1,234"]):
        with pytest.raises(InputError, match="decimal="):
            column(cells, ";").numbers("x")


def test_a_stated_decimal_mark_refuses_the_other(column):
    with pytest.raises(InputError, match="'0,5', which is not a number with a decimal point"):
        column(["0,5"], decimal="point").numbers("x")


@pytest.mark.parametrize(
    "text", ["high", "1_000", "0x10", "1.2.3", "12,34,5", "5 kg", "10²", "1e", "%", "2024-01-02", "true"]
)
def test_a_word_among_numbers_is_named(column, text):
    rows = column(["0.1", "0.2", text, "0.4"])
    for use in (rows.numbers, rows.is_numeric):
        with pytest.raises(InputError, match=rf"line 4 .*data row 3.*column 'x' holds '{text}'.*missing="):
            use("x")


@pytest.mark.parametrize("text", ["R$5.50", "($5.50)", "(5.50)", "5.50-"])
def test_money_is_not_taken_for_a_category(column, text):
    with pytest.raises(InputError, match="currency or accounting"):
        column([text, text]).is_numeric("x")


def test_missing_names_words_and_codes(column):
    rows = column(["1.5", " unknown", "-999", "-999.0"], missing=["unknown", "-999"])
    np.testing.assert_array_equal(rows.numbers("x"), [1.5, np.nan, np.nan, np.nan])
    assert rows.categories("x").codes.tolist() == [0, -1, -1, -1]


def test_true_and_false_are_categories_that_can_serve_as_numbers(column):
    rows = column(["TRUE", "false", "", " True"])
    assert not rows.is_numeric("x")
    np.testing.assert_array_equal(rows.numbers("x"), [1, 0, np.nan, 1])


@pytest.mark.parametrize("cells", [["red", "green", "7"], ["1", "2", "3+", "1"], ["1", "2", "3", "other"] * 5])
def test_categories_may_hold_some_numbers(column, cells):
    assert not column(cells).is_numeric("x")


def test_text_makes_categories_of_numbers(column):
    rows = column(["007", "7", "007"], text=["X"])
    assert not rows.is_numeric("x")
    assert rows.categories("x").values == ("007", "7")
    with pytest.raises(InputError, match="Unknown column 'y' in text="):
        column(["1"], text=["y"]).is_numeric("x")


def test_spellings_of_one_category_are_joined(column):
    found = column(["1", "1.0", " 1 ", "1,0", "NA", "?", "", "none", "好"], ";").categories("x")
    assert found.values == ("1", "none", "好")
    assert found.codes.tolist() == [0, 0, 0, 0, -1, -1, -1, 1, 2]


@pytest.mark.parametrize("notation", NOTATIONS)
def test_a_column_is_read_as_its_cells_are_read_alone(notation):
    draw = random.Random(0)
    pieces = ["1", "12", "234", "0", "000", ".", ",", " ", "%", "e", "-", "+", "NA", "inf", "nan", "'", "$", "€"]
    cells = sorted({"".join(draw.choices(pieces, k=draw.randint(1, 5))) for _ in range(6_000)})
    # Where Polars can cast every cell, the column takes a shorter path.
    castable = [cell for cell, value in zip(cells, pl.Series(cells).cast(float, strict=False), strict=True) if value]
    for some in (cells, castable):
        together, _ = read_numbers(pl.Series(some), notation)
        alone = [read_number(cell.strip(), notation) for cell in some]
        assert [row for row in zip(some, together, alone, strict=True) if repr(row[1]) != repr(row[2])] == []
