"""A value means the same whatever type and container carry it."""

import json
import random
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import minrisk as mr
from minrisk.data.frames import as_rows
from minrisk.data.labels import read_labels
from minrisk.data.names import category_text
from minrisk.data.reading import Reading
from minrisk.tables.header import Wanted
from minrisk.tables.options import ReadOptions
from minrisk.tables.read import read_table

WORDS = {"red": "red", " red ": "red", "Red": "Red", "好": "好", "é😀": "é😀", "none": "none", "NA": None, "?": None}
MOMENTS = {
    datetime(2024, 1, 2): "2024-01-02",
    datetime(2024, 1, 2, 3, 4, 5): "2024-01-02 03:04:05",
    datetime(1969, 12, 31, 23, 59, 59): "1969-12-31 23:59:59",
}
INSTANTS = MOMENTS | {datetime(2024, 1, 2, 3, 4, 5, 250_000): "2024-01-02 03:04:05.25"}
ZONED = {moment.replace(tzinfo=UTC).astimezone(timezone(timedelta(hours=9))): text for moment, text in INSTANTS.items()}
DURATIONS = {timedelta(0): "0 days 00:00:00", timedelta(2, 3661, 500_000): "2 days 01:01:01.5"}
# Each type, with what each of its values means: text is a category, and a float a number.
TYPES = [
    *((kind, {0: 0.0, 7: 7.0, 100: 100.0}) for kind in (pa.int8(), pa.uint16(), pa.int64())),
    (pa.float32(), {0.25: 0.25, -3.0: -3.0}),
    (pa.float64(), {0.1: 0.1, -1e-12: -1e-12, 123456.789: 123456.789}),
    (pa.decimal128(20, 6), {Decimal(text): float(text) for text in ("0.100000", "-2.675000", "1234567.000001")}),
    (pa.string(), {"0.1": 0.1, "12%": 0.12, "$3.50": 3.5, "?": None}),
    (pa.bool_(), {True: "true", False: "false"}),
    *((kind, WORDS) for kind in (pa.string(), pa.large_string(), pa.dictionary(pa.int32(), pa.string()))),
    (pa.date32(), {date(2024, 2, 29): "2024-02-29", date(1969, 7, 20): "1969-07-20"}),
    (pa.timestamp("s"), MOMENTS),
    *((pa.timestamp(unit), INSTANTS) for unit in ("ms", "us", "ns")),
    (pa.timestamp("us", "Asia/Tokyo"), ZONED),
    (pa.time64("us"), {time(3, 4, 5): "03:04:05", time(23, 0, 0, 500_000): "23:00:00.5"}),
    *((pa.duration(unit), DURATIONS) for unit in ("ms", "ns")),
]


def from_file(path):
    return read_table(path, ReadOptions(), Wanted(["v"]))


def parquet(table, folder):
    pq.write_table(table, folder / "t.parquet", row_group_size=7)
    return folder / "t.parquet"


def csv(table, folder):
    table.to_pandas(integer_object_nulls=True).to_csv(folder / "t.csv", index=False)
    return from_file(folder / "t.csv")


def json_lines(table, folder):
    def spelt(value):
        return str(pd.Timedelta(value)) if isinstance(value, timedelta) else str(value)

    lines = [json.dumps(record, default=spelt, ensure_ascii=False) for record in table.to_pylist()]
    (folder / "t.jsonl").write_text("\n".join(lines), encoding="utf-8")
    return from_file(folder / "t.jsonl")


def workbook(table, folder):
    """A sheet has no type for a zone, a time of day or a duration, so those go in as text."""
    with xlsxwriter.Workbook(folder / "t.xlsx", {"default_date_format": "yyyy-mm-dd hh:mm:ss"}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["n", "v"])
        for row, value in enumerate(table["v"].to_pylist(), 1):
            value = pd.Timedelta(value) if isinstance(value, timedelta) else value
            as_text = isinstance(value, time | timedelta) or getattr(value, "tzinfo", None)
            sheet.write_row(row, 0, [row, str(value) if as_text else value])
    return from_file(folder / "t.xlsx")


CONTAINERS = {
    "arrow": lambda table, _: as_rows(table),
    "arrow batch": lambda table, _: as_rows(table.combine_chunks().to_batches()[0]),
    "arrow from parquet": lambda table, folder: as_rows(pq.read_table(parquet(table, folder))),
    "pandas": lambda table, _: as_rows(table.to_pandas()),
    "pandas nullable": lambda table, _: as_rows(table.to_pandas().convert_dtypes()),
    "pandas on arrow": lambda table, _: as_rows(table.to_pandas(types_mapper=pd.ArrowDtype)),
    "pandas objects": lambda table, _: as_rows(table.to_pandas().astype(object)),
    "polars": lambda table, _: as_rows(pl.from_arrow(table)),
    "dict of lists": lambda table, _: as_rows(table.to_pydict()),
    "dict of series": lambda table, _: as_rows({"v": table["v"]}),
    "records": lambda table, _: as_rows(table.to_pylist()),
    "numpy": lambda table, _: as_rows(table.to_pandas()["v"].to_numpy(), ["v"]),
    "parquet": lambda table, folder: from_file(parquet(table, folder)),
    "csv": csv,
    "json lines": json_lines,
    "xlsx": workbook,
}


def texts(column):
    return [None if code < 0 else category_text(column.values[code]) for code in column.codes]


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("gaps", [False, True])
def test_every_type_means_the_same_in_every_container(container, gaps, tmp_path):
    for seed, (kind, meanings) in enumerate(TYPES):
        draw, choices = random.Random(seed), [*meanings, *([None] if gaps else [])]
        values = choices + draw.choices(choices, k=12)
        draw.shuffle(values)
        cells = pa.chunked_array([pa.array(values[:5], kind), pa.array(values[5:], kind)])
        rows = CONTAINERS[container](pa.table({"n": range(len(values)), "v": cells}), tmp_path)
        expected = [meanings.get(value) for value in values]
        is_number = any(isinstance(meaning, float) for meaning in expected)
        assert rows.is_numeric("v") == is_number, kind
        for part, wanted in ((rows, expected), (rows.block(3, 9), expected[3:9])):
            if is_number:
                np.testing.assert_array_equal(part.matrix(["v"])[:, 0], np.array(wanted, float), str(kind))
            else:
                assert texts(part.categories("v")) == wanted, kind


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("kind", [pa.int16(), pa.float32(), pa.float64(), pa.decimal128(6, 2)])
def test_a_code_is_missing_in_every_container(container, kind, tmp_path):
    table = pa.table({"n": [1, 2, 3], "v": pa.array([5, -999, 7], pa.int16()).cast(pa.float64()).cast(kind)})
    rows = CONTAINERS[container](table, tmp_path).read_as(Reading.of(text="v", missing={"V": -999}))
    np.testing.assert_array_equal(rows.block(1, 3).matrix(["v"]), [[np.nan], [7]])
    assert not rows.is_numeric("v")
    assert texts(rows.categories("v")) == ["5", None, "7"]


@pytest.mark.parametrize("container", [name for name in CONTAINERS if name not in ("csv", "xlsx")])
@pytest.mark.parametrize(
    ("cells", "is_number"), [(["01", "02", "NA"], False), (["10115", "80331"], False), (["1", "10", "?"], True)]
)
def test_whole_numbers_typed_as_text_are_codes_unless_a_missing_word_explains_it(container, cells, is_number, tmp_path):
    rows = CONTAINERS[container](pa.table({"n": range(len(cells)), "v": cells}), tmp_path)
    assert rows.is_numeric("v") == is_number


@pytest.mark.parametrize(
    "container", ["arrow", "pandas on arrow", "polars", "dict of lists", "records", "parquet", "csv", "json lines"]
)
def test_long_whole_numbers_stay_apart_beside_a_gap(container, tmp_path):
    rows = CONTAINERS[container](pa.table({"n": [1, 2, 3], "v": [2**62, None, 2**62 + 1]}), tmp_path)
    assert texts(rows.categories("v")) == [str(2**62), None, str(2**62 + 1)]


def test_a_masked_value_is_a_gap():
    words, numbers = np.ma.array(["a", "b"], mask=[0, 1]), np.ma.array([1, 2], mask=[1, 0])
    rows = as_rows({"words": words, "numbers": numbers})
    assert texts(rows.categories("words")) == ["a", None]
    np.testing.assert_array_equal(rows.numbers("numbers"), [np.nan, 2])


def test_a_null_label_of_an_arrow_dictionary_is_no_class():
    table = pa.table({"y": pa.array(["a", None, "b"]).dictionary_encode()})
    for y in ("y", table["y"]):
        with pytest.raises(ValueError, match=r"row 2 .* is missing"):
            read_labels(y, as_rows(table))


def test_a_callers_class_may_be_named_like_a_missing_value():
    assert read_labels("y", as_rows({"y": ["NULL", "ALT"]})).values == ("NULL", "ALT")


def test_a_columns_other_cells_settle_its_decimal_mark_in_python():
    assert as_rows({"x": ["0,744", "1,322"]}).numbers("x").tolist() == [0.744, 1.322]
    for amounts in (["2.500 €"], ["2.500 €", "1.200,50 €"], ["2.500", "1.200,50"]):
        with pytest.raises(mr.InputError, match=r"could be 2.5 or 2500. Convert it to a number"):
            as_rows({"x": amounts}).numbers("x")


def test_a_field_that_one_record_lacks_is_named_as_it_is_for_a_lone_record():
    rows = {"a": [1, 2, 3, 4, 6, 5, 7, 8], "b": [1, 3, 2, 2, 1, 4, 2, 3], "y": [0] * 4 + [1] * 4}
    policy = mr.fit(mr.MinError(), rows, "y", model="naive-bayes", folds=0)
    assert len(policy.decide([{"a": 1, "b": 2}, {"a": 8, "b": None}])) == 2
    with pytest.raises(mr.InputError, match="needs 'b', and record 2"):
        policy.decide([{"a": 1, "b": 2}, {"a": 8}])


@pytest.mark.parametrize("odd", [None, "Int64", "str", "bool"])
def test_a_wide_frame_gives_the_numbers_of_its_columns(odd):
    values = np.random.default_rng(0).integers(2, size=(30, 80)).astype(float)
    frame = pd.DataFrame(values, index=range(30, 0, -1)).add_prefix("c").astype({"c3": "int8", "c9": "float32"})
    if odd:
        frame["c5"] = frame["c5"].astype(odd)
    rows, names = as_rows(frame.assign(note="text")), list(frame)[::-1]
    for part, index in ((rows, slice(None)), (rows.block(5, 9), slice(5, 9)), (rows.take(np.array([7, 2])), [7, 2])):
        assert np.array_equal(part.matrix(names), values[index, ::-1])
    coded = rows.read_as(Reading.of(missing=0)).block(5, 9).matrix(names)
    assert np.array_equal(np.isnan(coded), values[5:9, ::-1] == 0)
