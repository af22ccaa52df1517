"""Runs the programs of docs/examples/data, from the folder given, under with_databases."""

import http.client
import re
import subprocess
import sys
import unittest

BIN = sys.argv.pop()


def output_of(name, *arguments):
    return subprocess.run([f"{BIN}/example_{name}", *arguments], stdout=subprocess.PIPE, text=True,
                          check=True, timeout=60).stdout


class Examples(unittest.TestCase):
    def test_one_query_reports_affected_rows_in_each_style(self):
        self.assertEqual(output_of("one_query"), "chain: 1 row\ncoroutine: 1 row\nfiber: 0 rows\n")
        self.assertIn("(SQL statement)", output_of("one_query", "--narrate"))

    def test_update_user_starts_its_steps_together_only_when_overlapped(self):
        output = output_of("update_user")
        starts = [len(gap) for gap in re.findall(r"(?m)^  [a-z ]{10}( *)#", output)]
        self.assertEqual(len(starts), 8)
        for start, earliest in zip(starts, (0, 20, 35, 40)):
            self.assertGreaterEqual(start, earliest)
        self.assertLess(min(starts[5:]), 20)
        self.assertIn("the database has Ada, the cache Ada, and the queue 30 messages", output)

    def test_users_api_stores_any_name_as_text(self):
        server = subprocess.Popen([f"{BIN}/example_users_api", "0"], stdout=subprocess.PIPE,
                                  text=True)
        self.addCleanup(server.communicate)
        self.addCleanup(server.kill)
        client = http.client.HTTPConnection(server.stdout.readline().split()[-1], timeout=30)
        self.addCleanup(client.close)

        def ask(method, path, body=None):
            client.request(method, path, body)
            response = client.getresponse()
            return response.status, response.read()

        name = "Zoë'); DROP TABLE example_names; --".encode()
        self.assertEqual(ask("GET", "/users/1")[0], 404)
        self.assertEqual(ask("PUT", "/users/1", b"Ada")[0], 201)
        self.assertEqual(ask("PUT", "/users/1", name)[0], 204)
        for bad_name in (b"x" * 81, b"\xff", b"a\0b"):
            self.assertEqual(ask("PUT", "/users/1", bad_name)[0], 400)
        self.assertEqual(ask("GET", "/users/1"), (200, name + b"\n"))
        self.assertEqual(ask("GET", "/users/1%20OR%201")[0], 404)
        server.terminate()
        self.assertEqual(server.wait(30), 0)


unittest.main()
