"""Turns away the requests that do not come from a local program, or that are too large."""

from starlette.datastructures import Headers
from starlette.requests import Request

from cachecast.live.backend import DeclinedError

_MOST_MEGABYTES = 32
MOST_BYTES = _MOST_MEGABYTES * 2**20


def check_sender(headers: Headers, port: int) -> None:
    """Raises DeclinedError for a request that a web page could have caused."""
    # Node's fetch sends Sec-Fetch-Mode too, so that header does not tell a browser.
    if "origin" in headers or "sec-fetch-site" in headers:
        raise DeclinedError(
            403,
            "cachecast does not answer browsers: the request has an Origin or Sec-Fetch-Site "
            "header.",
            "a request from a browser",
        )
    # A page can point a name of its own at 127.0.0.1, but that name is then in the Host header.
    hosts = [host.lower() for host in headers.getlist("host")]
    if hosts not in ([f"127.0.0.1:{port}"], [f"localhost:{port}"]):
        raise DeclinedError(
            403,
            f"cachecast answers only as 127.0.0.1:{port} or localhost:{port}, and is no proxy.",
            "a foreign Host header",
        )


async def read_body(request: Request) -> bytes:
    """Returns the request's body, or raises DeclinedError if it is too large or cannot be read."""
    _check_plain(request.headers)
    _check_size(int(request.headers.get("content-length", 0)))
    chunks = []
    size = 0
    async for chunk in request.stream():
        size += len(chunk)
        _check_size(size)
        chunks.append(chunk)
    return b"".join(chunks)


def _check_plain(headers: Headers) -> None:
    if headers.get("content-encoding", "").lower() not in ("", "identity"):
        raise DeclinedError(
            415,
            "cachecast does not read compressed requests. Turn off the client's compression.",
            "a compressed body",
        )
    # The parser takes whatever follows such headers for another protocol, and drops the body.
    if "upgrade" in headers and "upgrade" in headers.get("connection", "").lower():
        raise DeclinedError(
            400,
            "cachecast speaks only HTTP/1.1. Set the client to that, so that it asks for no "
            "upgrade.",
            "a request to upgrade from HTTP/1.1",
        )


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise DeclinedError(
            413,
            f"Request exceeds the maximum allowed number of bytes ({_MOST_MEGABYTES} MB).",
            f"a body over {_MOST_MEGABYTES} MB",
        )
