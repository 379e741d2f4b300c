import _thread
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import minrisk as mr
from minrisk.basics.errors import InputError, held_warnings, warn
from minrisk.basics.parallel import map_blocks
from tests.support import ROOT


@pytest.mark.parametrize("rows", [1, 600, 1000, 10_001])
def test_blocks_cover_the_rows_in_order(rows):
    assert [row for block in map_blocks(range, rows, 100) for row in block] == list(range(rows))


def test_the_first_block_to_fail_raises():
    def work(start, stop):
        if start >= 3000:
            raise ValueError(start)

    with pytest.raises(ValueError, match=r"^3000$"):
        map_blocks(work, 10_000, 100)


def test_callers_in_several_threads_leave_blas_as_it_was():
    with threadpool_limits(2), ThreadPoolExecutor(4) as pool:
        before = threadpool_info()
        list(pool.map(lambda _: map_blocks(range, 5000, 100), range(40)))
        assert threadpool_info() == before


@pytest.mark.parametrize("count", [1, 3])
def test_one_setting_gives_the_number_of_threads(monkeypatch, count):
    monkeypatch.setenv("MINRISK_THREADS", str(count))
    together = threading.Barrier(count, timeout=60)

    def work(start, stop):
        together.wait()
        return threading.get_ident()

    assert len(set(map_blocks(work, 12, 1))) == count


@pytest.mark.parametrize("setting", ["0", "-1", "two", "1.5"])
def test_a_bad_number_of_threads_is_refused(monkeypatch, setting):
    monkeypatch.setenv("MINRISK_THREADS", setting)
    with pytest.raises(InputError, match="MINRISK_THREADS"):
        map_blocks(range, 12, 1)
    with pytest.raises(InputError, match="MINRISK_THREADS"):
        mr.load(next((ROOT / "tests/policy/format_2/policies").iterdir()))


def test_ctrl_c_waits_for_no_block_and_no_further_block_starts(monkeypatch, request):
    # A job in the background starts with the signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    monkeypatch.setenv("MINRISK_THREADS", "2")
    both, release, workers, finished = threading.Barrier(2, timeout=60), threading.Event(), [], []

    def work(start, stop):
        workers.append(threading.current_thread())
        if both.wait() == 0:
            _thread.interrupt_main()
        release.wait(60)
        finished.append(start)

    with pytest.raises(KeyboardInterrupt):
        map_blocks(work, 40, 1)
    assert finished == []
    release.set()
    for worker in workers:
        worker.join()
    assert sorted(finished) == [0, 1]


def test_a_threads_warnings_are_held_like_the_callers(monkeypatch):
    monkeypatch.setenv("MINRISK_THREADS", "2")
    with held_warnings() as held:
        map_blocks(lambda start, stop: warn(str(start)), 4, 1)
    assert sorted(held) == ["0", "1", "2", "3"]
