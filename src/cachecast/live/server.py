"""Runs the endpoint on uvicorn, in a thread that starts and stops at once."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager

import uvicorn

from cachecast.live.backend import Backend
from cachecast.live.endpoint import Endpoint
from cachecast.live.scripted import Script

_LOOPBACK = "127.0.0.1"
_KEEP_ALIVE_SECONDS = 7 * 24 * 3600
"""A connection that the server closes just as a client uses it again would fail a test."""
_PATIENCE_SECONDS = 2
"""How long to wait for a thread that a replies function keeps from stopping."""
_LOGGERS = ("uvicorn.error", "uvicorn.access", "asyncio")


@contextmanager
def serving(
    listener: socket.socket, backend: Backend, script: Script | None = None
) -> Iterator[None]:
    """Serves the APIs on a socket that listens on 127.0.0.1, which stays the caller's to close.

    On leaving, open connections are cut and the calls that the backend still holds are cancelled.
    """
    host, port, *_ = listener.getsockname()
    if host != _LOOPBACK:
        raise ValueError(f"the endpoint listens only on {_LOOPBACK}, not on {host}")
    server = _Server(Endpoint(backend, script, port))
    # asyncio sets TCP_NODELAY only if the socket names its protocol. Without that option, a
    # reply's body waits 40 ms for the client to acknowledge its headers.
    own = socket.fromfd(listener.fileno(), listener.family, listener.type, socket.IPPROTO_TCP)
    thread = threading.Thread(target=server.run, args=([own],), name="cachecast", daemon=True)
    with own, _silenced(thread):
        thread.start()
        try:
            yield
        finally:
            server.stop()
            thread.join(_PATIENCE_SECONDS)


class _Server(uvicorn.Server):
    """A server that waits to be stopped, where uvicorn's own looks ten times a second."""

    def __init__(self, endpoint: Endpoint) -> None:
        config = uvicorn.Config(
            endpoint,
            loop="asyncio",
            http="httptools",
            ws="none",
            lifespan="off",
            interface="asgi3",
            workers=1,
            log_config=None,
            proxy_headers=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        )
        config.load()  # here, so that a failure reaches the caller
        super().__init__(config)
        self._stopped: Future[None] = Future()

    def stop(self) -> None:
        """Tells the server to stop. Any thread may call this, even before it has started."""
        self._stopped.set_result(None)

    async def main_loop(self) -> None:
        await asyncio.wrap_future(self._stopped)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for server in self.servers:
            server.close()
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        # The sockets close on the loop's next turn. Its end then cancels the remaining tasks.
        await asyncio.sleep(0)


@contextmanager
def _silenced(thread: threading.Thread) -> Iterator[None]:
    """Drops what this thread logs, and leaves alone any other uvicorn in the process."""

    def is_from_elsewhere(_: logging.LogRecord) -> bool:
        return threading.current_thread() is not thread

    for name in _LOGGERS:
        logging.getLogger(name).addFilter(is_from_elsewhere)
    try:
        yield
    finally:
        for name in _LOGGERS:
            logging.getLogger(name).removeFilter(is_from_elsewhere)
