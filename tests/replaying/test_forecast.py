"""The blind forecast, which sees no counts of cached tokens."""

from support import rows, write_lines
from support.logs import MAIN, session

import cachecast


def test_blind_sees_no_read_counts(tmp_path):
    def predicted(calls):
        report = cachecast.replay(
            write_lines(tmp_path / "s.jsonl", session("m", calls)), blind=True
        )
        assert "prediction" in report.to_text()
        return rows(report)["baseline"]["cost"]

    assert predicted(MAIN) == predicted([(time, 0, read + written) for time, read, written in MAIN])


def test_calibration_learns_a_client_that_always_edits(tmp_path):
    for name in "ab":
        write_lines(
            tmp_path / f"{name}.jsonl",
            session(name, [(60 * n, 0, 90_000 + 1000 * n) for n in range(300)]),
        )

    def error(**options):
        row = rows(cachecast.replay(tmp_path / "a.jsonl", blind=True, **options))["baseline"]
        return abs(row["cost"] / row["billed_cost"] - 1)

    assert error() > 0.8 and error(calibrate=tmp_path / "b.jsonl") < 0.1
