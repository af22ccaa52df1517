"""Usage: web_test.py CAPSTONE

The capstone's --http, as curl, http.client and the websockets package meet it.
"""

import asyncio
import http.client
import socket
import subprocess
import sys
import unittest

import websockets

CAPSTONE = sys.argv.pop(1)


class Web(unittest.IsolatedAsyncioTestCase):
    def start(self, *options):
        self.server = subprocess.Popen([CAPSTONE, "--port", "0", "--http", "0", *options],
                                       stdout=subprocess.PIPE, text=True)
        self.addCleanup(self.server.communicate)
        self.addCleanup(self.server.kill)
        self.assertRegex(self.server.stdout.readline(), "^listening on ")
        self.address = self.server.stdout.readline().removeprefix("http on ").strip()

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


unittest.main()
