"""Callers that get no further, against our protocol in a real uvicorn."""

import socket
import threading
import time
from contextlib import suppress
from functools import partial

import anyio
import pytest
import uvicorn

from handful.service.platform.http import connections
from handful.service.platform.http.connections import MAX_HEADER_BYTES, TimedProtocol
from tests.servers import eventually

PATIENCE, READER_PATIENCE, LARGE = 0.5, 2, 32 * 2**20


async def app(scope, receive, send):
    """It never reads a body, as when a request is refused."""
    await anyio.sleep(1.2 * PATIENCE if scope["path"] == "/slow" else 0)
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": bytes(LARGE * (scope["path"] == "/large"))})


@pytest.fixture
def patience():
    return PATIENCE


@pytest.fixture
def connected(patience, monkeypatch):
    """A client's socket, and the connections that the server has open."""
    monkeypatch.setattr(connections, "READER_PATIENCE", READER_PATIENCE)
    protocol = partial(TimedProtocol, patience=patience)
    config = uvicorn.Config(app, http=protocol, lifespan="off", ws="none", log_config=None)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=server.run, args=([listener],), daemon=True)).start()
        eventually(lambda: server.started)
        with socket.create_connection(listener.getsockname(), timeout=20) as connection:
            yield connection, server.server_state.connections
        server.should_exit = True
        thread.join()


def get(path):
    return f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()


def read_to_end(connection):
    content = bytearray()
    with suppress(ConnectionResetError):
        while piece := connection.recv(2**20):
            content += piece
    return content


def trickle(connection, piece, times, pause):
    for _ in range(times):
        connection.sendall(piece)
        time.sleep(pause)


def test_a_connection_that_sends_nothing_is_closed(connected):
    assert read_to_end(connected[0]) == b""


@pytest.mark.parametrize(
    "start",
    [
        b"GET / HTTP/1.1\r\nX: ",
        get("/") + b"GET / HTTP/1.1\r\nX: ",
        b"POST / HTTP/1.1\r\nContent-Length: 9999\r\n\r\n",
    ],
    ids=["first headers", "later headers", "refused body"],
)
def test_trickling_does_not_keep_it_open(connected, start):
    connected[0].sendall(start)
    with pytest.raises(ConnectionError):
        trickle(connected[0], b"x", 200, PATIENCE / 10)


@pytest.mark.parametrize("patience", [600])
def test_headers_are_bounded_in_size(connected):
    connected[0].sendall(b"GET / HTTP/1.1\r\nX: ")
    with pytest.raises(ConnectionError):
        trickle(connected[0], b"x" * MAX_HEADER_BYTES, 32, 0)


def test_slow_replies_are_waited_for_even_when_pipelined(connected):
    connected[0].sendall(get("/slow") * 2)
    assert read_to_end(connected[0]).count(b"200 OK") == 2


def test_a_caller_that_never_reads_is_dropped(connected):
    connection, open_on_server = connected
    connection.sendall(get("/large"))
    connection.recv(1)
    eventually(lambda: not open_on_server)
    assert len(read_to_end(connection)) < LARGE


def test_a_caller_that_reads_slowly_gets_everything(connected):
    connected[0].sendall(get("/large"))
    received, started = 0, time.monotonic()
    while piece := connected[0].recv(2**20):
        received += len(piece)
        due = started + 2.5 * READER_PATIENCE * PATIENCE * received / LARGE
        time.sleep(max(0, due - time.monotonic()))
    assert received > LARGE
