"""Files and streams, through the command line."""

import csv
import gzip
import io
import json
import os
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import minrisk as mr
from minrisk.cli import decide_stream as decide_rows
from minrisk.cli.app import app
from minrisk.tables import csv_file as text_file
from minrisk.tables import parquet_file
from tests.support import need, shared

MAIN = "from minrisk.cli import main; main()"
LOSS = mr.Loss(
    {"approve": {"good": 0, "bad": 10}, "review": {"good": 0.5, "bad": 0.5}, "decline": {"good": 2, "bad": 0}}
)
SCORES = mr.Scores(proba={"bad": "p"})
SHARED_ACTIONS = [("007", "approve"), ("008", "decline"), ("009", "review"), ("010", "decline")]
# More than the first block, so that some rows are written before the end is read.
LONG = b"id,p\n" + (b"0" * 50 + b",0.5\n") * 110_000

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, pipes and limits")


@pytest.fixture(autouse=True)
def _folder_with_a_policy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mr.fit(mr.MinRisk(LOSS), {"p": [0.01, 0.3, 0.9]}, model=SCORES).save("policy.json")


@pytest.fixture
def run(capsys):
    def run(*arguments):
        app([str(argument) for argument in arguments], standalone_mode=False)
        return capsys.readouterr().out

    return run


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(text_file, "HEAD_BYTES", 300)
    monkeypatch.setattr(text_file, "BLOCK_BYTES", 700)
    monkeypatch.setattr(parquet_file, "BATCH_CELLS", 170)
    monkeypatch.setattr("minrisk.cli.evaluate._CELLS_SEARCHED_FOR_COPIES", 100)
    monkeypatch.setattr(decide_rows, "_CELLS_PER_WRITE", 200)


@pytest.fixture
def labelled():
    """Scores with many ties, so that a capacity needs a random rule."""
    rng = np.random.default_rng(0)
    p = rng.choice([0.01, 0.2, 0.3, 0.9], 500)
    frame = pl.DataFrame({"id": np.arange(500), "p": p, "y": np.where(rng.random(500) < p, "bad", "good")})
    frame.write_csv("data.csv")
    frame.write_parquet("data.parquet")
    return frame


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def start(*arguments, before="", **streams):
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | streams
    return subprocess.Popen([sys.executable, "-c", before + MAIN, "decide", "policy.json", *arguments], **streams)


def finish(process, data=None):
    """The exit status, standard output and standard error."""
    with process:
        try:
            out, error = process.communicate(data, timeout=120)
        finally:
            process.kill()
    return process.returncode, out, error.decode()


def assert_only_the_earlier_output(name, *others):
    assert Path(name).read_text() == "earlier"
    assert set(os.listdir()) == {"policy.json", name, *others}


@pytest.mark.parametrize(
    ("cases", "loss", "flags"),
    [
        *(("cases.csv", f"loss{form}.csv", []) for form in ("", "_by_class", "_long", "_semicolon")),
        *((f"cases{form}", "loss.csv", []) for form in (".xlsx", "_percent.tsv", "_semicolon.csv", "_title.csv")),
        ("cases_typed.csv", "loss.csv", []),
        ("cases_gb18030.csv", "loss.csv", ["--encoding", "gb18030"]),
    ],
)
def test_every_shared_file_gives_the_same_actions(run, cases, loss, flags):
    cases, loss = shared(f"files/{cases}"), shared(f"files/{loss}")
    run("fit", cases, "--proba", "bad=p_bad", "--loss", loss, "-o", "policy.json", *flags)
    for data, its_flags in ((cases, flags), (shared("files/cases.csv"), [])):
        rows = table(run("decide", "policy.json", data, *its_flags))
        assert [(next(iter(row.values())), row["action"]) for row in rows] == SHARED_ACTIONS


@pytest.mark.parametrize(
    ("cases", "loss", "message"),
    [
        ("cases.csv", "loss_ambiguous.csv", "actions or classes"),
        ("cases_gb18030.csv", "loss.csv", "--encoding"),
        ("cases_word.csv", "loss.csv", r"line 3 .*'p_bad' holds 'high'"),
    ],
)
def test_the_shared_files_that_are_refused(run, cases, loss, message):
    with pytest.raises(mr.InputError, match=message):
        run("fit", shared(f"files/{cases}"), "--proba", "bad=p_bad", "--loss", shared(f"files/{loss}"))


@pytest.mark.filterwarnings("ignore:The column .x. all but gives away the class")
def test_classes_match_in_any_letter_case_and_as_numbers(run):
    Path("loss.csv").write_text("action,0,1,Ü\n通过,0,5,5\n拒绝,1,0,0\n", encoding="utf-8")
    Path("data.csv").write_text("x,y\n" + "a,0.0\na, 0\nb,1.0\nc,ü\n" * 10, encoding="utf-8")
    run("fit", "data.csv", "--target", "Y", "--loss", "loss.csv", "--model", "naive-bayes", "-o", "policy.json")
    summary = json.loads(run("evaluate", "policy.json", "data.csv", "--target", "y", "--json"))
    assert (summary["risk"], summary["action_share"]) == (0, {"通过": 0.5, "拒绝": 0.5})


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("data", ["data.csv", "data.parquet"])
@pytest.mark.parametrize(
    ("flags", "keywords"),
    [([], {}), (["--id", "id", "--seed", 3], {"id": "id", "seed": 3}), (["--hard-capacity"], {"hard_capacity": True})],
)
def test_batches_change_no_action_of_a_random_rule(run, labelled, data, flags, keywords):
    policy = mr.fit(mr.MinRisk(LOSS, capacity={"review": 0.1}, randomize=True), labelled, model=SCORES)
    policy.save("policy.json")
    assert (policy.decide(labelled) != policy.decide(labelled, seed=1)).any()
    run("decide", "policy.json", data, "--details", "-o", "out.parquet", *flags)
    written = pl.read_parquet("out.parquet")
    assert written["action"].to_list() == policy.decide(labelled, **keywords).tolist()
    np.testing.assert_allclose(written.select("posterior_good", "posterior_bad"), policy.posterior(labelled))
    np.testing.assert_allclose(written.select(pl.col("^risk_.*$")), policy.risks(labelled))


@pytest.mark.usefixtures("small_batches")
def test_the_prior_is_estimated_from_the_whole_input(run, labelled):
    policy = mr.fit(mr.MinRisk(LOSS), labelled, model=mr.Scores(proba={"bad": "p"}, trained_prior={"bad": 0.3}))
    policy.save("policy.json")
    rows = table(run("decide", "policy.json", "data.csv", "--prior", "estimate", "--details"))
    expected = policy.with_prior("estimate", labelled).posterior(labelled)[:, 1]
    np.testing.assert_allclose([float(row["posterior_bad"]) for row in rows], expected)


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("data", ["data.csv", "data.parquet"])
def test_evaluating_in_batches_gives_the_mean_loss(run, labelled, data):
    losses, actions = LOSS.to_dict(), mr.load("policy.json").decide(labelled)
    expected = np.mean([losses[action][label] for action, label in zip(actions, labelled["y"], strict=True)])
    summary = json.loads(run("evaluate", "policy.json", data, "--target", "y", "--json"))
    assert (summary["rows"], summary["risk"]) == (500, pytest.approx(expected))


@pytest.mark.parametrize(("row", "column"), [("b,NA,10", "p"), ("b,0.5,", "amount")])
def test_a_missing_score_or_loss_column_is_an_error_or_gets_on_missing(run, row, column):
    loss = mr.Loss({"approve": {"good": 0, "bad": "amount"}, "decline": {"good": 1, "bad": 0}})
    mr.fit(mr.MinRisk(loss), {"p": [0.01, 0.9], "amount": [10, 10]}, model=SCORES).save("policy.json")
    Path("data.csv").write_text(f"id,p,amount\na,0.01,10\n{row}\n")
    with pytest.raises(mr.InputError, match=rf"line 3 .*'{column}' is missing.*--on-missing"):
        run("decide", "policy.json", "data.csv")
    rows = table(run("decide", "policy.json", "data.csv", "--on-missing", "decline", "--details"))
    assert [(row["action"], row["risk_decline"]) for row in rows] == [("approve", "0.99"), ("decline", "")]


def test_names_that_look_like_formulas_stay_text(run):
    Path("loss.csv").write_text("action,good,=bad\n=1+1,0,5\n@call,1,0\n")
    Path("data.csv").write_text("p_good,p_=bad\n0.99,0.01\n0.1,0.9\n")
    run("fit", "data.csv", "--proba", "p_{class}", "--loss", "loss.csv", "-o", "policy.json")
    text = run("decide", "policy.json", "data.csv", "--details")
    assert [row["action"] for row in table(text)] == ["'=1+1", "'@call"]
    assert not any(cell.startswith(("=", "@")) for row in csv.reader(io.StringIO(text)) for cell in row)


def test_memory_does_not_grow_with_the_rows(run, monkeypatch):
    """This sees Python's and NumPy's memory. benchmarks/streams.py measures the whole process."""
    monkeypatch.setattr(text_file, "HEAD_BYTES", 2**14)
    monkeypatch.setattr(text_file, "BLOCK_BYTES", 2**16)
    peaks = []
    for rows in (10, 30_000, 300_000):
        Path("data.csv").write_text("id,p\n" + "007,0.5\n" * rows)
        tracemalloc.start()
        try:
            run("decide", "policy.json", "data.csv", "-o", "out.csv")
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_gzipped_standard_input_is_decided_without_heavy_libraries():
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr)); "
    status, out, error = finish(start("-", before=report), gzip.compress("id;p\r\n甲;0,9\r\n".encode()))
    assert (status, out.decode()) == (0, 'id,p,action\n甲,"0,9",decline\n')
    assert "polars" in error.split()
    assert {"scipy", "sklearn", "pandas", "matplotlib", "lightgbm", "highspy"}.isdisjoint(error.split())


@pytest.mark.parametrize(("name", "row"), [("out.csv", b"z,high\n"), ("out.parquet", b"z\n")])
def test_a_bad_row_near_the_end_leaves_no_partial_output(name, row):
    Path(name).write_text("earlier")
    status, _, error = finish(start("-", "-o", name), LONG + row)
    assert (status, error.count("\n")) == (2, 1)
    assert "line 110002 of standard input" in error
    assert_only_the_earlier_output(name)


@posix
@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_a_wait_for_input_and_leaves_no_partial_output(name, number):
    Path(name).write_text("earlier")
    # A job in the background inherits an ignored Ctrl-C.
    heed = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    process = start("-", "-o", name, before=heed)
    try:
        process.stdin.write(LONG)
        process.stdin.flush()
        process.send_signal(number)
        process.wait(timeout=20)
    finally:
        status, _, error = finish(process)
    assert (status, error.strip()) == (128 + number, "")
    assert_only_the_earlier_output(name)


@posix
@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_full_disk_leaves_no_partial_output(name):
    Path(name).write_text("earlier")
    pl.DataFrame({"p": np.random.default_rng(0).random(100_000)}).write_parquet("data.parquet")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)); "
    status, _, error = finish(start("data.parquet", "-o", name, before=limit))
    assert (status, error.count("\n")) == (2, 1)
    assert f"Cannot write {name}" in error
    assert_only_the_earlier_output(name, "data.parquet")


def test_a_full_standard_output_is_an_error():
    need(Path("/dev/full").exists(), "/dev/full")
    with open("/dev/full", "wb") as full:
        status, _, error = finish(start("-", stdout=full, env=os.environ | {"PYTHONUNBUFFERED": ""}), b"p\n0.5\n")
    assert (status, error.count("\n")) == (2, 1)
    assert "No space left" in error


@posix
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_closed_pipe_ends_quietly(unbuffered):
    Path("data.csv").write_bytes(LONG)
    process = start("data.csv", env=os.environ | {"PYTHONUNBUFFERED": unbuffered})
    assert process.stdout.readline() == b"id,p,action\n"
    process.stdout.close()
    status, _, error = finish(process)
    assert (status, error) == (0, "")


@posix
@pytest.mark.parametrize("rows", [1, 2_000])
def test_a_workbook_on_a_full_disk_gives_a_clear_error(rows):
    import resource

    Path("data.csv").write_bytes(b"id,p\n" + b"7,0.5\n" * rows)
    process = start(
        "data.csv", "-o", "out.xlsx", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2_000, 2_000))
    )
    status, _, error = finish(process)
    assert (status, error.count("\n")) == (2, 1)
    assert "Make room there" in error
    assert not list(Path().glob("*out.xlsx*"))
