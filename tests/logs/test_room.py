"""Logs that would not fit in memory are refused, however they are written."""

import pytest
from support import block, request, rows, write_lines

import cachecast
from cachecast.logs import room

MODEL = "claude-sonnet-4-6"


@pytest.fixture(autouse=True)
def room_for_100(monkeypatch):
    monkeypatch.setattr(room, "MOST_REQUESTS", 100)


def usage_rows(count, start=0):
    return [{"time": start + n, "model": MODEL, "input_tokens": 10 + n} for n in range(count)]


def test_the_limit_itself_is_replayed(tmp_path):
    report = cachecast.replay(write_lines(tmp_path / "a.jsonl", usage_rows(100)))
    assert rows(report)["baseline"]["requests"] == 100


def test_one_more_row_is_refused_in_json_and_in_csv(tmp_path):
    table = tmp_path / "a.csv"
    table.write_text("time,model,input_tokens\n" + "".join(f"{n},{MODEL},9\n" for n in range(101)))
    for path in (table, write_lines(tmp_path / "a.jsonl", usage_rows(101))):
        with pytest.raises(cachecast.InputError, match=f"{path.name}: .* limit of 100 requests"):
            cachecast.replay(path)


def test_files_count_together(tmp_path):
    write_lines(tmp_path / "a.jsonl", usage_rows(60))
    write_lines(tmp_path / "b.jsonl", usage_rows(60, start=100))
    with pytest.raises(cachecast.InputError, match=r"b\.jsonl: takes the logs past"):
        cachecast.replay(tmp_path)


def test_blocks_count_too(tmp_path):
    lines = [request(n, *(block(name, 500) for name in "abcd")) for n in range(51)]
    with pytest.raises(cachecast.InputError, match="every 4 blocks"):
        cachecast.replay(write_lines(tmp_path / "a.jsonl", lines), model=MODEL)


def test_a_chain_of_responses_counts_with_all_that_it_takes_over(tmp_path):
    def line(n):
        body = {"model": "gpt-5.1", "input": f"question {n}", "previous_response_id": f"resp_{n}"}
        usage = {"input_tokens": 1200 + 30 * n, "output_tokens": 15}
        return {"time": n, "request": body, "response": {"id": f"resp_{n + 1}", "usage": usage}}

    with pytest.raises(cachecast.InputError, match="every 4 blocks"):
        cachecast.replay(write_lines(tmp_path / "a.jsonl", map(line, range(30))))
