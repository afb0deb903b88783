import asyncio
import threading

import pytest

from handful.client import AsyncClient, Client, NotFoundError
from tests import tiny
from tests.servers import free_port
from tests.unlabelled import pile

PAIRS = [(x.text, x.label) for x in tiny.examples()]


def test_a_cancelled_wait_leaves_a_build_running_and_stops_another_job(stalled):
    async def cancelled(call, *arguments):
        seen = asyncio.Queue()
        task = asyncio.create_task(call(*arguments, watch=seen.put))
        job = await seen.get()
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()
        return job.id

    async def main():
        async with AsyncClient(stalled.url, stalled.key) as client:
            jobs = cancelled(client.create, "slow", PAIRS), cancelled(client.topics, pile())
            return [(await client.job(x)).status for x in await asyncio.gather(*jobs)]

    assert asyncio.run(main()) == ["queued", "cancelled"]


def test_cancelling_hangs_up_on_a_silent_server_and_leaves_no_file(tmp_path):
    async def main():
        connections = asyncio.Queue()
        server = await asyncio.start_server(lambda *x: connections.put_nowait(x), "127.0.0.1")
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        async with server, AsyncClient(url) as client, asyncio.timeout(30):
            task = asyncio.create_task(client.export("x", tmp_path / "x.zip"))
            reader, writer = await connections.get()
            await reader.readuntil(b"\r\n\r\n")
            task.cancel()
            assert await reader.read() == b""
            writer.close()
            await asyncio.wait([task])

    asyncio.run(main())
    assert not list(tmp_path.iterdir())


def test_the_loop_runs_on_while_rows_are_read(server):
    async def main():
        loop, turned = asyncio.get_running_loop(), threading.Event()

        def rows():
            loop.call_soon_threadsafe(turned.set)
            assert turned.wait(10)
            yield from PAIRS

        async with AsyncClient(server.url, server.key) as client:
            await client.create("unblocked", rows(), method="prototype")
            asked = (client.predict("unblocked", x) for x in ["refund w1", "crash w2"] * 10)
            return [answer.label for [answer] in await asyncio.gather(*asked)]

    assert asyncio.run(main()) == ["refund", "crash"] * 10


def test_the_plain_client_works_inside_a_running_loop_as_in_a_notebook(server):
    async def main():
        with Client(server.url, server.key) as client:
            client.create("in-a-loop", PAIRS, method="prototype")
            assert next(client.examples("in-a-loop")).text == PAIRS[0][0]
            with pytest.raises(NotFoundError):
                next(client.examples("in-no-loop"))

    asyncio.run(main())


def test_an_absent_server_is_neither_alive_nor_ready():
    with Client(f"http://127.0.0.1:{free_port()}") as client:
        assert (client.is_alive(), client.is_ready()) == (False, False)
