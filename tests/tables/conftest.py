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
    """Saves `sheet=rows`. Text stays text, and None is an empty cell."""

    def save(**sheets):
        with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
        return tmp_path / "book.xlsx"

    return save


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a small file come in many batches."""
    monkeypatch.setattr(text_file, "HEAD_BYTES", 64)
    monkeypatch.setattr(text_file, "BLOCK_BYTES", 37)
