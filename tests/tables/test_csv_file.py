import csv
import gzip
import io
import random

import pytest

from minrisk import InputError, MinriskWarning
from minrisk.tables import csv_file as text_file
from minrisk.tables.header import Wanted
from minrisk.tables.options import ReadOptions
from minrisk.tables.read import read_batches, read_table

CLEAN = "id,p,class\n007,0.25,good\n008,0.5,坏\n"
FORMS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "byte-order mark": "\ufeff" + CLEAN,
    "byte-order mark and quotes": '\ufeff"id","p","class"\n"007","0.25","good"\n"008","0.5","坏"\n',
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "title rows": "March,,\n,,\n" + CLEAN,
    "unpadded titles": "Scores; March, 2024\n\n" + CLEAN,
    "title that names a column": "p,,\n" + CLEAN,
    "title as wide as the table": "Made by,Jo,today\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": 'id, "p", "class"\n007, "0.25", "good"\n008, 0.5, "坏"\n',
    "letter case": CLEAN.replace("id,p,class", "ID,P,Class"),
    "empty last column": CLEAN.replace("\n", ",\n"),
    "percentages": CLEAN.replace("0.25", "25%").replace("0.5", "50 %"),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip in two members": gzip.compress(CLEAN[:15].encode()) + gzip.compress(CLEAN[15:].encode()),
}


def read(path, needed=("p",), **options):
    return read_table(path, ReadOptions(**options), Wanted(needed))


def assert_clean(rows):
    assert rows.categories("id").values == ("007", "008")
    assert rows.numbers("p").tolist() == [0.25, 0.5]
    assert rows.categories("class").values == ("good", "坏")


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(saved, form):
    assert_clean(read(saved(FORMS[form])))


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16", "utf-16-le"])
def test_another_encoding_must_be_named(saved, encoding):
    path = saved(CLEAN.encode(encoding))
    with pytest.raises(InputError, match="encoding="):
        read(path)
    assert_clean(read(path, encoding=encoding))


@pytest.mark.usefixtures("small_blocks")
def test_a_late_byte_that_is_no_text_is_placed(saved):
    with pytest.raises(InputError, match=r"Line 102 .*encoding="):
        read(saved(b"id,p\n" + b"a,0.5\n" * 100 + b"\xe9,0.5\n"))


def test_a_first_decimal_after_100_000_rows_is_kept(saved):
    for separator, last in ((",", "2.5"), (";", "2,5")):
        text = f"id{separator}p\n" + f"0123456789{separator}1\n" * 100_000 + f"z{separator}{last}\n"
        assert read(saved(text)).numbers("p")[-2:].tolist() == [1, 2.5]


@pytest.mark.parametrize(("row", "count"), [("009,0.5", 2), ("009,0,5,good", 4), ("Total", 1)])
@pytest.mark.parametrize("only_needed", [False, True])
def test_a_row_of_another_width_is_refused(saved, row, count, only_needed):
    with pytest.raises(InputError, match=rf"line 4 .* has {count} field.*header has 3.*separator="):
        read_table(saved(f"{CLEAN}{row}\n010,0.5,good\n"), ReadOptions(), Wanted(["p"], only=only_needed))


@pytest.mark.parametrize("rows", ["1,2\n1,2,3,4\n", "1,2\r\n1,2,3,4\r\n", '1,"2,"\n1,2,3,4\n'])
def test_a_short_row_and_a_long_one_do_not_cancel(saved, rows):
    with pytest.raises(InputError, match="line 4"):
        read_table(saved(CLEAN + rows), ReadOptions(), Wanted(["p"], only=True))


def test_an_open_quote_does_not_swallow_the_rows_after_it(saved):
    with pytest.raises(InputError, match=r"line 4 .*quote"):
        read(saved(CLEAN + '009,0.5,"good\n010,0.5,bad\n'))


@pytest.mark.usefixtures("small_blocks")
def test_an_open_quote_does_not_fill_the_memory(saved, monkeypatch):
    monkeypatch.setattr(text_file, "MAX_RECORD_CHARACTERS", 200)
    with pytest.raises(InputError, match=r"line 4 .*more than 200 characters"):
        read(saved(CLEAN + '009,0.5,"good\n' + "010,0.5,bad\n" * 100))


def test_a_quote_inside_a_bare_field_is_text(saved):
    assert read(saved('p,size\n0.5,5" disk\n0.5,3" disk\n')).frame["size"].to_list() == ['5" disk', '3" disk']


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("seed", range(40))
def test_whatever_the_csv_module_writes_is_read_back_with_its_line_numbers(saved, seed):
    draw = random.Random(seed)
    pieces = ["a", "7", "é", "坏", "\ufeff", "#", "\\", *draw.sample([",", ";", '"', "\n", "\r\n", "\t", "\0"], 3)]
    rows = [["".join(draw.choices(pieces, k=draw.randint(0, 3))), str(row), ""] for row in range(60)]
    rows = [["a" * 100, "0", ""], *rows]
    text, lines = io.StringIO(newline=""), []
    writer = csv.writer(
        text,
        delimiter=draw.choice(",;\t"),
        lineterminator=draw.choice(["\n", "\r\n"]),
        quoting=draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    )
    for row in [["note", "p", "empty"], *rows]:
        lines.append(text.getvalue().count("\n") + 1)
        writer.writerow(row)
    encoding = draw.choice(["utf-8", "utf-16", "gb18030"])
    found = read(saved(text.getvalue().encode(encoding)), encoding=encoding)
    assert [[cell or "" for cell in row] for row in found.frame.rows()] == rows
    assert found.lines.tolist() == lines[1:]


@pytest.mark.usefixtures("small_blocks")
def test_batches_count_rows_and_lines_from_the_start_of_the_file(saved):
    path = saved("Title\n\nid,p\n" + "a,0.5\n\n" * 50 + "z,high\n")
    *earlier, last = read_batches(path, ReadOptions(), Wanted(["p"]))
    assert len(earlier) > 5
    assert last.offset == sum(map(len, earlier))
    with pytest.raises(InputError, match=r"line 104 .*data row 51"):
        last.numbers("p")


@pytest.mark.parametrize("title", ["", "March,\n\n"])
def test_a_class_named_in_place_of_its_column_does_not_make_its_row_the_header(saved, title):
    with pytest.raises(InputError, match=r"Unknown column 'bad'.*'colour', 'class'"):
        read(saved(title + "colour,class\n" + "red,good\nblue,bad\n" * 5), ["bad"])


def test_a_column_may_hold_its_own_name(saved):
    assert len(read(saved("Mail,\nwords,spam\n5,spam\n7,ham\n"), ["spam"])) == 2


def test_columns_that_differ_only_in_case(saved):
    with pytest.raises(InputError, match=r"'Score', 'SCORE'.*Rename or remove"):
        read(saved("Score,SCORE\n1,2\n"), ["score"])
    with pytest.raises(InputError, match=r"'Score', 'SCORE'.*Rename or remove"):
        read(saved("Score,SCORE\n1,2\n"), ["SCORE"])
    assert read(saved("Score,SCORE\n1,2\n"), ["Score", "SCORE"]).numbers("SCORE").tolist() == [2]


def test_a_repeated_column_is_refused_only_if_it_is_used(saved):
    path = saved("p,x,x\n0.5,1,2\n")
    assert read(path).numbers("p").tolist() == [0.5]
    with pytest.raises(InputError, match="rename one"):
        read(path, ["x"])


def test_a_column_without_a_name_is_no_feature(saved):
    with pytest.warns(MinriskWarning, match="Column 1 .* has no name"):
        assert read(saved(",p\n0,0.5\n1,0.25\n")).columns == ("p",)


def test_only_needed_columns_are_held(saved):
    path = saved("Scores,,,\nid,P_good,p_bad,y\n1,0.4,0.6,bad\n")
    rows = read_table(path, ReadOptions(), Wanted(["y"], patterns=["p_{class}"], only=True))
    assert rows.frame.columns == ["P_good", "p_bad", "y"]


def test_a_column_that_only_the_loss_asks_for_is_blamed_on_the_loss(saved):
    with pytest.raises(InputError, match="The loss reads a column 'high'"):
        read_table(saved(CLEAN), ReadOptions(), Wanted(["p", "high"], for_loss=["high"]))


def test_one_column(saved):
    assert read(saved("p\n0,5\n0,25\n"), decimal="comma").numbers("p").tolist() == [0.5, 0.25]
    with pytest.raises(InputError, match="decimal='comma'"):
        read(saved("p\n0,5\n0,25\n"))
    assert len(read(saved('p\n0.5\n""\nNA\n'))) == 3
    with pytest.warns(MinriskWarning, match="empty lines are skipped"):
        assert len(read(saved("p\n0.5\n\n0.25\n"))) == 2


def test_a_stated_separator(saved):
    assert_clean(read(saved(CLEAN.replace(",", " ")), separator="space"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\ufeff\r\n", "is empty"),
        ("id,p\n,\n", "no rows"),
        ("id,pp\n1,2\n", "Unknown column 'p'.*Use one of 'id', 'pp'"),
        ("id;q\n1;2\n", "Use one of 'id', 'q'"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "whole"),
        (b"PK\x03\x04\x14\x00\x00\x00", r"\.xlsx"),
    ],
)
def test_an_unusable_file_names_the_cause(saved, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(content))


@pytest.mark.parametrize("name", ["absent.csv", "absent.parquet", "absent.xlsx", "."])
def test_a_name_that_is_no_file(tmp_path, name):
    with pytest.raises(InputError, match="Check the name"):
        read(tmp_path / name)


@pytest.mark.parametrize(
    "option", [{"encoding": "klingon"}, {"encoding": "hex"}, {"separator": ";;"}, {"decimal": "x"}]
)
def test_a_bad_option_is_named(option):
    with pytest.raises(InputError, match=f"{next(iter(option))}="):
        ReadOptions(**option)
