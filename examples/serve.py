"""A policy over HTTP. Run it with: MINRISK_POLICY=policy.json uvicorn serve:app --app-dir examples"""

import os
from itertools import compress
from threading import Lock
from typing import Any

from fastapi import FastAPI, HTTPException

import minrisk as mr

policy = mr.load(os.environ["MINRISK_POLICY"])
app = FastAPI(title="minrisk policy")

quotas = policy.decider.quotas
quota_columns = [name for quota in quotas for name in quota.columns]
counted = {step for quota in quotas for step in compress(policy.actions + policy.tests, quota.actions)}
# The rows that have taken a place. Several workers, or a server that restarts, need them in a shared database.
placed: list[dict[str, Any]] = []
one_at_a_time = Lock()


@app.post("/decide")
def decide(records: dict[str, Any] | list[dict[str, Any]], id: str | None = None) -> dict[str, list[Any]]:
    """One record, or a list of them. A random rule draws by the field that `?id=` names."""
    # As a list, a record can never be taken for a table of columns.
    rows = [records] if isinstance(records, dict) else records
    if not rows:
        return {"actions": []}
    try:
        return {"actions": within_quotas(rows, id) if quotas else policy.decide(rows, id=id).tolist()}
    except (mr.InputError, mr.InfeasibleError) as error:
        raise HTTPException(422, str(error)) from error


def within_quotas(rows: list[dict[str, Any]], id: str | None) -> list[Any]:
    if absent := [name for name in quota_columns if any(name not in row for row in rows)]:
        raise mr.InputError(f"Every record needs the field {absent[0]!r}, which a quota reads.")
    # Two requests at once would both see the last place as free.
    with one_at_a_time:
        actions = policy.decide(rows, id=id, after=placed).tolist()
        for row, action in zip(rows, actions, strict=True):
            if action in counted:
                placed.append({name: row[name] for name in quota_columns} | {"action": action})
    return actions
