from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info

from minrisk.basics.parallel import map_blocks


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
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: map_blocks(range, 5000, 100), range(40)))
    assert threadpool_info() == before
