"""Usage: key_value_test.py SERVER. Talks to the example over TCP and a Unix socket."""

import os
import socket
import subprocess
import sys
import tempfile
import unittest

SERVER = sys.argv.pop()


class KeyValue(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = folder.name + "/store.sock"
        self.start()

    def start(self) -> None:
        self.server = self.enterContext(subprocess.Popen(
            [SERVER, "0", "unix:" + self.path],
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))
        self.addCleanup(self.server.kill)
        assert self.server.stdout
        self.port = int(self.server.stdout.readline().split(":")[-1])
        self.assertEqual(self.server.stdout.readline(), f"listening on unix:{self.path}\n")

    def connect(self, family: socket.AddressFamily) -> socket.socket:
        client = self.enterContext(socket.socket(family))
        client.settimeout(30)
        client.connect(self.path if family == socket.AF_UNIX else ("127.0.0.1", self.port))
        return client

    def ask(self, family: socket.AddressFamily, commands: bytes) -> list[str]:
        client = self.connect(family)
        client.sendall(commands)
        client.shutdown(socket.SHUT_WR)
        with client.makefile() as replies:
            return replies.read().splitlines()

    def test_both_sockets_share_one_store(self) -> None:
        self.assertEqual(self.ask(socket.AF_INET, b"SET name Ada Lovelace\r\nGET age\r\nGET\r\n"),
                         ["OK", "MISSING", "ERROR send SET KEY VALUE, GET KEY or DEL KEY"])
        self.assertEqual(self.ask(socket.AF_UNIX, b"GET name\nDEL name\nGET name\n"),
                         ["VALUE Ada Lovelace", "OK", "MISSING"])

    def test_half_a_command_or_too_long_a_one_is_not_run(self) -> None:
        self.assertEqual(self.ask(socket.AF_INET, b"SET price 10"),
                         ["ERROR the input ended after 12 bytes with no line ending"])
        self.assertEqual(self.ask(socket.AF_UNIX, b"SET price " + b"9" * 5000 + b"\n"),
                         ["ERROR no line ending within the limit of 4096 bytes"])
        self.assertEqual(self.ask(socket.AF_INET, b"GET price\n"), ["MISSING"])

    def test_it_restarts_after_a_crash_and_removes_its_file_on_sigterm(self) -> None:
        self.server.kill()
        self.server.wait(30)
        self.assertTrue(os.path.exists(self.path))
        self.start()
        idle = self.connect(socket.AF_UNIX)
        self.assertEqual(self.ask(socket.AF_UNIX, b"GET name\n"), ["MISSING"])
        self.server.terminate()
        self.assertEqual(self.server.communicate(timeout=30), ("", ""))
        self.assertEqual((self.server.returncode, idle.recv(1)), (0, b""))
        self.assertFalse(os.path.exists(self.path))


unittest.main()
