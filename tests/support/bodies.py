"""Request bodies, as a gateway logs them."""

MODEL = "claude-sonnet-4-6"
MARK = {"cache_control": {"type": "ephemeral"}}


def at(minute):
    return f"2026-12-01T09:{minute:02}:00Z"


def body(content="q", system="x " * 3000):
    return {
        "model": MODEL,
        "system": [{"type": "text", "text": system} | MARK],
        "messages": [{"role": "user", "content": content}],
    }


def chained(turn, **more):
    request = {"model": "gpt-5.1", "input": [{"role": "developer", "content": "Be brief."}]}
    request["input"] = request["input"] * (not turn) + [{"role": "user", "content": f"q{turn}"}]
    request |= {"previous_response_id": f"resp_{turn - 1}"} if turn else {}
    details = {"cached_tokens": [0, 4992, 5504, 0][turn]}
    counts = {"input_tokens": 5000 + 512 * turn, "input_tokens_details": details}
    response = {"id": f"resp_{turn}", "usage": counts}
    return {"timestamp": at(turn), "request": request | more, "response": response}
