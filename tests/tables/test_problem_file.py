import pytest

import minrisk as mr
from minrisk.tables.problem_file import read_problem
from tests.support import ROOT

SECOND = '\n[classes.b]\ndistribution = "norm"\nloc = 2\n'


def solved(path, criterion=None, **options):
    problem = read_problem(path)
    if criterion is None:
        criterion = mr.MinError() if problem.loss is None else mr.MinRisk(problem.loss)
    else:
        criterion = criterion(loss=problem.loss, **options)
    return mr.solve(criterion, problem.distributions, prior=problem.prior).summary


@pytest.mark.parametrize(
    ("name", "criterion", "options", "key", "expected"),
    [
        ("screening", None, {}, "likelihood_ratio_threshold", 2 / 3),
        ("detector", mr.NeymanPearson, {"max_error": {"noise": 0.001}}, "boundaries", [3.090232]),
        ("counts", None, {}, "regions", ("good when x ≤ 3", "bad when x ≥ 4")),
        ("laplace", mr.Minimax, {}, "worst_case_risk", 0.5),
        ("parabola", None, {}, "error", 0.00207316),
        ("commute", mr.Minimax, {"randomize": True}, "worst_case_risk", 3.8),
        ("machine", None, {}, "prior", {"sound": 0.8, "worn": 0.2}),
    ],
)
def test_the_examples_give_their_answers(name, criterion, options, key, expected):
    assert solved(ROOT / "examples" / f"{name}.toml", criterion, **options)[key] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    "first",
    [
        'distribution = "norm"',
        'distribution = "multivariate_normal"\nmean = [0]\ncov = [[1]]',
        'distribution = "independent"\ncomponents = [{ distribution = "norm" }]',
        'distribution = "mixture"\nweights = [0.5, 0.5]\ncomponents = [{distribution="norm"}, {distribution="norm"}]',
        'distribution = "mixture"\n[[classes.a.components]]\nweight = 1\ndistribution = "norm"',
    ],
)
def test_one_distribution_written_in_several_ways_and_saved_on_windows(first, tmp_path):
    path = tmp_path / "problem.toml"
    path.write_text(f"[classes.a]\n{first}{SECOND}", encoding="utf-8-sig", newline="\r\n")
    assert solved(path).boundaries == [1]


@pytest.mark.parametrize(
    ("first", "rest", "message"),
    [
        ('distribution = "Normal"', "", r"\[classes\.a\] of .*'Normal' is unknown. Did you mean 'norm'"),
        ('distribution = "describe"', "", "'describe' is unknown"),
        ('distribution = "norm"\nmean = 1', "", "no parameter 'mean'.* Its mean is loc"),
        ('distribution = "gamma"', "", "gamma needs 'a'"),
        ('distribution = "norm"\nloc = "1"', "", "loc holds '1'"),
        ('distribution = "norm"\nloc = .5', "", "not valid TOML.*line 3"),
        ("loc = 1", "", "is not named"),
        ('distribution = "norm"\nprior = 0.5', "prior = 0.6", r"priors of .* sum to 1\.1"),
        ('distribution = "norm"\nprior = 90', "", "class 'a' has 90"),
        ('distribution = "multivariate_normal"\nmean = [0, 0]\ncov = [[1, 2], [2, 1]]', "", "cov must be positive def"),
        ('distribution = "multivariate_normal"\nmean = [0, 0]\ncov = [[1, 0.2], [0, 1]]', "", "cov must be symmetric"),
        ('distribution = "multivariate_normal"\nmean = [0, 0]\ncov = [[1, 0], [1]]', "", "rows of cov differ"),
        ('distribution = "multivariate_normal"\nmean = [0, 0]\ncov = [1, 1, 1]', "", "cov must be 2 × 2"),
        ('distribution = "multivariate_normal"\nmean = [0, 0]', "", "problem.toml must share one observation"),
        ('distribution = "table"\npmf = { 0.5 = 1 }', "", "quotes around a value"),
        ('distribution = "mixture"\ncomponents = [{ distribution = "norm" }]', "", "needs weights"),
        ('distribution = "mixture"\ncomponents = [{ weight = 1, loc = 1 }]', "", "component 1 of .* not named"),
        ('distribution = "norm"', "[losses.x]", "Unknown section 'losses'.*Did you mean 'loss'"),
        ('distribution = "norm"', "[loss]\nx = 1\ny = {a = 1}", "a section per action"),
        ('distribution = "norm"', "[loss]\nx = {a = 0, b = 1}\ny = {a = 1}", r"In \[loss\] of .* is missing"),
    ],
)
def test_a_mistake_is_named_with_its_key(first, rest, message, tmp_path):
    path = tmp_path / "problem.toml"
    path.write_text(f"[classes.a]\n{first}{SECOND}{rest}")
    with pytest.raises(mr.InputError, match=message):
        read_problem(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "Cannot read"), (b"", "two classes or more"), (SECOND.encode("utf-16"), "not UTF-8")],
)
def test_a_file_that_holds_no_problem_is_refused(content, message, tmp_path):
    if content is not None:
        (tmp_path / "problem.toml").write_bytes(content)
    with pytest.raises(mr.InputError, match=message):
        read_problem(tmp_path / "problem.toml")
