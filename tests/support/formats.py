"""The same three calls in each format, laid out as its tool writes them.

Each sample is a function of `edit`, which is given every object of usage and may change it.
"""

import csv
import io
import json
from collections.abc import Callable
from typing import NamedTuple

from support.logs import SECRET, START, at, body

CLAUDE, GPT, GEMINI = "claude-sonnet-4-6", "gpt-4o", "gemini-3-flash-preview"
EPOCH = int(START.timestamp())
KEY = "sk-ant-hunter2-private"


class Call(NamedTuple):
    second: int
    uncached: int
    read: int
    written: int
    output: int
    reasoning: int
    """A part of the output."""

    @property
    def prompt(self):
        return self.uncached + self.read + self.written

    @property
    def total(self):
        return self.prompt + self.output


CALLS = [
    Call(0, 11, 0, 5000, 100, 30),
    Call(20, 12, 5000, 300, 200, 70),
    Call(45, 13, 5300, 400, 50, 7),
]

# Dollars per million tokens, from the vendors' price pages. Only Claude charges for writes.
CLAUDE_BILL = (36 * 3 + 10_300 * 0.30 + 5700 * 3.75 + 350 * 15) / 1e6
GPT_BILL = (5736 * 2.50 + 10_300 * 1.25 + 350 * 10) / 1e6
GPT_BATCH_BILL = (16_036 * 1.25 + 350 * 5) / 1e6  # it has no lower price for reads
GEMINI_BILL = (5736 * 0.50 + 10_300 * 0.05 + 350 * 3) / 1e6


def claude_cost(call):
    return (call.uncached * 3 + call.read * 0.3 + call.written * 3.75 + call.output * 15) / 1e6


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def table(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list({name: None for row in rows for name in row}))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def anthropic_usage(call):
    return {
        "input_tokens": call.uncached,
        "cache_read_input_tokens": call.read,
        "cache_creation_input_tokens": call.written,
        "output_tokens": call.output,
    }


def openai_usage(call):
    return {
        "prompt_tokens": call.prompt,
        "completion_tokens": call.output,
        "total_tokens": call.total,
        "prompt_tokens_details": {"cached_tokens": call.read},
        "completion_tokens_details": {"reasoning_tokens": call.reasoning},
    }


def message(call, usage):
    return {
        "id": f"msg_{call.second}",
        "type": "message",
        "role": "assistant",
        "model": CLAUDE,
        "content": [{"type": "text", "text": SECRET}],
        "stop_reason": "end_turn",
        "usage": usage,
    }


def completion(call, usage):
    return {
        "id": f"chatcmpl-{call.second}",
        "object": "chat.completion",
        "created": EPOCH + call.second,
        "model": GPT,
        "service_tier": "default",
        "choices": [{"message": {"role": "assistant", "content": SECRET}}],
        "usage": usage,
    }


def claude_code(edit):
    return lines(
        {"parentUuid": None, "uuid": f"u{call.second}", "sessionId": "s", "type": "assistant"}
        | {"timestamp": at(call.second), "message": message(call, edit(anthropic_usage(call)))}
        for call in CALLS
    )


def model_usage(calls):
    return {
        "inputTokens": sum(call.uncached for call in calls),
        "outputTokens": sum(call.output for call in calls),
        "cacheReadInputTokens": sum(call.read for call in calls),
        "cacheCreationInputTokens": sum(call.written for call in calls),
        "costUSD": sum(map(claude_cost, calls)),
        "contextWindow": 200_000,
    }


def result(calls, by_model, **keys):
    """`calls` are those of the main loop in this turn."""
    totals = Call(*map(sum, zip(*calls, strict=True)))
    return {"type": "result", "session_id": "s", "num_turns": len(calls), "result": SECRET} | {
        "usage": anthropic_usage(totals),
        "modelUsage": by_model,
        **keys,
    }


def printed(call, usage):
    return {"type": "assistant", "session_id": "s", "message": message(call, usage)}


def claude_print(edit):
    start = {"type": "system", "subtype": "init", "session_id": "s", "model": CLAUDE}
    replies = [printed(call, edit(anthropic_usage(call._replace(output=1)))) for call in CALLS]
    return lines([start, *replies, *replies, result(CALLS, {CLAUDE: edit(model_usage(CALLS))})])


def codex(edit):
    payloads = [("session_meta", {"id": "s"}, 0), ("turn_context", {"model": GPT}, 0)]
    for number, call in enumerate(CALLS, 1):
        usage = {
            "input_tokens": call.prompt,
            "cached_input_tokens": call.read,
            "output_tokens": call.output,
            "reasoning_output_tokens": call.reasoning,
            "total_tokens": call.total,
        }
        info = {"last_token_usage": edit(usage), "total_token_usage": {"input_tokens": number}}
        payloads.append(("event_msg", {"type": "token_count", "info": info}, call.second))
    return lines({"timestamp": at(t), "type": kind, "payload": p} for kind, p, t in payloads)


def codex_exec(edit):
    rows = [{"type": "thread.started", "thread_id": "t"}]
    for done in (CALLS[:1], CALLS):
        sums = Call(*map(sum, zip(*done, strict=True)))
        usage = {"input_tokens": sums.prompt, "cached_input_tokens": sums.read}
        rows.append(
            {"type": "turn.completed", "usage": edit(usage | {"output_tokens": sums.output})}
        )
    return lines(rows)


def gemini_messages(edit):
    messages = [{"id": "u", "timestamp": at(-5), "type": "user", "content": SECRET}]
    for call in CALLS:
        tokens = {"input": call.prompt, "output": call.output - call.reasoning, "cached": call.read}
        tokens |= {"thoughts": call.reasoning, "tool": 0, "total": call.total}
        reply = {"id": f"g{call.second}", "timestamp": at(call.second), "type": "gemini"}
        messages.append(reply | {"content": SECRET, "model": GEMINI, "tokens": edit(tokens)})
    return messages


def gemini_document(edit):
    return json.dumps(
        {"sessionId": "s", "projectHash": "p", "messages": gemini_messages(edit)}, indent=2
    )


def gemini_lines(edit):
    user, *replies = gemini_messages(edit)
    header = {"sessionId": "s", "projectHash": "p", "kind": "main"}
    without_tokens = replies[0] | {"tokens": None}
    rewind = {"$rewindTo": replies[1]["id"]}
    return lines([header, user, without_tokens, *replies, replies[2], rewind, {"$set": {}}])


def opencode_message(call, tokens):
    info = {"role": "assistant", "id": f"msg_{call.second}", "sessionID": "ses_1", "tokens": tokens}
    info |= {"modelID": CLAUDE, "providerID": "anthropic", "cost": claude_cost(call)}
    return info | {"time": {"created": (EPOCH + call.second) * 1000}}


def opencode_tokens(call):
    tokens = {"total": call.total, "input": call.uncached, "output": call.output - call.reasoning}
    return tokens | {
        "reasoning": call.reasoning,
        "cache": {"read": call.read, "write": call.written},
    }


def opencode(edit):
    messages = [{"info": {"role": "user"}, "parts": [{"type": "text", "text": SECRET}]}]
    messages += [
        {"info": opencode_message(call, edit(opencode_tokens(call))), "parts": []} for call in CALLS
    ]
    export = {"info": {"id": "ses_1", "title": SECRET}, "messages": messages}
    return "Exporting session: ses_1\n" + json.dumps(export, indent=2)


def pi_reply(call, edit=dict):
    usage = {"input": call.uncached, "output": call.output, "cacheRead": call.read}
    usage |= {"cacheWrite": call.written, "cost": {"total": claude_cost(call), "input": 0.1}}
    reply = {"role": "assistant", "provider": "anthropic", "model": CLAUDE, "usage": edit(usage)}
    return {"type": "message", "message": reply | {"timestamp": (EPOCH + call.second) * 1000}}


def pi(edit):
    header = {"type": "session", "id": "s", "timestamp": at(0), "cwd": SECRET}
    aborted = pi_reply(Call(50, 0, 0, 0, 0, 0))
    return lines([header, *(pi_reply(call, edit) for call in CALLS), aborted])


def cline_row(call, usage, **keys):
    row = {"ts": (EPOCH + call.second) * 1000, "type": "say", "say": "api_req_started"}
    return row | {"text": json.dumps({"request": SECRET} | usage)} | keys


def cline_usage(call):
    usage = {"tokensIn": call.uncached, "tokensOut": call.output, "cacheReads": call.read}
    return usage | {"cacheWrites": call.written, "cost": claude_cost(call)}


def cline(edit):
    model = {"modelId": CLAUDE, "providerId": "anthropic"}
    task = {"ts": EPOCH * 1000, "type": "say", "say": "task", "text": SECRET}
    rows = [cline_row(call, edit(cline_usage(call)), modelInfo=model) for call in CALLS]
    return json.dumps([task, *rows])


def inspect_log(edit):
    events = []
    for call in CALLS:
        usage = {"input_tokens": call.uncached, "output_tokens": call.output}
        usage |= {"input_tokens_cache_read": call.read, "input_tokens_cache_write": call.written}
        request = body(question=f"{SECRET} {call.second}") | {"system": "attachment://a1"}
        events.append(
            {"event": "model", "model": f"anthropic/{CLAUDE}", "timestamp": at(call.second)}
            | {"output": {"usage": edit(usage | {"total_tokens": call.total})}}
            | {"call": {"request": request, "response": {}}}
        )
    events.append(events[-1] | {"cache": "read"})
    sample = {"id": 1, "events": events, "attachments": {"a1": SECRET * 500}}
    return {"eval": {"task": "t", "model": f"anthropic/{CLAUDE}"}, "samples": [sample]}


def inspect(edit):
    return json.dumps(inspect_log(edit), indent=2)


def vcr(edit):
    text = "---\nhttp_interactions:\n"
    for call in CALLS:
        reply = json.dumps(message(call, edit(anthropic_usage(call))))
        text += f"""\
- request:
    method: post
    uri: https://api.anthropic.com/v1/messages?key={KEY}
    body:
      string: '{json.dumps(body(question=f"{SECRET} {call.second}"))}'
    headers:
      X-Api-Key: [{KEY}]
  response:
    status: {{code: 200}}
    body:
      string: '{reply}'
  recorded_at: Tue, 01 Dec 2026 00:00:{call.second:02} GMT
"""
    return text


def har(edit):
    entries = []
    for call in CALLS:
        sent = {"model": GPT, "messages": [{"role": "user", "content": SECRET * call.prompt}]}
        request = {"url": "https://api.openai.com/v1/chat/completions"}
        request |= {"headers": [{"name": "authorization", "value": KEY}]}
        reply = json.dumps(completion(call, edit(openai_usage(call))))
        entries.append(
            {"startedDateTime": at(call.second)}
            | {"request": request | {"postData": {"text": json.dumps(sent)}}}
            | {"response": {"status": 200, "content": {"text": reply}}}
        )
    return json.dumps({"log": {"entries": entries}})


def anthropic_batch(edit):
    results = [
        {"type": "succeeded", "message": message(call, edit(anthropic_usage(call)))}
        for call in CALLS
    ]
    results.append({"type": "errored", "error": {"message": SECRET}})
    return lines({"custom_id": f"r{n}", "result": each} for n, each in enumerate(results))


def openai_batch(edit):
    return lines(
        {"id": f"batch_req_{call.second}", "custom_id": f"r{call.second}", "error": None}
        | {"response": {"status_code": 200, "body": completion(call, edit(openai_usage(call)))}}
        for call in CALLS
    )


def span(name, parent, second, attributes):
    kinds = {str: "stringValue", int: "intValue"}
    pairs = [
        {"key": key, "value": {kinds.get(type(value), "doubleValue"): value}}
        for key, value in attributes.items()
    ]
    nanos = str((EPOCH + second) * 10**9)
    return {"spanId": name, "parentSpanId": parent, "startTimeUnixNano": nanos, "attributes": pairs}


def otlp(edit):
    spans = []
    for call in CALLS:
        usage = {"input_tokens": call.prompt, "output_tokens": call.output}
        usage |= {"cache_read.input_tokens": call.read, "cache_write.input_tokens": call.written}
        attributes = {f"gen_ai.usage.{name}": count for name, count in edit(usage).items()}
        attributes |= {"gen_ai.request.model": CLAUDE, "gen_ai.prompt.0.content": SECRET}
        # Two instrumentations have each made a span of the call, with a third span between them.
        spans += [
            span(f"outer{call.second}", "", call.second, attributes),
            span(f"between{call.second}", f"outer{call.second}", call.second, {}),
            span(f"inner{call.second}", f"between{call.second}", call.second, attributes),
        ]
    return json.dumps({"batches": [{"scopeSpans": [{"spans": spans}]}]})


def langfuse(edit):
    common = {"traceId": "t", "type": "GENERATION", "model": CLAUDE, "input": SECRET}
    guessed = {"input": 999, "output": 99, "total": 1098}
    observations = [common | {"id": "top", "startTime": at(0), "usageDetails": guessed}]
    for call in CALLS:
        usage = {"input": call.uncached, "input_cache_read": call.read, "total": call.total}
        usage |= {"input_cache_creation": call.written, "output": call.output - call.reasoning}
        observations.append(
            common
            | {
                "id": f"call{call.second}",
                "parentObservationId": "top",
                "startTime": at(call.second),
            }
            | {"usageDetails": edit(usage | {"output_reasoning_tokens": call.reasoning})}
        )
    return json.dumps({"trace": {"observations": observations}, "observations": observations})


def openrouter(edit):
    return table(
        [
            {"generation_id": f"gen-{call.second}", "created_at": at(call.second)}
            | {
                "cost_total": claude_cost(call),
                "model_permaslug": "anthropic/claude-4.6-sonnet-20260217",
            }
            | {
                "cost_cache": (call.written * 0.75 - call.read * 2.7) / 1e6,
                "provider_name": "Google",
            }
            | edit(
                {"tokens_prompt": call.prompt, "tokens_cached": call.read}
                | {"tokens_completion": call.output, "tokens_reasoning": call.reasoning}
            )
            for call in CALLS
        ]
    )


def trajectory(edit):
    messages = [{"role": "user", "content": SECRET}]
    for call in CALLS:
        extra = {"response": completion(call, edit(openai_usage(call)))}
        messages += 2 * [{"role": "assistant", "content": SECRET, "extra": extra}]
    return json.dumps({"info": {"model_stats": {"api_calls": 3}}, "messages": messages}, indent=1)


def usage_rows(edit):
    return table(
        [{"time": at(call.second), "model": CLAUDE} | edit(anthropic_usage(call)) for call in CALLS]
    )


def bodies(edit):
    return lines(
        {"time": at(call.second), "request": body(question=f"{SECRET} {call.second}")}
        | {"usage": edit(anthropic_usage(call)), "headers": {"x-api-key": KEY, "x-tokens": 5}}
        for call in CALLS
    )


def anthropic_totals(edit):
    rows = []
    for call in CALLS:
        counts = {"no_cache": call.uncached, "cache_read": call.read}
        counts |= {"cache_write_5m": call.written, "cache_write_1h": 0}
        usage = {f"usage_input_tokens_{name}": count for name, count in counts.items()}
        rows.append(
            {"usage_date_utc": "2026-12-01", "model_version": CLAUDE, "usage_type": "standard"}
            | {"api_key": KEY}
            | edit(usage | {"usage_output_tokens": call.output})
        )
    return table(rows)


def openai_totals(edit):
    buckets = [{"start_time": EPOCH - 86_400, "results": []}]
    for day, call in enumerate(CALLS):
        usage = {"input_tokens": call.prompt, "input_cached_tokens": call.read}
        usage = edit(usage | {"output_tokens": call.output})
        results = [{"model": GPT, "num_model_requests": 1.0, "batch": False} | usage]
        buckets.append({"start_time": EPOCH + day * 86_400, "results": results})
    return json.dumps({"object": "page", "data": buckets, "has_more": False})


def openrouter_activity(edit):
    return table(
        [
            {"date": "2026-12-01", "model_permaslug": "anthropic/claude-4.6-sonnet-20260217"}
            | {"usage": claude_cost(call), "requests": 1}
            | edit({"prompt_tokens": call.prompt, "completion_tokens": call.output})
            for call in CALLS
        ]
    )


def cursor(edit):
    rows = []
    for call, kind in zip(
        [*CALLS, CALLS[0]], 3 * ["Included"] + ["Errored, No Charge"], strict=True
    ):
        usage = {"Input (w/ Cache Write)": call.written, "Input (w/o Cache Write)": call.uncached}
        usage |= {"Cache Read": call.read, "Output Tokens": call.output, "Total Tokens": call.total}
        row = {"Date": at(call.second), "Kind": kind, "Model": "claude-4.6-sonnet-medium-thinking"}
        rows.append(row | edit(usage) | {"Cost": "Included"})
    return table(rows)


class Sample(NamedTuple):
    format: str
    ending: str
    text: Callable
    bill: float
    model: str | None = None
    """For a format that names none."""

    def written(self, folder, edit=dict):
        path = folder / f"{self.text.__name__}.{self.ending}"
        path.write_text(self.text(edit))
        return path


SAMPLES = {
    sample.text.__name__: sample
    for sample in [
        Sample("claude-code", "jsonl", claude_code, CLAUDE_BILL),
        Sample("claude-print", "jsonl", claude_print, CLAUDE_BILL),
        Sample("codex", "jsonl", codex, GPT_BILL),
        Sample("codex-exec", "jsonl", codex_exec, GPT_BILL, model=GPT),
        Sample("gemini-cli", "json", gemini_document, GEMINI_BILL),
        Sample("gemini-cli", "jsonl", gemini_lines, GEMINI_BILL),
        Sample("opencode", "json", opencode, CLAUDE_BILL),
        Sample("pi", "jsonl", pi, CLAUDE_BILL),
        Sample("cline", "json", cline, CLAUDE_BILL),
        Sample("inspect", "json", inspect, CLAUDE_BILL),
        Sample("vcr", "yml", vcr, CLAUDE_BILL),
        Sample("har", "har", har, GPT_BILL),
        Sample("batch", "jsonl", anthropic_batch, CLAUDE_BILL / 2),
        Sample("batch", "jsonl", openai_batch, GPT_BATCH_BILL),
        Sample("otlp", "json", otlp, CLAUDE_BILL),
        Sample("langfuse", "json", langfuse, CLAUDE_BILL),
        Sample("openrouter", "csv", openrouter, CLAUDE_BILL),
        Sample("replies", "json", trajectory, GPT_BILL),
        Sample("usage", "csv", usage_rows, CLAUDE_BILL),
        Sample("bodies", "jsonl", bodies, CLAUDE_BILL),
        Sample("anthropic-totals", "csv", anthropic_totals, CLAUDE_BILL),
        Sample("openai-totals", "json", openai_totals, GPT_BILL),
        Sample("openrouter-activity", "csv", openrouter_activity, CLAUDE_BILL),
        Sample("cursor", "csv", cursor, CLAUDE_BILL),
    ]
}
