import random

from minrisk.tables.csv_records import Splitter

PIECES = [
    ["a", " ", "é", "\ufeff", "#", "\0"],
    ["a", "a", '"', '""', '"a"', '"a,"', '"\n"', '"\r\n"', "\r", " ", ",", "\x0b", "\x85"],
    ["a", "\n", ","],
]


def test_what_the_fast_path_accepts_it_splits_as_the_csv_module_does():
    draw, accepted = random.Random(0), 0
    for _ in range(3_000):
        width, pieces = draw.randint(1, 3), draw.choice(PIECES)
        rows = [["".join(draw.choices(pieces, k=draw.randint(0, 2))) for _ in range(width)] for _ in range(2)]
        text = "".join(",".join(row) + draw.choice(["\n", "\n", "\r\n"]) for row in rows)
        splitter = Splitter("data", ",", "xyz"[:width], sorted(draw.sample(range(width), draw.randint(1, width))))
        if (fast := splitter.split_regular(text, 2, final=True)) is not None:
            plain = splitter.split_any(text, 2, final=True)
            assert (fast.frame.rows(), fast.lines.tolist()) == (plain.frame.rows(), plain.lines.tolist()), text
            accepted += 1
    assert accepted > 300
