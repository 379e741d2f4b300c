import polars as pl
import pytest

import minrisk as mr
from tests.support import shared

PLAIN = mr.Loss({"pass": {"good": 0, "bad": 9}, "block": {"good": 1, "bad": 0}})
PER_ROW = mr.Loss(
    {
        "approve": {"good": 0, "bad": "0.5 * amount"},
        "review": {"good": 30, "bad": 30},
        "decline": {"good": "0.1 * amount", "bad": 0},
    }
)


@pytest.fixture
def cell(saved):
    def read(text, separator=",", other="0", **options):
        rows = [["action", "good", "bad"], ["pass", f'"{other}"', f'"{text}"'], ["block", "1", "0"]]
        return mr.read_loss(saved("\n".join(map(separator.join, rows))), **options).to_dict()["pass"]["bad"]

    return read


@pytest.mark.parametrize(
    "text",
    [
        "action,good,bad\npass,0,9\nblock,1,0\n",
        "class,pass,block\ngood,0,1\nbad,9,0\n",
        "action,class,loss\npass,good,0\npass,bad,9\nblock,good,1\nblock,bad,0\n",
        "Cost,Class,Action,Note\n0,good,pass,\n1,good,block,a call\n9,bad,Pass,\n0,BAD,block,\n",
        "\ufeffLoss per case;;\r\n;;\r\n Actions ; good ; bad\r\npass;0,0;900%\r\n\r\nblock;1;0\r\n;;\r\n",
        "Costs,2024,\n,,\naction,good,bad\npass,0,9\nblock,1,0\n",
        ",action,good,bad,\n,pass,0,9,\n,block,1,0,\n",
        "action,good,bad,Notes\npass,0,9,\nblock,1,0,one call\n",
        "good,bad,action\n0,9,pass\n1,0,block\n",
        "action\tgood\tbad\npass\t0\t3 × 3\nblock\t1\t0\n",
    ],
)
def test_every_layout_gives_one_loss_and_blocks_at_one_in_five(saved, text):
    loss = mr.read_loss(saved(text))
    assert loss == PLAIN
    assert loss.actions[mr.bayes_action([[0.8, 0.2]], loss)[0]] == "block"


@pytest.mark.parametrize("name", ["loss", "loss_by_class", "loss_long", "loss_semicolon"])
def test_the_shared_files(name):
    assert mr.read_loss(shared(f"files/{name}.csv")) == PER_ROW


def test_a_workbook_and_parquet(workbook, tmp_path):
    rows = [["action", "good", "bad"], ["pass", 0, 9], ["block", 1, 0]]
    assert mr.read_loss(workbook(Data=[["id", "p"], [1, 0.5]], Costs=[["Our costs"], [], *rows])) == PLAIN
    pl.DataFrame(rows[1:], rows[0], orient="row").write_parquet(tmp_path / "loss.parquet")
    assert mr.read_loss(tmp_path / "loss.parquet") == PLAIN


def test_chinese_names_in_another_encoding(saved):
    path = saved("action,好,坏\n通过,0,0.5 * 金额\n拒绝,1,0\n".encode("gb18030"))
    loss = mr.read_loss(path, encoding="gb18030")
    assert (loss.actions, loss.classes, loss.columns) == (("通过", "拒绝"), ("好", "坏"), ("金额",))


@pytest.mark.parametrize("text", [",good,bad\npass,0,9\nblock,1,0\n", "truth,pass,block\ngood,0,1\nbad,9,0\n"])
def test_without_a_first_cell_only_the_classes_settle_the_way_round(saved, text):
    assert mr.read_loss(saved(text), classes=["Bad", "Good"]) == PLAIN
    for classes in (None, ["yes", "no"]):
        with pytest.raises(mr.InputError, match="Write 'action' or 'class' in its first cell"):
            mr.read_loss(saved(text), classes=classes)


def test_the_same_names_on_both_sides_settle_nothing(saved):
    with pytest.raises(mr.InputError, match="actions or classes"):
        mr.read_loss(saved(",good,bad\ngood,0,5\nbad,1,0\n"), classes=["good", "bad"])
    loss = mr.read_loss(saved(",good,bad,ask\ngood,0,1,0.1\nbad,5,0,0.1\n"), classes=["good", "bad"])
    assert loss.actions == ("good", "bad", "ask")


def test_an_action_named_action_is_not_the_header(saved):
    loss = mr.read_loss(saved(",good,bad\naction,1,0\nwait,0,9\nask,2,2\n"), classes=["good", "bad"])
    assert (loss.actions, loss.classes) == (("action", "wait", "ask"), ("good", "bad"))


def test_a_class_may_be_named_like_a_column_of_notes(saved):
    assert mr.read_loss(saved("action,spam,comment\nkeep,1,0\ndrop,0,5\n")).classes == ("spam", "comment")


def test_classes_that_are_numbers(saved):
    loss = mr.read_loss(saved("Costs,,\naction,0.0,1.0\npass,0,9\nblock,1,0\n"))
    assert loss.classes == ("0", "1")


@pytest.mark.parametrize(
    ("text", "separator", "value"),
    [
        ("-2.5", ",", -2.5),
        ("(5 - 10)", ",", -5),
        ("1,200.50", ",", 1200.5),
        ("12% * amount", ",", "0.12 * amount"),
        ("min(amount, 500)", ",", "min(amount, 500)"),
        ("min(amount,500)", ",", "min(amount, 500)"),
        ("0.125 * amount", ";", "0.125 * amount"),
        ("1.125 * amount", ",", "1.125 * amount"),
        ("0,6 * amount + 5", ";", "0.6 * amount + 5"),
        ("max(0,5; amount)", ";", "max(0.5, amount)"),
        ("2 * `fee 1,5`", ",", "2 * `fee 1,5`"),
    ],
)
def test_numbers_and_formulas(cell, text, separator, value):
    assert cell(text, separator) == value


@pytest.mark.parametrize(
    ("text", "separator"),
    [
        ("1,234", ","),
        ("1,234", ";"),
        ("1.234", ";"),
        ("1,234 * amount", ","),
        ("min(amount, 1,000)", ","),
        ("min(amount, 1,5)", ";"),
    ],
)
def test_a_cell_with_two_readings_is_refused(cell, text, separator):
    with pytest.raises(mr.InputError, match=r"line 2 .*'pass' under class 'bad'.*decimal="):
        cell(text, separator)


def test_another_cell_or_the_option_settles_the_decimal_mark(cell):
    assert cell("1,234", ";", other="0,5 * amount") == 1.234
    assert cell("1,234", decimal="point") == 1234
    assert cell("1,234 * amount", ";", decimal="comma") == "1.234 * amount"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is missing"),
        ("NA", "is missing"),
        ("inf", "not finite"),
        ("1/0", "not finite"),
        ("#5", "not expected"),
        ("(2.50)", r"accounting format. Write -2\.50"),
        ("5-10", "a range"),
        ("2 *", "ends too soon"),
        ("print(1)", "no function 'print'"),
    ],
)
def test_a_bad_cell_is_placed(cell, text, message):
    with pytest.raises(mr.InputError, match=rf"line 2 .*'pass' under class 'bad'.*{message}"):
        cell(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("action,good,bad\npass,0,9\npass,1,0\n", "line 3 .*second time"),
        ("action,good,good\npass,0,9\nblock,1,0\n", "second time"),
        ("action,good,bad\npass,0,9\n,1,0\n", "line 3 .*lacks a name"),
        ("action,good,bad\npass,0,9\nblock,1\n", "line 3 .*2 field"),
        ("action,good,bad\npass,0,9\n", "two actions"),
        ("action,good\npass,0\nblock,1\n", "2 column"),
        ("action,class,loss\npass,good,0\nblock,good,1\nblock,bad,0\n", "'pass' under class 'bad' is missing"),
        ("", "empty"),
    ],
)
def test_a_bad_table_names_the_cause(saved, text, message):
    with pytest.raises(mr.InputError, match=message):
        mr.read_loss(saved(text))


@pytest.mark.parametrize(
    "text",
    [
        'action,loss\nship,20 * (abs(ohms - 1500) > 0.2)\nscrap,"max(ohms, 0)^2"\nhold,1.5\n',
        'Cost;Action;Note\n20 × (ABS(ohms − 1500) > 0,2);ship;\n"max(ohms; 0)**2";scrap;rare\n1,5;hold;\n',
    ],
)
def test_the_columns_action_and_loss_give_a_formula_of_a_number_for_each_action(saved, text):
    wanted = mr.Loss({"ship": "20 * (abs(ohms - 1500) > 0.2)", "scrap": "max(ohms, 0)^2", "hold": 1.5})
    assert mr.read_loss(saved(text)) == wanted


@pytest.mark.parametrize(
    ("lines", "reason"),
    [("a,x\na,2", "action 'a' is given a second time"), ("a,x\nb,", "action 'b' is missing"), ("a,x", "two actions")],
)
def test_a_faulty_file_of_formulas_is_refused_with_the_place(saved, lines, reason):
    with pytest.raises(mr.InputError, match=reason):
        mr.read_loss(saved(f"action,loss\n{lines}\n"))
