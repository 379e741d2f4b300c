import csv
import io
import random

import numpy as np

from minrisk.tables.csv_records import Records

PIECES = [
    ["a", " ", "é", "\ufeff", "#", "\0"],
    ["a", "a", '"', '""', '"a"', '"a,"', '"\n"', '"\r\n"', "\r", ",", "\x0b", "\x85"],
    ["a", "\n", ","],
]


def test_records_are_split_and_refused_as_the_csv_module_does():
    draw, refused = random.Random(0), 0
    for _ in range(1_500):
        pieces = draw.choice(PIECES)
        rows = [["".join(draw.choices(pieces, k=draw.randint(0, 2))) for _ in range(2)] for _ in range(2)]
        text = "".join(",".join(row) + draw.choice(["\n", "\n", "\r\n"]) for row in rows)
        records = Records(text, ",")
        try:
            expected = list(csv.reader(io.StringIO(text, newline=""), strict=True))
        except csv.Error:
            assert records.rest, text
            refused += 1
            continue
        assert (records.widths.tolist(), records.rest) == ([len(row) or 1 for row in expected], ""), text
        found = records.frame(np.equal(records.widths, 2), 2, [0, 1]).fill_null("").rows()
        assert found == [tuple(row) for row in expected if len(row) == 2], text
    assert 100 < refused < 500
