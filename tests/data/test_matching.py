import unicodedata

import pytest

from minrisk.data.matching import matcher


@pytest.mark.parametrize(
    ("known", "given", "meant"),
    [
        (("false", "true"), "t", "true"),
        (("false", "true"), 0, "false"),
        (("0", "1"), True, "1"),
        (("N", "Y"), "yes", "Y"),
        (("no", "yes"), "Yes", "yes"),
        (("no", "unknown", "yes"), True, "yes"),
        (("no", "unknown", "yes"), 1, None),
        (("f", "m"), False, None),
        (("0", "1", "2"), "yes", None),
        (("Yes", "yes"), "Yes", "Yes"),
        (("Yes", "yes"), "YES", None),
        (("01", "02"), 2, "02"),
        (("01", "02"), 2.0, "02"),
        (("1", "2"), "02", "2"),
        (("001", "01"), 1, None),
        (("01", "1"), 1, "1"),
        (("1.50", "2.25"), 1.5, "1.50"),
        (("0.1", "0.2"), 0.10000000149011612, "0.1"),
        (("100000", "7"), "1E5", None),
        ((str(2**62), "7"), 2**62 + 1, None),
        (("café", "thé"), unicodedata.normalize("NFD", "CAFÉ"), "café"),
    ],
)
def test_a_value_finds_the_one_category_that_it_can_mean(known, given, meant):
    assert matcher(known).position(given) == (-1 if meant is None else known.index(meant))


@pytest.mark.parametrize(
    ("stored", "given"),
    [
        ("1704164645000000000", "2024-01-02 03:04:05"),
        ("1704153600000000000", "2024-01-02"),
        ("2024-01-02 00:00:00", "2024-01-02"),
        ("2024-01-02 03:04:05.000000", "2024-01-02 03:04:05"),
        ("2024-01-02 03:04:05.250000", "2024-01-02 03:04:05.25"),
        ("2024-01-02 12:04:05.000+09:00", "2024-01-02 03:04:05"),
        ("2024-01-02T03:04:05Z", "2024-01-02 03:04:05"),
        ("03:04:05.500000", "03:04:05.5"),
        ("3600000000000", "0 days 01:00:00"),
        ("1 day, 1:00:00", "1 days 01:00:00"),
        ("P1DT1H1.5S", "1 days 01:00:01.5"),
        ("PT0S", "0 days 00:00:00"),
    ],
)
def test_times_find_what_format_1_stored_for_them(stored, given):
    assert matcher(("other", stored)).position(given) == 1
