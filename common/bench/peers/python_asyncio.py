"""Python: an asyncio protocol, which is faster than its streams, and a process pool."""

import argparse
import asyncio
import ctypes
import multiprocessing
import os
import signal
from concurrent.futures import Executor, ProcessPoolExecutor
from typing import cast

MAX_N = 45
HEAVY_FROM = 20
MAX_LINE_SIZE = 1024
PR_SET_PDEATHSIG = 1


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def parse(lines: list[bytes]) -> list[int]:
    """Gives -1 for a line that is not a number."""
    return [
        int(text) if text.isdigit() and len(text) <= MAX_LINE_SIZE else -1
        for line in lines
        if (text := line.strip())
    ]


def replies_to(requests: list[int]) -> bytes:
    error = b"error: send a number from 0 to 45\n"
    return b"".join([b"%d\n" % fibonacci(n) if 0 <= n <= MAX_N else error for n in requests])


class Client(asyncio.BufferedProtocol):
    """It is not read while its replies are computed or queued, which keeps them in order."""

    __slots__ = ("pool", "partial", "ended", "transport")
    buffer = bytearray(4096)  # One for all. A plain Protocol allocates 256 KiB for each read.

    def __init__(self, pool: Executor) -> None:
        self.pool = pool
        self.partial = b""
        self.ended = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)  # asyncio sets TCP_NODELAY itself.

    def get_buffer(self, sizehint: int) -> bytearray:
        return self.buffer

    def buffer_updated(self, nbytes: int) -> None:
        *lines, self.partial = (self.partial + self.buffer[:nbytes]).split(b"\n")
        if len(self.partial) > MAX_LINE_SIZE:
            self.transport.abort()
        else:
            self.answer(parse(lines))

    def eof_received(self) -> bool:
        self.ended = True
        self.answer(parse([self.partial]))
        return True

    def pause_writing(self) -> None:
        self.transport.pause_reading()

    def resume_writing(self) -> None:
        self.transport.resume_reading()

    def answer(self, requests: list[int]) -> None:
        if max(requests, default=0) < HEAVY_FROM:
            self.deliver(replies_to(requests))
            return
        self.transport.pause_reading()
        job = asyncio.get_running_loop().run_in_executor(self.pool, replies_to, requests)
        job.add_done_callback(self.computed)

    def computed(self, job: asyncio.Future[bytes]) -> None:
        self.transport.resume_reading()
        self.deliver(job.result())

    def deliver(self, replies: bytes) -> None:
        self.transport.write(replies)
        if self.ended:
            self.transport.close()


def die_with_parent(parent: int) -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:  # It died before that call.
        os._exit(0)


async def serve(port: int, pool: Executor) -> None:
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: Client(pool), "127.0.0.1", port, backlog=4096)
    print("listening on {}:{}".format(*server.sockets[0].getsockname()), flush=True)
    await server.serve_forever()


def main() -> None:
    parser = argparse.ArgumentParser(description="Fibonacci over TCP, on asyncio.")
    parser.add_argument("--port", type=int, default=12021, help="0 picks a free one")
    parser.add_argument("--workers", type=int, help="processes in the pool (one for each core)")
    options = parser.parse_args()
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(options.workers, context, die_with_parent, (os.getpid(),)) as pool:
        pool.submit(fibonacci, 0).result()  # Forks now, so that no worker inherits a socket.
        asyncio.run(serve(options.port, pool))


if __name__ == "__main__":
    main()
