"""Logs of bodies whose conversations are known, with a timestamp in one of several places."""

from support import write_lines

MARKED = {"cache_control": {"type": "ephemeral"}}
START = 1_796_083_200


def text(words):
    return {"type": "text", "text": words}


def chats(path, stamp=None, *, count=6, gaps=(20, 20, 20), apart=7, ids=None, same_opening=False):
    """Writes the log, and returns the conversation of each line.

    `stamp` is "system", "before" or "after" (the newest turn), and `ids` names a conversation.
    """
    calls = []
    for number in range(count):
        history, time = [], number * apart
        for turn, gap in enumerate((0, *gaps)):
            time += gap
            subject = "all" if same_opening and not turn else f"{number}.{turn}"
            question = text(f"Question {subject} is this. " * 150)
            now = [text(f"It is 2026-12-01 {time // 3600:02}:{time // 60 % 60:02}:{time % 60:02}.")]
            newest = now * (stamp == "before") + [question | MARKED] + now * (stamp == "after")
            body = {
                "model": "claude-sonnet-4-6",
                "system": now * (stamp == "system") + [text("The house rules. " * 1500) | MARKED],
                "messages": [*history, {"role": "user", "content": newest}],
            }
            named = {"conversation_id": ids(number)} if ids else {}
            calls.append((time, number, {"time": START + time, "request": body} | named))
            history += [
                {"role": "user", "content": [question]},
                {"role": "assistant", "content": f"Answer {number}.{turn}."},
            ]
    calls.sort(key=lambda call: call[:2])
    write_lines(path, [line for *_, line in calls])
    return [number for _, number, _ in calls]
