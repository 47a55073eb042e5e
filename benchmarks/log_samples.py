"""Logs of one made-up service, of any length, as each of several tools would write them."""

import csv
import heapq
import json
import random
import time
from itertools import count, islice
from typing import NamedTuple

import polars as pl

START = 1_796_083_200
MODELS = ("claude-sonnet-4-6", "claude-haiku-4-5", "gpt-5.1")
HEADS = (3072, 8192, 20_480)
SESSIONS_AT_ONCE = 50
LIFETIME = 300
WORDS = "the a ship port rope crew deck watch north salt keeps leaves carries near under".split()


class Call(NamedTuple):
    number: int
    time: float
    model: str
    session: int
    turn: int
    read: int
    new: int
    output: int

    @property
    def stamp(self):
        seconds = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(self.time))
        return f"{seconds}.{int(self.time % 1 * 1000):03}Z"

    @property
    def prompt(self):
        return self.read + self.new


def calls(requests, models=MODELS, mean_turns=12):
    """Yields the calls of overlapping conversations by time. A long pause loses the history."""
    rng, sessions = random.Random(0), count()

    def opening(now):
        head = rng.choice(HEADS)
        first = Call(0, now, rng.choice(models), next(sessions), 0, head, rng.randint(50, 900), 80)
        return now, first, head

    waiting = sorted(opening(START + 60 * rng.random()) for _ in range(SESSIONS_AT_ONCE))
    for number in range(requests):
        now, call, head = heapq.heappop(waiting)
        yield call._replace(number=number)
        pause = 5 + rng.lognormvariate(3.5, 1.3)
        if rng.random() < 1 / mean_turns:
            heapq.heappush(waiting, opening(now + pause))
            continue
        prompt = call.prompt + call.output + rng.randint(20, 900)
        read = call.prompt if pause < LIFETIME else head
        if call.model.startswith("gpt"):
            read -= read % 128
        following = call._replace(
            time=now + pause,
            turn=call.turn + 1,
            read=read,
            new=prompt - read,
            output=rng.randint(10, 600),
        )
        heapq.heappush(waiting, (following.time, following, head))


def text(seed, words):
    return " ".join(random.Random(seed).choices(WORDS, k=words))


def usage(call):
    """Returns the usage as the call's provider reports it."""
    if call.model.startswith("gpt"):
        return {
            "prompt_tokens": call.prompt,
            "completion_tokens": call.output,
            "total_tokens": call.prompt + call.output,
            "prompt_tokens_details": {"cached_tokens": call.read},
        }
    return {
        "input_tokens": 3,
        "cache_read_input_tokens": call.read,
        "cache_creation_input_tokens": call.new,
        "output_tokens": call.output,
    }


def nested_row(call):
    keys = {"timestamp": call.stamp, "model": call.model, "session_id": f"s-{call.session:08}"}
    return keys | {"usage": usage(call)}


def flat_row(call):
    writes = 0 if call.model.startswith("gpt") else call.new
    return {
        "timestamp": call.stamp,
        "model": call.model,
        "session_id": f"s-{call.session:08}",
        "input_tokens": 3 + call.new - writes,
        "cache_read_input_tokens": call.read,
        "cache_creation_input_tokens": writes,
        "output_tokens": call.output,
    }


def without_session(row):
    return {key: value for key, value in row.items() if key != "session_id"}


def write_lines(path, rows):
    with path.open("w") as file:
        file.writelines(f"{json.dumps(row)}\n" for row in rows)
    return path


def write_csv(path, rows):
    first = next(rows)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(first), lineterminator="\n")
        writer.writeheader()
        writer.writerow(first)
        writer.writerows(rows)
    return path


def nested_json(folder, requests):
    return write_lines(folder / "usage.jsonl", map(nested_row, calls(requests)))


def flat_csv(folder, requests):
    return write_csv(folder / "usage.csv", map(flat_row, calls(requests)))


def flat_csv_without_sessions(folder, requests):
    return write_csv(folder / "usage.csv", map(without_session, map(flat_row, calls(requests))))


def parquet(folder, requests):
    pl.scan_csv(flat_csv(folder, requests)).sink_parquet(folder / "usage.parquet")
    return folder / "usage.parquet"


def small_json_files(folder, requests):
    rows = map(nested_row, calls(requests))
    for number in range(requests // 20):
        write_lines(folder / f"{number:05}.jsonl", islice(rows, 20))
    return folder


def by_session(requests, model, mean_turns):
    sessions = {}
    for call in calls(requests, [model], mean_turns):
        sessions.setdefault(call.session, []).append(call)
    return sessions.values()


def claude_code_rows(session):
    """Yields a tool's result and two rows of the reply for each call: 17 kB in all."""
    result, reply, parent = text(1, 2800), text(2, 120), None
    for call in session:
        common = {"sessionId": f"s-{call.session}", "timestamp": call.stamp, "version": "2.1.0"}
        blocks = [{"type": "tool_result", "tool_use_id": f"t{call.number}", "content": result}]
        asked = {"type": "user", "message": {"role": "user", "content": blocks}}
        message = {"id": f"msg_{call.number}", "model": call.model, "usage": usage(call)}
        message["content"] = [{"type": "text", "text": reply}]
        answer = {"type": "assistant", "requestId": f"req_{call.number}", "message": message}
        for part, row in enumerate([asked, answer, answer]):
            own = f"{call.number:032}-{part}"
            yield {"parentUuid": parent, "uuid": own} | common | row
            parent = own


def claude_code(folder, requests):
    for session in by_session(requests, MODELS[0], mean_turns=60):
        write_lines(folder / f"{session[0].session}.jsonl", claude_code_rows(session))
    return folder


def codex_rows(session):
    def row(call, kind, **payload):
        return {"timestamp": call.stamp, "type": kind, "payload": payload}

    result, total = text(1, 400), 0
    yield row(session[0], "session_meta", id=f"s-{session[0].session}")
    yield row(session[0], "turn_context", model=session[0].model)
    for call in session:
        total += call.prompt
        counts = {"input_tokens": call.prompt, "cached_input_tokens": call.read}
        info = {
            "last_token_usage": counts | {"output_tokens": call.output},
            "total_token_usage": {"input_tokens": total},
        }
        yield row(call, "response_item", type="function_call_output", output=result)
        yield row(call, "response_item", type="function_call", name="shell")
        yield row(call, "event_msg", type="token_count", info=info)


def codex(folder, requests):
    for session in by_session(requests, MODELS[2], mean_turns=60):
        write_lines(folder / f"{session[0].session}.jsonl", codex_rows(session))
    return folder


def span(call):
    said = {
        "gen_ai.request.model": {"stringValue": call.model},
        "gen_ai.conversation.id": {"stringValue": f"s-{call.session}"},
        "gen_ai.usage.input_tokens": {"intValue": call.prompt},
        "gen_ai.usage.cache_read.input_tokens": {"intValue": call.read},
        "gen_ai.usage.output_tokens": {"intValue": call.output},
    }
    return {
        "traceId": f"{call.session:032x}",
        "spanId": f"{call.number + 1:016x}",
        "startTimeUnixNano": str(int(call.time * 1e9)),
        "attributes": [{"key": key, "value": value} for key, value in said.items()],
    }


def otlp(folder, requests):
    spans = map(span, calls(requests, MODELS[2:]))
    exports = (
        {"resourceSpans": [{"scopeSpans": [{"spans": list(islice(spans, 100))}]}]}
        for _ in range(requests // 100)
    )
    return write_lines(folder / "spans.jsonl", exports)


def native(folder, requests):
    def row(call):
        head = {"id": f"head {call.session % 3}", "tokens": 3000, "cache": True}
        question = {"id": f"q{call.number}", "tokens": call.new}
        return {"time": call.time, "model": call.model, "blocks": [head, question]}

    return write_lines(folder / "trace.jsonl", map(row, calls(requests)))


def mooncake(folder, requests):
    ids, histories = count(1), {}

    def row(call):
        history = histories.setdefault(call.session, [0])
        history += islice(ids, call.prompt // 512 - len(history))
        return {
            "timestamp": int((call.time - START) * 1000),
            "input_length": 512 * len(history) + 100,
            "output_length": call.output,
            "hash_ids": [*history, next(ids)],
        }

    return write_lines(folder / "trace.jsonl", map(row, calls(requests)))


def bodies(folder, requests):
    """Each body has a system prompt and all its conversation so far: 24 kB on average."""
    histories, marker = {}, {"cache_control": {"type": "ephemeral"}}
    systems = [[{"type": "text", "text": text(seed, 2400)} | marker] for seed in range(3)]

    def row(call):
        history = histories.setdefault(call.session, [])
        history.append({"role": "user", "content": text(f"q{call.number}", 100)})
        request = {"model": call.model, "system": systems[call.session % 3]} | marker
        request["messages"] = list(history)
        history.append({"role": "assistant", "content": text(f"a{call.number}", 100)})
        return {"timestamp": call.stamp, "request": request}

    return write_lines(folder / "bodies.jsonl", map(row, calls(requests, MODELS[:1])))


def response_chain(folder, requests):
    """One conversation, in which each request names the response before it."""

    def row(number):
        request = {"model": MODELS[2], "input": text(number, 10)}
        if number:
            request["previous_response_id"] = f"resp_{number - 1}"
        prompt = 1200 + 30 * number
        read = (prompt - 30) // 128 * 128 if number else 0
        counts = {"input_tokens": prompt, "input_tokens_details": {"cached_tokens": read}}
        response = {"id": f"resp_{number}", "usage": counts | {"output_tokens": 15}}
        return {"time": START + 20 * number, "request": request, "response": response}

    return write_lines(folder / "chain.jsonl", map(row, range(requests)))
