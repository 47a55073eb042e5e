"""Exports of totals: the bill, the hit rate beside the break-even, and no policy."""

import json

import pytest
from support.formats import CLAUDE, EPOCH, KEY, table

import cachecast

MILLION = 1_000_000


def console(day=1, key="app", read=0, written=0, long=0, uncached=0, **keys):
    counts = {
        "no_cache": uncached,
        "cache_read": read,
        "cache_write_5m": written,
        "cache_write_1h": long,
    }
    row = {"usage_date_utc": f"2026-12-{day:02}", "model_version": CLAUDE, "api_key": key}
    row |= {f"usage_input_tokens_{name}": count * MILLION for name, count in counts.items()}
    return row | {"usage_output_tokens": 0} | keys


def replay(tmp_path, rows, changes=None, **options):
    (tmp_path / "t.csv").write_text(table(rows))
    return cachecast.replay(tmp_path / "t.csv", changes, **options)


def test_the_closed_form_at_the_measured_hit_rate(tmp_path):
    report = replay(tmp_path, [console(read=1, written=9, uncached=1)], {"assumed_hit_rate": "90%"})
    row = report.findings.baseline
    assert (row["cost"], row["cost_without_cache"]) == pytest.approx((0.3 + 33.75 + 3, 33))
    assert (row["hit_rate"], row["break_even_hit_rate"]) == pytest.approx((0.1, 0.25 / 1.15))
    assert row["closed_form_cost"] == pytest.approx(row["billed_cost"])
    assert row["assumed_cost"] == pytest.approx(2.7 + 3.75 + 3)
    assert row["requests"] is None and len(report.results) == 1
    assert "Caching lost $4.05" in report.story.answer


@pytest.mark.parametrize("by", ["model", "key", "day", "source"])
def test_groups_add_up(tmp_path, by):
    rows = [
        console(1, "chat", read=9000, written=1),
        console(2, "nightly", long=2, web_search_count=100),
        console(2, KEY, uncached=1, model_version="house-7"),
        console(3, "chat", web_search_count=7),
    ]
    report = replay(tmp_path, rows, by=by)
    whole = json.loads(report.to_json())["totals"][0]
    assert whole["cost"] == pytest.approx(2700 + 3.75 + 12 + 1.07) == report.results["cost"].sum()
    assert whole["uncached_tokens"] == MILLION == report.results["uncached_tokens"].sum()
    assert "partial" in report.story.answer
    assert KEY not in report.to_json() + report.to_text() + report.to_html()


@pytest.mark.parametrize(
    ("keys", "price"),
    [
        ({"context_window": "≤ 200k"}, 3),
        ({"context_window": "200k - 1M"}, 6),
        ({"usage_type": "batch"}, 1.5),
        ({}, 3),
    ],
)
def test_the_export_gives_the_tier(tmp_path, keys, price):
    row = console(uncached=10, model_version="claude-sonnet-4-5-20250929", **keys)
    assert replay(tmp_path, [row]).findings.baseline["cost"] == pytest.approx(10 * price)


@pytest.mark.parametrize(
    ("keys", "price"),
    [
        ({"num_model_requests": 1000}, 2.5),
        ({"requests": 1000}, 2.5),
        ({"requests": 10}, 5),  # their mean is a long prompt
        ({"num_model_requests": 1000, "batch": "TRUE"}, 1.25),
        ({}, 2.5),
    ],
)
def test_a_days_sum_is_not_one_long_prompt(tmp_path, keys, price):
    row = {"model": "gpt-5.4", "input_tokens": 5 * MILLION} | keys
    rows = [row | {"start_time": EPOCH + day * 86_400} for day in range(2)]
    assert replay(tmp_path, rows).findings.baseline["billed_cost"] == pytest.approx(10 * price)


def test_the_user_can_say_that_rows_are_requests(tmp_path):
    row = {"date": "2026-12-01", "model": "gpt-5.4", "input_tokens": 300_000}
    assert replay(tmp_path, [row], log_format="usage").findings.baseline["cost"] == pytest.approx(
        1.5
    )


def test_a_day_on_prices_that_depend_on_the_hour_is_spread_over_it(tmp_path):
    row = {"date": "2026-12-01", "model": "deepseek-v4-pro", "prompt_tokens": 24 * MILLION}
    # On a weekday, 7 of the 24 hours cost double.
    assert replay(tmp_path, [row]).findings.baseline["cost"] == pytest.approx(31 * 0.66)


@pytest.mark.parametrize(
    "ask",
    [
        lambda path: cachecast.replay(path, ttl="1h"),
        lambda path: cachecast.replay(path, model="gpt-5"),
        lambda path: cachecast.replay(path, blind=True),
        lambda path: cachecast.replay(path, {"keep_alive.every": "4m"}),
        lambda path: cachecast.replay(path, save_requests=path.with_name("r.csv")),
        cachecast.optimize,
        cachecast.fit,
    ],
)
def test_no_policy_is_offered(tmp_path, ask):
    replay(tmp_path, [console(read=1, written=1)])
    with pytest.raises(cachecast.InputError, match=r"t\.csv: has totals"):
        ask(tmp_path / "t.csv")


def test_without_any_price_no_cost_passes_a_test(tmp_path):
    rows = [console(read=3, written=1, model_version="auto")]
    report = replay(tmp_path, rows, {"expect": {"cost": "< 5"}})
    assert report.failures and report.findings.baseline["hit_rate"] == 0.75
    assert report.to_html() and report.to_csv()


def test_a_day_that_was_exported_again_counts_at_its_fullest(tmp_path):
    (tmp_path / "a.csv").write_text(table([console(1, uncached=1), console(2, uncached=2)]))
    (tmp_path / "b.csv").write_text(table([console(1, uncached=1), console(2, uncached=7)]))
    assert cachecast.replay(tmp_path).findings.baseline["cost"] == pytest.approx(24)
    (tmp_path / "a.csv").write_text(table([console(2, uncached=2)]))
    assert "The bill may be too high" in cachecast.replay(tmp_path).story.answer


def test_a_summary_is_not_added_to_what_it_sums(tmp_path):
    (tmp_path / "days.csv").write_text(table([console(1, uncached=1), console(2, uncached=2)]))
    summary = {"model": CLAUDE, "requests": 9, "input_tokens": 3 * MILLION}
    (tmp_path / "by-model.csv").write_text(table([summary]))
    assert cachecast.replay(tmp_path).findings.baseline["cost"] == pytest.approx(9)


def test_a_total_row_that_has_every_cell(tmp_path):
    rows = [console(key=key, uncached=n) for key, n in [("a", 1), ("b", 2), ("Total", 3)]]
    assert replay(tmp_path, rows).findings.baseline["cost"] == pytest.approx(9)


@pytest.mark.parametrize("day", ["2025050{}", "2025-05-0{}T00:00:00-07:00"])
def test_days_as_people_write_them(tmp_path, day):
    rows = [{"date": day.format(n), "model": "o3", "input_tokens": MILLION} for n in (1, 2)]
    report = replay(tmp_path, rows)
    assert report.findings.baseline["cost"] == pytest.approx(20) and report.findings.are_sums


def test_a_cost_in_ones_own_table_is_never_the_bill(tmp_path):
    row = {"date": "2026-12-01", "model": CLAUDE, "requests": 50, "input_tokens": MILLION}
    report = replay(tmp_path, [row | {"output_tokens": 0, "cost": 15}])
    assert report.findings.baseline["cost"] == pytest.approx(3)
    assert "The log itself states $15.00, 400.0% more" in report.story.answer


def test_a_nightly_job_with_ids_is_no_table_of_totals(tmp_path):
    rows = [
        {"id": f"r{day}", "time": EPOCH + day * 86_400, "model": "gpt-5.4", "input_tokens": 300_000}
        for day in range(2)
    ]
    assert replay(tmp_path, rows).findings.baseline["billed_cost"] == pytest.approx(3)
