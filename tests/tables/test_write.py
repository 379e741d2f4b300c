import csv
import errno
import gzip
import io
import sys
from contextlib import nullcontext
from datetime import date
from decimal import Decimal
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest

from minrisk import InputError, MinriskWarning
from minrisk.data.rows import Categories
from minrisk.tables.header import Wanted
from minrisk.tables.options import ReadOptions
from minrisk.tables.read import read_batches, read_table
from minrisk.tables.write import table_writer


def copy(source, output, name="go", fail_after=None):
    with table_writer(output) as write:
        for rows in read_batches(source, ReadOptions(), Wanted(["p"])):
            write(rows, {"action": Categories(np.zeros(len(rows), np.intp), (name,))})
            if fail_after is not None and rows.offset > fail_after:
                raise KeyboardInterrupt


def cells(path):
    with path.open(newline="", encoding="utf-8") as stream:
        return list(csv.reader(stream))


def test_columns_come_out_as_they_came_in(saved, tmp_path):
    source = saved(
        ',ID , p,x,x\n0,007,0.50,NA,=1+1\n1,12345678901234567890123, 1e-3 ,,"a,""b""\nc"\n2,TRUE,50%,2024-1-2,坏\n'
    )
    copy(source, tmp_path / "out.csv")
    written = cells(tmp_path / "out.csv")
    assert [row[:-1] for row in written] == cells(source)
    assert [row[-1] for row in written] == ["action", "go", "go", "go"]


@pytest.mark.usefixtures("small_blocks")
def test_the_extension_picks_the_format(saved, tmp_path):
    source = saved("id,p\n" + "007,0.50\n" * 100)
    for name in ("out.csv", "out.TSV", "out.csv.gz", "out.parquet"):
        copy(source, tmp_path / name)
    expected = b"id,p,action\n" + b"007,0.50,go\n" * 100
    assert (tmp_path / "out.csv").read_bytes() == expected
    assert (tmp_path / "out.TSV").read_bytes() == expected.replace(b",", b"\t")
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()) == expected
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == [{"id": "007", "p": "0.50", "action": "go"}] * 100


def test_parquet_keeps_its_types(tmp_path):
    frame = pl.DataFrame(
        {
            "p": pl.Series([0.1, None], dtype=pl.Float32),
            "id": [2**62 + 1, None],
            "day": [date(2024, 1, 2), None],
            "price": [Decimal("1.10"), None],
            "tags": [["a"], []],
            "kind": pl.Series(["a", "b"], dtype=pl.Categorical),
        }
    )
    frame.write_parquet(tmp_path / "in.parquet")
    copy(tmp_path / "in.parquet", tmp_path / "out.parquet", name=-1)
    written = pl.read_parquet(tmp_path / "out.parquet")
    assert written.drop("action").schema == frame.schema
    assert written.rows() == [(*row, -1) for row in frame.rows()]
    with pytest.raises(InputError, match=r"'tags'.*Write Parquet"):
        copy(tmp_path / "in.parquet", tmp_path / "out.csv")


def test_an_existing_action_column_is_kept(saved, tmp_path):
    with pytest.warns(MinriskWarning, match="the new one is 'action_3'"):
        copy(saved("p,Action,action_2\n0.5,old,older\n"), tmp_path / "out.csv")
    assert cells(tmp_path / "out.csv") == [["p", "Action", "action_2", "action_3"], ["0.5", "old", "older", "go"]]


@pytest.mark.parametrize("name", ["=1+1", "+a", "-a", "@SUM(A1)", " =1", "\ta", "-1+1", "＝1"])
def test_our_names_cannot_become_formulas(saved, tmp_path, name):
    copy(saved("p\n0.5\n"), tmp_path / "out.csv", name)
    copy(saved("p\n0.5\n"), tmp_path / "out.parquet", name)
    assert cells(tmp_path / "out.csv")[1][1] == f"'{name}"
    assert pl.read_parquet(tmp_path / "out.parquet")["action"][0] == name


@pytest.mark.parametrize("name", [-1, "-1", "+1", "-0.5", "-", "a=b", 'say "no", twice'])
def test_harmless_names_are_left_alone(saved, tmp_path, name):
    copy(saved("p\n0.5\n"), tmp_path / "out.csv", name)
    assert cells(tmp_path / "out.csv")[1][1] == str(name)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.parquet"])
def test_an_interrupt_leaves_the_earlier_file_and_nothing_else(saved, tmp_path, name):
    source, output = saved("p\n" + "0.5\n" * 200), saved("earlier", name)
    with pytest.raises(KeyboardInterrupt):
        copy(source, output, fail_after=100)
    assert output.read_text() == "earlier"
    assert set(tmp_path.iterdir()) == {source, output}


@pytest.mark.usefixtures("small_blocks")
def test_the_output_may_replace_the_input(saved):
    source = saved("p\n" + "0.5\n" * 200)
    copy(source, source)
    assert source.read_text() == "p,action\n" + "0.5,go\n" * 200


def test_standard_output_that_takes_a_little_at_a_time_gets_everything(saved, monkeypatch):
    class Slow(io.BytesIO):
        def write(self, data):
            return super().write(data[:3])

    monkeypatch.setattr(sys, "stdout", SimpleNamespace(buffer=(taken := Slow())))
    copy(saved("p\n0.5\n"), None)
    assert taken.getvalue() == b"p,action\n0.5,go\n"


@pytest.mark.parametrize(("name", "message"), [("out.ods", r"End the name in \.csv"), ("no/out.csv", "folder exists")])
def test_an_output_that_cannot_be_written(saved, tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        copy(saved("p\n0.5\n"), tmp_path / name)


@pytest.mark.parametrize("platform", ["win32", "linux"])
def test_an_invalid_argument_is_a_closed_pipe_on_windows_alone(saved, monkeypatch, platform):
    rows = read_table(saved("p\n1\n"), ReadOptions(), Wanted())
    pipe = Mock(**{"buffer.write.side_effect": OSError(errno.EINVAL, "Invalid argument")})
    outcome = nullcontext() if platform == "win32" else pytest.raises(InputError, match="Invalid argument")
    with monkeypatch.context() as patch, outcome:
        patch.setattr("minrisk.basics.atomic.sys", Mock(platform=platform))
        patch.setattr("sys.stdout", pipe)
        with table_writer(None) as write:
            write(rows, {})
    pipe.buffer.write.assert_called_once()


@pytest.mark.parametrize("name", ["表" * 82, "𠮷" * 62, "a" * 251], ids=len)
def test_the_longest_names_are_written(saved, tmp_path, name):
    with table_writer(tmp_path / f"{name}.csv") as write:
        write(read_table(saved("p\n1\n"), ReadOptions(), Wanted()), {})
    assert (tmp_path / f"{name}.csv").read_text() == "p\n1\n"
