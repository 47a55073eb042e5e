"""`measure` under load, beside a server that does nothing: `endpoint.py` prints the tables.

`endpoint.py load ...` and `endpoint.py stub` are the client and that server, which it starts.
"""

import asyncio
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

SUITE = Path(__file__).parents[1] / "examples" / "suite"
TRIES = 5
WORDS = "the a ship port rope crew deck watch north salt keeps leaves carries near under".split()
REPLY = {
    "id": "msg_1",
    "type": "message",
    "role": "assistant",
    "model": "claude-sonnet-4-6",
    "content": [{"type": "text", "text": "ok"}],
    "usage": {"input_tokens": 1, "output_tokens": 1},
}
# The API, whether each prompt begins with a new timestamp, the clients, and the requests.
LOADS = [
    ("messages", False, 16, 3000),
    ("messages", True, 16, 3000),
    ("chat", False, 16, 3000),
    ("chat", True, 16, 3000),
    ("chat", True, 1, 3000),
    ("messages", False, 200, 3000),
]


def rules():
    """About 20,000 tokens."""
    rng = random.Random(0)
    return "".join(" ".join(rng.choices(WORDS, k=12)) + ". " for _ in range(1450))


def request_template(api, host):
    """Returns an HTTP request with two gaps of 12 bytes: at its start, and in its question."""
    text, question = "@@@@@@@@@@@@. " + rules(), {"role": "user", "content": "Case ############"}
    if api == "chat":
        path = "/v1/chat/completions"
        body = {"model": "gpt-5.4", "messages": [{"role": "system", "content": text}, question]}
    else:
        path = "/v1/messages"
        system = [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]
        body = {"model": REPLY["model"], "max_tokens": 9, "system": system, "messages": [question]}
    data = json.dumps(body).encode()
    return (
        f"POST {path} HTTP/1.1\r\nHost: {host}\r\nContent-Length: {len(data)}\r\n\r\n".encode()
        + data
    )


async def read_message(reader):
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
    return head


async def load(api, is_stamped, clients, requests):
    """Prints the requests a second, and how many were answered."""
    address = urlsplit(os.environ["ANTHROPIC_BASE_URL"])
    template = request_template(api, address.netloc)
    numbers, answered = iter(range(requests)), []

    async def client():
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        for number in numbers:
            digits = b"%012d" % number
            start = digits if is_stamped else b"Be very kind"
            writer.write(template.replace(b"@" * 12, start).replace(b"#" * 12, digits))
            answered.append(b" 200 " in await read_message(reader))
        writer.close()

    started = time.perf_counter()
    await asyncio.gather(*(client() for _ in range(clients)))
    print(json.dumps([requests / (time.perf_counter() - started), sum(answered)]))


async def stub():
    data = json.dumps(REPLY).encode()
    head = (
        f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(data)}\r\n\r\n"
    )

    async def answer(reader, writer):
        try:
            while await read_message(reader):
                writer.write(head.encode() + data)
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    server = await asyncio.start_server(answer, "127.0.0.1", 0, backlog=512)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


def finished(*words, **variables):
    """Returns the wall seconds of a Python command, and its output."""
    started = time.perf_counter()
    command = [sys.executable, *map(str, words)]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, check=True)
    return time.perf_counter() - started, done


def measure(*words, **variables):
    return finished(
        "-m", "cachecast", "measure", "--format", "json", "--", sys.executable, *words, **variables
    )


def spread(values, form):
    values = sorted(values)
    return f"{statistics.median(values):{form}} ({values[0]:{form}} to {values[-1]:{form}})"


def print_loads(to_stub):
    print("| API | Prompts | Clients | A second | The stub | Answered, and in the report |")
    print("|---|---|--:|--:|--:|--:|")
    for api, is_stamped, clients, requests in LOADS:
        words = __file__, "load", api, int(is_stamped), clients, requests
        runs = [measure(*words)[1] for _ in range(TRIES)]
        rates, answered = zip(
            *(json.loads(re.search(rb"\[.*\]", run.stderr)[0]) for run in runs), strict=True
        )
        reported = min(json.loads(run.stdout)["results"][0]["requests"] for run in runs)
        floor = json.loads(finished(*words, **to_stub)[1].stdout)[0]
        prompts = "all new" if is_stamped else "shared"
        print(
            f"| {api} | {prompts} | {clients} | {spread(rates, ',.0f')} | {floor:,.0f} "
            f"| {min(answered):,} and {reported:,} of {requests:,} |"
        )


def print_suites(to_stub):
    print("\n| 200 cases | Against the stub, seconds | Seconds more |\n|---|--:|--:|")
    pytest = ["-m", "pytest", "-q", "-p", "no:cacheprovider", SUITE]
    ways = {
        "`measure -- pytest`": ([], lambda: measure(*pytest)),
        "`measure -- pytest -n 8`": (["-n", 8], lambda: measure(*pytest, "-n", 8)),
        "`pytest --cachecast`": ([], lambda: finished(*pytest, "--cachecast")),
    }
    for name, (more, run) in ways.items():
        pairs = [(finished(*pytest, *more, **to_stub)[0], run()[0]) for _ in range(TRIES)]
        floors, extras = [floor for floor, _ in pairs], [ours - floor for floor, ours in pairs]
        print(f"| {name} | {spread(floors, '.1f')} | {spread(extras, '.1f')} |")


def print_idle_plugin():
    with tempfile.TemporaryDirectory() as folder:
        test = Path(folder, "test_nothing.py")
        test.write_text("def test_nothing():\n    pass\n")
        pytest = "-m", "pytest", "-q", test
        extras = [
            1000 * (finished(*pytest)[0] - finished(*pytest, "-p", "no:cachecast")[0])
            for _ in range(4 * TRIES)
        ]
    print(f"\nWithout its flag, the plugin adds {spread(extras, '.0f')} ms to pytest.")


def main():
    with subprocess.Popen([sys.executable, __file__, "stub"], stdout=subprocess.PIPE) as server:
        try:
            address = f"http://127.0.0.1:{int(server.stdout.readline())}"
            to_stub = {"ANTHROPIC_BASE_URL": address, "ANTHROPIC_API_KEY": "none"}
            print_loads(to_stub)
            print_suites(to_stub)
        finally:
            server.terminate()
    print_idle_plugin()


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["load", api, *numbers]:
            asyncio.run(load(api, *map(int, numbers)))
        case ["stub"]:
            asyncio.run(stub())
        case _:
            main()
