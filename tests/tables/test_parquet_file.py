from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from minrisk import InputError, MinriskWarning
from minrisk.tables import parquet_file
from minrisk.tables.header import Wanted
from minrisk.tables.options import ReadOptions
from minrisk.tables.read import read_batches, read_table


@pytest.fixture
def parquet(tmp_path):
    def save(columns, name="data.parquet"):
        with (tmp_path / name).open("wb") as stream:
            pl.DataFrame(columns).write_parquet(stream)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "cells",
    [[0.25, None], [0.25, np.nan], [Decimal("0.25"), None], ["25%", "NA"], pl.Series([0.25, None], dtype=pl.Float32)],
)
def test_numbers_of_any_type(parquet, cells):
    np.testing.assert_array_equal(
        read_table(parquet({"P": cells}), ReadOptions(), Wanted()).numbers("p"), [0.25, np.nan]
    )


@pytest.mark.parametrize("values", [(2**62 + 1, 2**62), (True, False), (0.0, 1.5), ("b", "a")])
def test_categories_keep_their_type(parquet, values):
    found = read_table(parquet({"y": [values[0], None, *values]}), ReadOptions(), Wanted()).categories("y")
    assert repr(found.values) == repr(values)
    assert found.codes.tolist() == [0, -1, 0, 1]


def test_a_categorical_column_of_digits_is_not_numeric(parquet):
    rows = read_table(parquet({"zip": pl.Series(["007", "8"], dtype=pl.Categorical)}), ReadOptions(), Wanted())
    assert not rows.is_numeric("zip")
    assert rows.categories("zip").values == ("007", "8")


def test_batches_keep_the_order_and_the_row_numbers(parquet, monkeypatch):
    monkeypatch.setattr(parquet_file, "BATCH_CELLS", 100)
    monkeypatch.setattr(parquet_file, "WINDOW_ROWS", 300)
    path = parquet({"p": np.arange(1_000.0), "other": np.zeros(1_000)})
    batches = list(read_batches(path, ReadOptions(), Wanted(["p"], only=True)))
    assert [batch.frame.shape for batch in batches] == [(100, 1)] * 10
    assert np.concatenate([batch.numbers("p") for batch in batches]).tolist() == list(range(1_000))
    assert batches[-1].place(99).startswith("row 1000 of")


@pytest.mark.parametrize("name", ["scores[1].parquet", "a*.PARQUET"])
def test_a_file_name_is_no_pattern(parquet, name):
    assert read_table(parquet({"p": [0.5]}, name), ReadOptions(), Wanted()).numbers("p").tolist() == [0.5]


def test_a_column_name_is_no_pattern(parquet):
    rows = read_table(parquet({"*": [1], "^.*$": [2], "p": [3]}), ReadOptions(), Wanted(["^.*$"], only=True))
    assert rows.numbers("^.*$").tolist() == [2]


def test_a_column_without_a_name_is_no_feature(parquet):
    with pytest.warns(MinriskWarning, match="no name"):
        assert read_table(parquet({"": [0], "p": [0.5]}), ReadOptions(), Wanted()).columns == ("p",)


def test_an_unusable_file_names_the_cause(parquet, saved):
    with pytest.raises(InputError, match="not one value per row"):
        read_table(parquet({"p": [[0.5, 0.5]]}), ReadOptions(), Wanted()).numbers("p")
    with pytest.raises(InputError, match="no rows"):
        read_table(parquet({"p": pl.Series([], dtype=pl.Float64)}), ReadOptions(), Wanted())
    with pytest.raises(InputError, match="as Parquet"):
        read_table(saved(parquet({"p": [0.5]}).read_bytes()[:-20], "cut.parquet"), ReadOptions(), Wanted())
