"""`fit --explore`, and the column that `decide` then adds."""

import numpy as np
import polars as pl

import minrisk as mr


def test_decide_records_the_chance_of_each_action(run, tmp_path):
    rows, policy, out = (tmp_path / name for name in ("rows.csv", "policy.json", "out.csv"))
    p = np.random.default_rng(0).random(400)
    pl.DataFrame({"p": p, "y": np.where(p[::-1] < p, "bad", "ok")}).write_csv(rows)
    run("fit --target y --proba bad=p --explore 0.25 -o", policy, rows)
    table = pl.DataFrame({"p": [*p, None], "key": range(401)})
    table.write_csv(rows)
    run("decide --on-missing ok -o", out, policy, rows)
    decided, loaded = pl.read_csv(out), mr.load(policy)
    assert decided["action"].to_list() == loaded.decide(table, on_missing="ok").tolist()
    own = np.array(loaded.actions)[loaded.chances({"p": p}).argmax(axis=1)]
    assert decided["propensity"].to_list() == [*np.where(decided["action"][:-1].to_numpy() == own, 0.75, 0.25), 1]
