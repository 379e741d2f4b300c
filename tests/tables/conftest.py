from datetime import time, timedelta

import pytest
import xlsxwriter

from minrisk.tables import csv_file as text_file


@pytest.fixture
def saved(tmp_path):
    """Saves text, as UTF-8 and with its own line ends, or bytes."""

    def save(content, name="data.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def workbook(tmp_path):
    """Saves `sheet=rows`. None is an empty cell. The `merged` areas, such as "A2:A3", are on every sheet."""

    def save(merged=(), hidden=(), **sheets):
        with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
            shown = {time: "hh:mm", timedelta: "[h]:mm"}
            formats = {kind: book.add_format({"num_format": form}) for kind, form in shown.items()}
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for area in merged:
                    sheet.merge_range(area, "")
                if name in hidden:
                    sheet.hide()
                for number, row in enumerate(rows):
                    for column, cell in enumerate(row):
                        sheet.write(number, column, cell, formats.get(type(cell)))
        return tmp_path / "book.xlsx"

    return save


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a small file come in many batches."""
    monkeypatch.setattr(text_file, "HEAD_BYTES", 64)
    monkeypatch.setattr(text_file, "BLOCK_BYTES", 37)
