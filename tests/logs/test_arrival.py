"""Logs as people keep them: piped, packed, rotated, in a workbook, cut off, or twice."""

import gzip
import io
import json
import os
import sqlite3
import sys
import tempfile
import threading
import zipfile
from datetime import timedelta

import pytest
import xlsxwriter
from support import command
from support.formats import (
    CALLS,
    CLAUDE,
    CLAUDE_BILL,
    SAMPLES,
    anthropic_usage,
    claude_cost,
    lines,
    table,
    usage_rows,
)
from support.logs import SECRET, START, at

import cachecast

pytestmark = pytest.mark.usefixtures("baseline_only")

CLEAN = usage_rows(dict)
HEADER, *ROWS = CLEAN.splitlines()


def bill(*paths, changes=None):
    return pytest.approx(cachecast.replay(paths, changes).findings.baseline["billed_cost"])


def saved(path, text):
    path.write_text(text)
    return path


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("verb", ["replay", "optimize"])
def test_standard_input_is_read_whole_and_leaves_nothing(tmp_path, monkeypatch, pack, verb):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    text = SAMPLES["pi"].text(dict) + lines([{"type": "custom", "text": 500_000 * "x"}])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(pack(text.encode()))))
    done = command(verb, "-", "--format", "json")
    assert json.loads(done.out)["results"][0]["logged_cost"] == pytest.approx(CLAUDE_BILL)
    assert not list(tmp_path.glob("cachecast-*"))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[CLEAN], daemon=True).start()
    assert bill(pipe) == CLAUDE_BILL


def test_rotated_files_without_times_come_oldest_first(tmp_path):
    for name, call in zip(["u.log.2.gz", "u.log.1", "u.log"], CALLS, strict=True):
        data = lines([{"model": CLAUDE, "usage": anthropic_usage(call)}]).encode()
        (tmp_path / name).write_bytes(gzip.compress(data) if "gz" in name else data)
    report = cachecast.replay(tmp_path, by="source")
    assert list(report.results["billed_read_tokens"]) == [0, 5000, 5300]
    assert "taken to come 10s apart" in report.story.answer


@pytest.mark.parametrize("gap", [60, 7200])
def test_the_spacing_of_a_log_without_times_can_be_stated(tmp_path, gap):
    rows = [{"model": CLAUDE, "session": "s"} | anthropic_usage(call) for call in CALLS]
    report = cachecast.replay(saved(tmp_path / "u.csv", table(rows)), {"log.gap": f"{gap}s"})
    assert report.findings.baseline["elapsed"] == pytest.approx(2 * gap, abs=10)
    assert not report.findings.caveats and report.findings.baseline["billed_read_tokens"] == 10_300


def test_a_column_that_may_hold_the_times_is_not_passed_over(tmp_path):
    path = saved(tmp_path / "u.csv", CLEAN.replace("time,", "logged_at,"))
    with pytest.raises(cachecast.InputError, match=r"log\.columns\.time to 'logged_at'"):
        cachecast.replay(path)


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return path


def test_a_zip_is_a_folder_and_is_not_counted_beside_what_it_holds(tmp_path):
    files = {"a/u.csv": CLEAN, "__MACOSX/a/._u.csv": "\0", "readme.txt": SECRET}
    assert bill(zipped(tmp_path / "logs.zip", files)) == CLAUDE_BILL
    saved(tmp_path / "u.csv", CLEAN)
    assert bill(tmp_path) == CLAUDE_BILL


def test_an_error_names_the_file_in_the_zip(tmp_path):
    path = zipped(tmp_path / "logs.zip", {"a/u.csv": CLEAN.replace("5300", "many")})
    with pytest.raises(
        cachecast.InputError, match=r"logs\.zip.a.u\.csv:4: cache_read_input_tokens"
    ):
        cachecast.replay(path)


@pytest.mark.parametrize("name", ["big.zip", "big.jsonl.gz"])
def test_what_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr("cachecast.io.inputs.SMALL_ARCHIVE", 1 << 20)
    text = SAMPLES["pi"].text(dict) + (2 << 20) * " "
    path = zipped(tmp_path / name, {"pi.jsonl": text})
    if name.endswith("gz"):
        path.write_bytes(gzip.compress(text.encode()))
    with pytest.raises(cachecast.InputError, match="unpacks past the limit"):
        cachecast.replay(path)


def test_a_workbook_with_a_title_real_dates_a_total_and_another_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "u.xlsx", {"remove_timezone": True}) as book:
        book.add_worksheet("About").write(0, 0, SECRET)
        sheet = book.add_worksheet("Usage")
        sheet.write(0, 0, "Token usage, December")
        sheet.write_row(2, 0, HEADER.split(","))
        for row, call in enumerate(CALLS, 3):
            when = START + timedelta(seconds=call.second)
            sheet.write_datetime(row, 0, when, book.add_format({"num_format": "dd/mm/yy hh:mm"}))
            sheet.write_row(row, 1, [CLAUDE, *anthropic_usage(call).values()])
        sheet.write_row(6, 0, ["Total", None, 36, 10_300, 5700, 350])
    report = cachecast.replay(tmp_path / "u.xlsx")
    assert report.findings.baseline["billed_cost"] == pytest.approx(CLAUDE_BILL)
    assert report.findings.baseline["elapsed"] >= 45
    assert "Skipped 1 Total row, at u.xlsx[Usage]:7." in report.notes


@pytest.mark.parametrize(
    ("text", "calls", "note"),
    [
        (CLEAN + "Total,,36,10300,5700,350\n", CALLS, "1 Total row, at u.csv:5"),
        (CLEAN + ",Grand total,36,10300,5700,350", CALLS, "1 Total row, at u.csv:5"),
        ("\r".join([HEADER, *ROWS]), CALLS, ""),
        (f"{HEADER}\n{ROWS[0]}\n# more\r{ROWS[1]}\r{ROWS[2]}", CALLS, "1 comment"),
        (CLEAN + "# exported by hand\n", CALLS, "1 comment, at u.csv:5"),
        (f"{CLEAN}#{ROWS[0]}\n", CALLS, "1 comment, at u.csv:5"),
        (f"{CLEAN}// {ROWS[0]}\n", CALLS, "1 comment, at u.csv:5"),
        (f"kind,{HEADER}\nchat,{ROWS[0]}\n# chat,{ROWS[1]}", CALLS[:1], "1 comment, at u.csv:3"),
        (f"ticket,{HEADER}\n7,{ROWS[0]}\n#7,{ROWS[1]}", CALLS[:2], ""),
        (CLEAN[: CLEAN.index("5300") + 2], CALLS[:2], "1 cut-off last line, at u.csv:4"),
        ("\n".join([f"ticket,{HEADER}", *(f"#7,{row}" for row in ROWS)]), CALLS, ""),
        ("\n".join([f"team,{HEADER}", *(f"Total Recall,{row}" for row in ROWS)]), CALLS, ""),
    ],
)
def test_rows_that_are_no_requests(tmp_path, text, calls, note):
    report = cachecast.replay(saved(tmp_path / "u.csv", text))
    assert report.findings.baseline["billed_cost"] == pytest.approx(sum(map(claude_cost, calls)))
    assert note in " ".join(report.notes)


@pytest.mark.parametrize("cell", ['5" disk', '"never closed', '"closed" early'])
def test_a_stray_quote_is_named_with_its_line(tmp_path, cell):
    text = f'{HEADER},note\n{ROWS[0]},"two\n""lines"""\n{ROWS[1]},{cell}\n{ROWS[2]},b\n'
    with pytest.raises(cachecast.InputError, match=r"u\.csv:4: has a stray quote"):
        cachecast.replay(saved(tmp_path / "u.csv", text))


def test_rows_between_two_stray_quotes_are_warned_of_beside_the_bill(tmp_path):
    ditto = f'{HEADER},note\n{ROWS[0]},a\n{ROWS[1]},"\n{ROWS[2]},"\n'
    text = cachecast.replay(saved(tmp_path / "u.csv", ditto)).to_text()
    assert "two stray quotes, at u.csv:3" in " ".join(text.split())
    prose = f'{HEADER},note\n{ROWS[0]},"one,\ntwo, 3,4"\n'
    assert "stray" not in cachecast.replay(saved(tmp_path / "u.csv", prose)).to_json()


@pytest.mark.parametrize("words", ["hello", "well, hello"])
def test_stray_quotes_in_a_middle_column_of_neighbouring_rows_are_warned_of(tmp_path, words):
    header = "time,model,note,prompt_tokens,completion_tokens"
    text = f'{header}\n{at(0)},gpt-4o,"{words},900,10\n{at(1)},gpt-4o,bye",900,10\n'
    report = cachecast.replay(saved(tmp_path / "u.csv", text))
    assert "two stray quotes, at u.csv:2" in " ".join(report.to_text().split())


@pytest.mark.parametrize("name", ["id", "session_id"])
def test_a_row_that_may_be_commented_out_is_warned_of_beside_the_bill(tmp_path, name):
    some = f"{name},{HEADER}\nreq_a,{ROWS[0]}\n#req_b,{ROWS[1]}\n"
    text = cachecast.replay(saved(tmp_path / "u.csv", some)).to_text()
    assert "may be a comment, at u.csv:3" in " ".join(text.split())
    every = some.replace("req_a", "#req_a")
    assert "comment" not in cachecast.replay(saved(tmp_path / "u.csv", every)).to_json()


@pytest.mark.parametrize("count", [9000, "1,024"])
def test_a_cache_hit_that_counts_tokens_is_not_passed_over(tmp_path, count):
    path = saved(tmp_path / "u.csv", f'model,prompt_tokens,cache_hit\ngpt-4o,10000,"{count}"\n')
    with pytest.raises(cachecast.InputError, match=r"u\.csv:2: 'cache_hit' looks like a count"):
        cachecast.replay(path)
    report = cachecast.replay(path, set={"log.columns.read": "cache_hit"})
    read = int(str(count).replace(",", ""))
    dollars = (read * 1.25 + (10_000 - read) * 2.5) / 1e6
    assert report.findings.baseline["billed_cost"] == pytest.approx(dollars)


def test_a_row_that_a_gateway_may_have_answered_is_named(tmp_path):
    row = {"time": at(0), "model": "gpt-4o", "prompt_tokens": 1000, "cache_hit": True}
    report = cachecast.replay(saved(tmp_path / "u.csv", table([row])))
    assert "with cache_hit and no cached tokens" in report.to_text().replace("\n", " ")


def test_overlapping_exports_count_once_and_workers_that_are_alike_all_count(tmp_path):
    rows = [{"time": at(n), "model": CLAUDE, "input_tokens": 1000 + n // 4} for n in range(10)]
    first, second = (saved(tmp_path / name, "") for name in ("a.csv", "b.csv"))
    for one, other, requests in [
        (rows[:7], rows[3:], 10),
        (rows[:1] * 3, rows[5:], 8),
        (rows, [rows[0], rows[1] | {"input_tokens": 5}, rows[2], rows[3]], 14),
    ]:
        first.write_text(table(one))
        second.write_text(table(other))
        assert cachecast.replay(tmp_path).findings.baseline["requests"] == requests


def database(path):
    with sqlite3.connect(path) as connection:
        connection.execute("create table t (a)")
    connection.close()
    return path.read_bytes()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (
            lambda path: zipped(path, {"u.csv": CLEAN}).read_bytes()[:-30],
            "zip archive that is damaged",
        ),
        (lambda path: zipped(path, {"a.txt": "x"}).read_bytes(), "zip archive that holds no logs"),
        (lambda path: gzip.compress(CLEAN.encode())[:-20], "gzipped, but damaged or cut off"),
        (database, "an SQLite database"),
        (lambda path: b"%PDF-1.7\n\xe2\xe3", "a PDF"),
        (lambda path: b"<!DOCTYPE html>\n<p>Sign in", "a web page"),
        (lambda path: CLEAN.encode("utf-16"), "UTF-16"),
        (lambda path: SAMPLES["gemini_document"].text(dict)[:700].encode(), "it is cut off"),
        (lambda path: b'{"tags": [{"key": "in_tokens", "value": 5}]}', "it has 'tags.in_tokens'"),
        (lambda path: b'{"stats": {"tokens_sent": 5}}', "it has 'stats.tokens_sent'"),
    ],
)
def test_a_file_is_called_what_it_is(tmp_path, content, words):
    path = tmp_path / "log.json"
    path.write_bytes(content(path))
    with pytest.raises(cachecast.InputError, match=words) as error:
        cachecast.replay(path)
    assert SECRET not in str(error.value)


def test_a_damaged_file_in_a_folder_is_in_the_answer(tmp_path):
    saved(tmp_path / "u.csv", CLEAN)
    saved(tmp_path / "chat.json", SAMPLES["gemini_document"].text(dict)[:700])
    answer = cachecast.replay(tmp_path).story.answer
    assert "The bill may be too low" in answer and "chat.json" in answer


@pytest.mark.parametrize("name", ["usage_rows", "inspect", "vcr", "gemini_document", "cline"])
def test_optimize_reads_what_replay_reads(tmp_path, name):
    report = cachecast.optimize(SAMPLES[name].written(tmp_path), {"replications": 2})
    assert report.findings.baseline["requests"] == 3


@pytest.mark.parametrize("label", ["ALL", "Overall (3 calls)"])
def test_a_row_that_sums_the_others_is_a_total_whatever_it_is_called(tmp_path, label):
    assert (
        bill(saved(tmp_path / "u.csv", f"{CLEAN}{label},{CLAUDE},36,10300,5700,350\n"))
        == CLAUDE_BILL
    )


def test_a_customer_may_be_called_total(tmp_path):
    text = "\n".join([f"customer,{HEADER}", *(f"Total,{row}" for row in ROWS)])
    assert bill(saved(tmp_path / "u.csv", text)) == CLAUDE_BILL


@pytest.mark.parametrize(
    ("again", "requests"),
    [({"time": at(9)}, 1), ({"time": at(9000)}, 2), ({"model": "claude-opus-5"}, 2)],
)
def test_an_id_of_ones_own_may_be_a_case_that_is_run_again(tmp_path, again, requests):
    row = {"id": "geography", "time": at(1), "model": CLAUDE} | anthropic_usage(CALLS[0])
    report = cachecast.replay(saved(tmp_path / "u.csv", table([row, row | again])))
    assert report.findings.baseline["requests"] == requests


def test_one_files_bill_does_not_depend_on_another(tmp_path):
    row = {"time": at(900), "model": CLAUDE, "prompt_tokens": 9000, "cached_tokens": 5000}
    saved(tmp_path / "u.csv", table([row]))
    SAMPLES["openrouter"].written(tmp_path)
    assert bill(tmp_path) == CLAUDE_BILL + 0.0135
    assert "counts no writes" in " ".join(cachecast.replay(tmp_path).notes)


@pytest.mark.parametrize("items", [[], [{"text": "a"}, {"text": "b"}]])
@pytest.mark.parametrize("key", ["data", "logs", "results"])
def test_a_request_that_has_a_list_is_no_page_of_requests(tmp_path, key, items):
    rows = [
        {"reply": {"model": CLAUDE, "usage": anthropic_usage(call)}, key: items} for call in CALLS
    ]
    assert bill(saved(tmp_path / "u.jsonl", lines(rows))) == CLAUDE_BILL
