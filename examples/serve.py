"""A policy over HTTP. Run it with: MINRISK_POLICY=policy.json uvicorn serve:app --app-dir examples"""

import os
from typing import Any

from fastapi import FastAPI, HTTPException

import minrisk as mr

policy = mr.load(os.environ["MINRISK_POLICY"])
app = FastAPI(title="minrisk policy")


@app.post("/decide")
def decide(records: dict[str, Any] | list[dict[str, Any]], id: str | None = None) -> dict[str, list[Any]]:
    """One record, or a list of them. A random rule draws by the field that `?id=` names."""
    try:
        # As a list, a record can never be taken for a table of columns.
        rows = [records] if isinstance(records, dict) else records
        return {"actions": policy.decide(rows, id=id).tolist() if rows else []}
    except mr.InputError as error:
        raise HTTPException(422, str(error)) from error
