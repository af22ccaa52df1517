"""Runs the programs of docs/examples/data, from the folder given, under with_databases."""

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


unittest.main()
