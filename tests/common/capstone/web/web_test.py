"""Usage: web_test.py CAPSTONE

The capstone's --http, as curl, http.client and the websockets package meet it.
"""

import asyncio
import contextlib
import http.client
import pathlib
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
import unittest

import websockets

CAPSTONE = sys.argv.pop(1)


class Web(unittest.IsolatedAsyncioTestCase):
    def start(self, *options, prefix=()):
        self.log_file = tempfile.NamedTemporaryFile()
        self.addCleanup(self.log_file.close)
        self.server = subprocess.Popen([*prefix, CAPSTONE, "--port", "0", "--http", "0", *options],
                                       stdout=subprocess.PIPE, stderr=self.log_file, text=True)
        self.addCleanup(self.server.communicate)
        self.addCleanup(self.server.kill)
        self.assertRegex(self.server.stdout.readline(), "^listening on ")
        self.address = self.server.stdout.readline().removeprefix("http on ").strip()

    def log(self):
        return pathlib.Path(self.log_file.name).read_text()

    def eventually(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.002)

    @contextlib.contextmanager
    def stopped(self):
        """The server finds all that happens meanwhile waiting for it at once."""
        status = pathlib.Path(f"/proc/{self.server.pid}/status")
        self.server.send_signal(signal.SIGSTOP)
        self.eventually(lambda: "State:\tT" in status.read_text())
        yield
        self.server.send_signal(signal.SIGCONT)

    def client(self):
        client = http.client.HTTPConnection(self.address, timeout=30)
        self.addCleanup(client.close)
        return client

    def ask(self, client, path, method="GET"):
        client.request(method, path)
        response = client.getresponse()
        return response.status, response.read().decode()

    def test_curl_gets_numbers_in_every_offload_mode(self):
        for mode in ("off", "threads", "processes"):
            self.start("--offload", mode)
            urls = [f"http://{self.address}/fib/{n}" for n in (0, 25, 10)]
            output = subprocess.check_output(["curl", "-q", "-fsS", "--noproxy", "*", *urls])
            self.assertEqual(output, b"0\n75025\n55\n")

    def test_a_bad_request_gets_its_cause_and_the_connection_goes_on(self):
        self.start("--max-n", "30")
        client = self.client()
        for n, cause in (("31", "at most 30"), ("-1", "negative"), ("1.5", "whole"),
                         ("", "not a number"), ("%3Cb%3E", "not a number"), ("1/2", "not a")):
            status, body = self.ask(client, f"/fib/{n}")
            self.assertEqual(status, 400)
            self.assertRegex(body, f"^error: .*{cause}.*\n$")
        self.assertEqual(self.ask(client, "/")[0], 404)
        self.assertEqual(self.ask(client, "/fib/1", "POST")[0], 405)
        self.assertEqual(self.ask(client, "/ws")[0], 426)
        self.assertEqual(self.ask(client, "/fib/10", "HEAD"), (200, ""))
        for n in ("10", "+010", "%2010%20", "10?x=y"):
            self.assertEqual(self.ask(client, f"/fib/{n}"), (200, "55\n"))

    def test_a_heavy_request_delays_no_light_one(self):
        self.start("--max-n", "93")
        self.client().request("GET", "/fib/93")  # It would take centuries.
        for _ in range(20):
            self.assertEqual(self.ask(self.client(), "/fib/10"), (200, "55\n"))

    def test_a_busy_port_is_named(self):
        with socket.create_server(("127.0.0.1", 0)) as taken:
            port = str(taken.getsockname()[1])
            run = subprocess.run([CAPSTONE, "--port", "0", "--http", port], capture_output=True,
                                 text=True, timeout=30)
        self.assertEqual((run.returncode, run.stdout), (1, ""))
        self.assertIn("another --http", run.stderr)

    async def test_a_websocket_answers_each_message_in_order(self):
        self.start()
        async with websockets.connect(f"ws://{self.address}/ws") as client:
            for message in ("30", "10\r\n", b"7", ["1", "2"], "", "1\n2"):
                await client.send(message)
            replies = [await client.recv() for _ in range(6)]
            self.assertEqual(replies[:4], ["832040", "55", "13", "144"])
            self.assertRegex(replies[4] + replies[5], "^error: not a number.*error: not a number")
            await (await client.ping())
        self.assertEqual(client.close_code, 1000)

    async def test_a_foreign_page_and_an_oversized_message_are_refused(self):
        self.start()
        with self.assertRaisesRegex(websockets.InvalidHandshake, "403"):
            await websockets.connect(f"ws://{self.address}/ws", origin="http://other.test")
        client = await websockets.connect(f"ws://{self.address}/ws")
        with self.assertRaises(websockets.ConnectionClosed):
            await client.send("1" * (2**20 + 1))
            await client.recv()
        self.assertEqual(client.close_code, 1009)

    async def test_sigterm_lets_both_kinds_of_client_have_their_answers(self):
        self.start("--grace", "60")
        idle, busy = self.client(), self.client()
        for client in (idle, busy):
            self.ask(client, "/fib/1")
        busy.request("GET", "/fib/36")
        async with websockets.connect(f"ws://{self.address}/ws") as client:
            await client.send("36")
            await (await client.ping())  # Now the server has read the request.
            self.server.terminate()
            self.assertEqual([reply async for reply in client], ["14930352"])
        self.assertEqual(client.close_code, 1001)
        self.assertEqual(busy.getresponse().read(), b"14930352\n")
        self.assertEqual(await asyncio.to_thread(self.server.wait, 30), 0)

    async def test_sigterm_answers_unread_messages_and_clients_in_the_backlog(self):
        self.start("--grace", "60", prefix=("prlimit", "--nofile=100"))  # Too few for them all.
        async with websockets.connect(f"ws://{self.address}/ws", max_queue=None) as talker:
            with self.stopped():
                for _ in range(300):
                    await talker.send("20".ljust(100))  # More than one read takes.
                waiting = [self.client() for _ in range(200)]
                for client in waiting:
                    client.request("GET", "/fib/10")
                self.server.terminate()
            self.assertEqual([reply async for reply in talker], ["6765"] * 300)
        self.assertEqual({client.getresponse().read() for client in waiting}, {b"55\n"})
        self.assertEqual(await asyncio.to_thread(self.server.wait, 30), 0)

    async def test_the_exit_code_says_when_the_grace_period_cost_a_request(self):
        for kind in ("http", "websocket"):
            self.start("--max-n", "93", "--grace", "0.05", "--narrate")
            async with websockets.connect(f"ws://{self.address}/ws") as talker:
                if kind == "http":
                    self.client().request("GET", "/fib/93")
                else:
                    await talker.send("93")
                self.eventually(lambda: "hands fibonacci(93)" in self.log())
                self.server.terminate()
                self.assertEqual(await asyncio.to_thread(self.server.wait, 30), 3)

    async def test_batches_of_light_requests_give_way_to_another_client(self):
        self.start("--narrate")
        greedy, light = self.client(), self.client()
        for client in (greedy, light):
            self.ask(client, "/fib/1")
        async with websockets.connect(f"ws://{self.address}/ws", max_queue=None) as talker:
            with self.stopped():
                greedy.sock.sendall(b"GET /fib/19 HTTP/1.1\r\nHost: a\r\n\r\n" * 200)
                for _ in range(200):
                    await talker.send("19")
                light.request("GET", "/fib/7")
            self.assertEqual(light.getresponse().read(), b"13\n")
            self.assertEqual([await talker.recv() for _ in range(200)], ["4181"] * 200)
        before_light, _ = self.log().split("computes fibonacci(7)")
        self.assertLessEqual(before_light.count("fibonacci(19)"), 20)

    async def test_the_job_of_a_websocket_client_that_leaves_is_dropped(self):
        self.start("--max-n", "93", "--workers", "1", "--narrate")
        self.client().request("GET", "/fib/93")  # It keeps the one worker.
        self.eventually(lambda: "hands fibonacci(93)" in self.log())
        for count, politely in enumerate((True, False), start=1):
            client = await websockets.connect(f"ws://{self.address}/ws")
            await client.send("40")
            self.eventually(lambda: self.log().count("hands fibonacci(40)") == count)
            if not politely:
                client.transport.abort()
            await client.close()
            self.eventually(lambda: self.log().count("withdraws job") == count)

    async def test_so_is_that_of_one_that_leaves_behind_many_more_messages(self):
        self.start("--max-n", "93", "--workers", "1", "--narrate")
        self.client().request("GET", "/fib/93")
        self.eventually(lambda: "hands fibonacci(93)" in self.log())
        client = await websockets.connect(f"ws://{self.address}/ws", close_timeout=0.1)
        await client.send("40")
        self.eventually(lambda: "hands fibonacci(40)" in self.log())
        for _ in range(30):
            await client.send("1".ljust(1000))
            await asyncio.sleep(0.002)  # Or one read would take them all, and the close too.
        await client.close()
        self.eventually(lambda: "withdraws job" in self.log())

    async def test_a_computation_stops_when_its_client_leaves(self):
        self.start("--max-n", "93", "--workers", "1", "--narrate")
        browser = self.client()
        browser.request("GET", "/fib/93")
        self.eventually(lambda: self.log().count("runs job") == 1)
        talker = await websockets.connect(f"ws://{self.address}/ws")
        await talker.send("93")
        browser.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        browser.close()
        self.eventually(lambda: self.log().count("runs job") == 2)
        self.client().request("GET", "/fib/93")
        await talker.close()
        self.eventually(lambda: self.log().count("runs job") == 3)

    async def test_an_idle_websocket_is_closed_but_not_one_that_waits_for_a_worker(self):
        self.start("--max-n", "93", "--idle-timeout", "0.5")
        waiting = await websockets.connect(f"ws://{self.address}/ws")
        await waiting.send("93")
        idle = await websockets.connect(f"ws://{self.address}/ws")
        await asyncio.wait_for(idle.wait_closed(), 30)
        self.assertEqual(idle.close_code, 1001)
        await (await waiting.ping())
        await waiting.close()


unittest.main()
