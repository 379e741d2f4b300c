"""The commands as a user types them."""

import csv
import json
import shlex
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

import minrisk as mr
from tests.support import shared

LOANS = "action,good,bad\napprove,0,5\ndecline,1,0\n"
SCORES = "fit cases.csv --target class --proba bad=p"


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    p = random.beta(1, 2, 600).round(4)
    labels = np.where(random.random(600) < p, "bad", "good")
    Path("cases.csv").write_text("p,class\n" + "".join(f"{a},{b}\n" for a, b in zip(p, labels, strict=True)))
    Path("loss.csv").write_text(LOANS)


def process(command):
    return subprocess.run([sys.executable, "-m", "minrisk", *shlex.split(command)], capture_output=True, text=True)


def test_german_credit_from_fit_to_evaluate(run):
    data = shared("data/german_credit.csv")
    printed = run("fit --target class --loss loss.csv --model naive-bayes -o policy.json", data)
    assert "decline when P(bad) > 0.167" in printed
    summary = json.loads(run("show policy.json --json"))
    assert (summary["measured_on"], summary["baseline_risk"]) == ("cross-validation", pytest.approx(0.7))
    assert summary["risk"] < 0.6
    rows = list(csv.DictReader(run("decide policy.json --details", data).splitlines()))
    assert all((row["action"] == "decline") == (float(row["posterior_bad"]) > 1 / 6) for row in rows)
    losses = [{("approve", "bad"): 5, ("decline", "good"): 1}.get((row["action"], row["class"]), 0) for row in rows]
    assert json.loads(run("evaluate policy.json --target class --json", data))["risk"] == pytest.approx(np.mean(losses))


def test_german_credit_with_amounts_and_a_review_cap(run):
    data = shared("data/german_credit.csv")
    Path("loss.csv").write_text(
        "action,good,bad\napprove,0,0.6 * credit_amount\nreview,50,50\ndecline,0.12*credit_amount,0"
    )
    fit = "fit --target class --loss loss.csv --capacity review=10% --model logistic -o policy.json --json"
    summary = json.loads(run(fit, data))
    assert summary["action_share"]["review"] == pytest.approx(0.1, abs=0.015)
    assert summary["price"]["review"] > 0
    assert run("decide policy.json --hard-capacity", data).count(",review\n") == 100


@pytest.mark.parametrize(
    ("flags", "criterion"),
    [
        ("", mr.MinError()),
        ("--reject 0.3", mr.MinError(reject=0.3)),
        ("--loss loss.csv --reject 0.6", lambda loss: mr.MinRisk(loss.with_reject(0.6))),
        ("--criterion minimax --reject 0.4", mr.Minimax(mr.Loss.zero_one(["bad", "good"], 0.4))),
        ("--criterion minimax --prior-range bad=0.1:20%", mr.Minimax(prior_range={"bad": (0.1, 0.2)})),
        ("--max-error BAD=0.1 --confidence 0.9", mr.NeymanPearson({"bad": 0.1}, confidence=0.9)),
        (
            "--loss loss.csv --max-error good:decline=0.2 --confidence none --randomize",
            lambda loss: mr.NeymanPearson({"good": {"decline": 0.2}}, loss=loss, confidence=None, randomize=True),
        ),
    ],
)
def test_flags_mean_what_the_python_arguments_mean(run, flags, criterion):
    criterion = criterion(mr.read_loss("loss.csv")) if callable(criterion) else criterion
    rows = np.genfromtxt("cases.csv", delimiter=",", names=True, dtype=None)
    with warnings.catch_warnings(action="ignore", category=mr.MinriskWarning):
        expected = mr.fit(criterion, rows, "class", model=mr.Scores(proba={"bad": "p"})).summary.to_dict()
    assert json.loads(run(f"{SCORES} {flags} --json")) == expected


def test_a_class_may_hold_an_equals_sign_or_a_colon(run):
    Path("cases.csv").write_text(Path("cases.csv").read_text().replace("bad", "<=50K").replace("good", "a:b"))
    flags = "--target class --proba '<=50K=p' --prior '<=50K=0.2' --max-error a:b=0.1 --json"
    summary = json.loads(run(f"fit cases.csv {flags}"))
    assert (summary["prior"]["<=50K"], list(summary["multiplier"])) == (0.2, ["a:b"])


def test_the_datas_classes_say_which_way_round_an_unmarked_loss_is(run):
    Path("loss.csv").write_text(",approve,decline\ngood,0,1\nbad,5,0\n")
    assert "decline when P(bad) > 0.167" in run(f"{SCORES} --loss loss.csv")


def test_probabilities_need_no_target(run):
    assert json.loads(run("fit cases.csv --proba bad=p --loss loss.csv --json"))["measured_on"] == "model"


def test_decide_takes_a_new_prior_and_explains_a_row(run):
    run(f"{SCORES} --loss loss.csv -o policy.json")
    declined = [run(f"decide policy.json cases.csv {flag}").count("decline") for flag in ("--prior bad=0.05", "")]
    assert declined[0] < declined[1]
    action = run("decide policy.json cases.csv").splitlines()[3].split(",")[-1]
    assert action in run("decide policy.json cases.csv --explain 3").splitlines()[-1]
    with pytest.raises(mr.InputError, match="from 1 to 600"):
        run("decide policy.json cases.csv --explain 601")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit cases.csv", "--target"),
        ("fit cases.csv --target klass", "Did you mean 'class'"),
        ("fit nothing.csv --target class", "Cannot read nothing.csv"),
        (f"{SCORES} --loss nothing.csv", "Cannot read nothing.csv"),
        (f"{SCORES} --criterion minmax", "Did you mean 'minimax'"),
        (f"{SCORES} --criterion min-risk", "--loss"),
        (f"{SCORES} --criterion min-error --loss loss.csv", "--loss does not go"),
        (f"{SCORES} --criterion neyman-pearson", "--max-error"),
        (f"{SCORES} --confidence 0.9", "--confidence does not go"),
        (f"{SCORES} --prior-range bad=0.1:0.2", "--criterion minimax"),
        (f"{SCORES} --prior bad", "CLASS=P"),
        (f"{SCORES} --prior bad=few", "not a number"),
        (f"{SCORES} --prior bad=0.1 --prior bad=0.2", "twice"),
        (f"{SCORES} --max-error bad=5", "below 1"),
        (f"{SCORES} --model gaussian", "Give one of them"),
        (f"{SCORES} --shrinkage 0.1", "Gaussian"),
        ("fit cases.csv --target class --trained-prior bad=0.5", "--proba"),
        (f"{SCORES} -o cases.csv", "would overwrite"),
        (f"{SCORES} -o nowhere/policy.json", "no folder"),
        ("show cases.csv", "not a policy file"),
    ],
)
def test_bad_flags_are_named(run, command, message):
    with pytest.raises(mr.InputError, match=message):
        run(command)


@pytest.mark.parametrize(("flags", "status"), [("--prior ugly=0.1", 2), ("--max-error bad=0.001", 3)])
def test_a_failure_is_one_message_and_leaves_earlier_output_alone(flags, status):
    Path("policy.json").write_text("earlier")
    result = process(f"{SCORES} {flags} -o policy.json")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (status, "", 1)
    assert result.stderr.startswith("error: ")
    assert Path("policy.json").read_text() == "earlier"


def test_warnings_go_to_standard_error_and_leave_the_json_whole():
    result = process(f"{SCORES} --reject 0.9 --json")
    assert result.stderr == f"warning: {json.loads(result.stdout)['warnings'][0]}\n"


@pytest.mark.parametrize(("command", "unwanted"), [("--help", "numpy"), ("decide policy.json cases.csv", "scipy")])
def test_quick_commands_leave_heavy_libraries_unloaded(run, command, unwanted):
    run(f"{SCORES} --calibrate isotonic -o policy.json")
    arguments = [sys.executable, "-X", "importtime", "-m", "minrisk", *command.split()]
    imports = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr.split()
    assert "typer" in imports
    assert unwanted not in imports


def test_the_demo_prints_commands_that_give_its_results_again(run):
    printed = run("demo 'a folder'")
    results = {path: path.read_bytes() for path in Path("a folder").iterdir() if path.suffix != ".html"}
    commands = [line.removeprefix("$ minrisk ") for line in printed.splitlines() if line.startswith("$ ")]
    assert [command.split()[0] for command in commands] == ["fit", "decide", "evaluate"]
    Path("a folder/decisions.csv").unlink()
    for command in commands:
        assert run(command) in printed
    assert {path: path.read_bytes() for path in results} == results
    assert Path("a folder/report.html").stat().st_size


@pytest.mark.parametrize("example", ["lending", "diagnosis", "cascade"])
def test_an_example_writes_the_same_files_again_and_suggests_a_command_that_reads_them(run, example):
    run(f"demo first --example {example}")
    files = {path.name: path.read_bytes() for path in Path("first").iterdir()}
    words = run(f"demo second --example {example}").split("$ ")[1].split()
    assert {path.name: path.read_bytes() for path in Path("second").iterdir()} == files
    assert {word for word in words if word.endswith((".csv", ".toml"))} == set(files) - {"applications.csv"}


def test_an_example_overwrites_no_file_of_the_users_and_must_exist(run):
    Path("paid.csv").write_text("mine")
    with pytest.raises(mr.InputError, match=r"would overwrite paid\.csv"):
        run("demo . --example lending")
    assert Path("paid.csv").read_text() == "mine"
    with pytest.raises(mr.InputError, match=r"Unknown --example 'lendng'.*lending"):
        run("demo . --example lendng")


def test_the_demo_overwrites_no_file_of_the_users(run):
    with pytest.raises(mr.InputError, match=r"would overwrite loss\.csv"):
        run("demo .")
    assert Path("loss.csv").read_text() == LOANS


def test_a_prior_means_the_same_to_decide_evaluate_and_export(run):
    run(f"{SCORES} --loss loss.csv -o policy.json")
    decided = run("decide policy.json cases.csv --prior bad=0.05")
    evaluate = "evaluate policy.json cases.csv --target class --json"
    moved, reweighted, plain = (
        json.loads(run(f"{evaluate} {flag}")) for flag in ("--prior bad=0.05", "--reweight bad=0.05", "")
    )
    assert moved["class_error"]["bad"] == pytest.approx(decided.count("bad,approve") / decided.count("bad,"))
    assert reweighted["class_error"] == plain["class_error"]
    assert moved["prior"] == reweighted["prior"] != plain["prior"]
    run("export policy.json --sql duckdb --prior bad=0.05 -o query.sql")
    assert Path("query.sql").read_text() == mr.to_sql(mr.load("policy.json").with_prior({"bad": 0.05}), "duckdb") + "\n"


@pytest.mark.parametrize(("names", "classes"), [(("1", "-1.0"), (-1, 1)), (("007", "8"), ("007", "8"))])
def test_classes_that_are_whole_numbers_are_numbers_in_the_policy(run, names, classes):
    Path("cases.csv").write_text(Path("cases.csv").read_text().replace("bad", names[0]).replace("good", names[1]))
    run(f"fit cases.csv --target class --proba {names[0]}=p -o policy.json")
    assert mr.load("policy.json").classes == classes
