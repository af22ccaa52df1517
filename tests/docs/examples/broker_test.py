"""Usage: broker_test.py SERVER. Publishes and subscribes through the example."""

import socket
import subprocess
import sys
import unittest
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

SERVER = sys.argv.pop()


def messages_in(lines: Iterable[bytes]) -> list[bytes]:
    return [line for line in lines if line != b"\n"]


class Broker(unittest.TestCase):
    def setUp(self) -> None:
        self.threads = self.enterContext(ThreadPoolExecutor(8))
        self.server = self.enterContext(
            subprocess.Popen([SERVER, "0", "20"], stdout=subprocess.PIPE, stderr=subprocess.PIPE))
        self.addCleanup(self.server.kill)
        assert self.server.stdout
        self.port = int(self.server.stdout.readline().split(b":")[-1])

    def join(self) -> socket.socket:
        """Returns once its first heartbeat shows that it is subscribed."""
        client = self.enterContext(socket.create_connection(("127.0.0.1", self.port), 60))
        self.assertEqual(client.recv(1), b"\n")
        return client

    def read_all(self, client: socket.socket) -> list[bytes]:
        with client.makefile("rb") as lines:
            return messages_in(lines)

    def publish(self, client: socket.socket, lines: list[bytes]) -> None:
        """Returns once the broker has taken them all."""
        heard = self.threads.submit(self.read_all, client)
        client.sendall(b"".join(lines))
        client.shutdown(socket.SHUT_WR)
        heard.result()

    def stop(self) -> None:
        self.server.terminate()
        self.assertEqual(self.server.communicate(timeout=60), (b"", b""))
        self.assertEqual(self.server.returncode, 0)

    def test_every_line_of_two_publishers_arrives_in_order_even_across_sigterm(self) -> None:
        subscriber = self.join()
        sent = {name: [b"%s %d\n" % (name, n) for n in range(4000)] for name in (b"a", b"b")}
        publishers = [self.join() for _ in sent]
        list(self.threads.map(self.publish, publishers, sent.values()))
        self.server.terminate()
        received = self.read_all(subscriber)
        for name, lines in sent.items():
            self.assertEqual([line for line in received if line.startswith(name)], lines)
        self.assertEqual(self.server.communicate(timeout=60), (b"", b""))
        self.assertEqual(self.server.returncode, 0)

    def test_a_slow_subscriber_is_ended_without_a_gap_and_holds_up_nobody(self) -> None:
        slow = self.join()
        quick = self.enterContext(self.join().makefile("rb"))
        sent = [b"%0999d\n" % n for n in range(30_000)]
        for start in range(0, len(sent), 5000):
            batch = sent[start:start + 5000]
            self.publish(self.join(), batch)
            for line in batch:
                self.assertEqual(next(filter(bytes.strip, quick)), line)
        received = self.read_all(slow)
        self.assertTrue(10_000 <= len(received) < len(sent))
        self.assertEqual(received, sent[:len(received)])
        self.stop()


unittest.main()
