"""The FastAPI example, served by uvicorn on loopback."""

import json
import runpy
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from importlib.util import find_spec

import pytest

import minrisk as mr
from tests.support import ROOT, need


@pytest.fixture(scope="module")
def post(tmp_path_factory):
    with served(tmp_path_factory.mktemp("serve")) as post:
        yield post


@contextmanager
def served(folder, limits=()):
    need(find_spec("fastapi") and find_spec("uvicorn"), "fastapi and uvicorn")
    import uvicorn

    path = folder / "policy.json"
    loss = mr.Loss({"pass": {"ok": 0, "bad": "amount"}, "block": {"ok": 1, "bad": 0}})
    rows = {"p": [0.02, 0.3], "amount": [9, 9], "created": ["2024-03-01"] * 2}
    mr.fit(mr.MinRisk(loss, limits=limits), rows, model=mr.Scores(proba={"bad": "p"})).save(path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MINRISK_POLICY", str(path))
        app = runpy.run_path(str(ROOT / "examples/serve.py"))["app"]
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address, thread = listener.getsockname(), threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()

        def post(body):
            with closing(HTTPConnection(*address, timeout=60)) as connection:
                text = body if isinstance(body, str) else json.dumps(body)
                connection.request("POST", "/decide", text, {"Content-Type": "application/json"})
                response = connection.getresponse()
                return response.status, json.loads(response.read())

        yield post
        server.should_exit = True
        thread.join()


def test_one_record_and_a_list_of_them_are_decided(post):
    records = [{"p": 0.05, "amount": 9}, {"p": 0.05, "amount": 90, "note": ["not", "read"]}]
    assert post(records[1]) == (200, {"actions": ["block"]})
    assert post(records) == (200, {"actions": ["pass", "block"]})
    assert post([]) == (200, {"actions": []})


def test_a_quota_holds_across_requests_that_come_at_once(tmp_path):
    records = [{"p": 0.9, "amount": 9, "created": f"2024-03-{15 + at % 2} 10:{at:02}"} for at in range(50)]
    with served(tmp_path, ["count(block) <= 5 per day(created)"]) as post, ThreadPoolExecutor(8) as clients:
        assert post(records[0] | {"created": "soon"})[0] == post({"p": 0.9, "amount": 9})[0] == 422
        actions = [answer["actions"][0] for _, answer in clients.map(post, records)]
    assert actions[::2].count("block") == actions[1::2].count("block") == 5


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"p": 0.1}, "'amount'"),
        ({}, "'p'"),
        ({"p": "high", "amount": 1}, "'p'"),
        ({"p": 1.5, "amount": 1}, "'p'"),
        ({"p": None, "amount": 1}, "'p'"),
        ({"p": [0.1, 0.2], "amount": 1}, "'p'"),
        ({"p": 0.1, "amount": {"euros": 1}}, "'amount'"),
        ([{"p": 0.1, "amount": 1}, {"p": 0.1}], "record 2"),
        ([1, 2], "dictionary"),
        ('{"p": ', "JSON"),
    ],
)
def test_a_bad_request_is_answered_with_422_and_its_cause(post, body, named):
    status, answer = post(body)
    assert status == 422
    assert named in str(answer["detail"])
