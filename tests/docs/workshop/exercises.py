"""What every exercise must be, and how the workshop's commands treat a learner's copy."""

import difflib
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

EXERCISES = {folder.name: dict(re.findall(r"(?m)^(\w+) *= *(.*)", settings.read_text()))
             for folder in Path("docs/workshop/exercises").glob("[0-9]*")
             for settings in [folder / "exercise.txt"]}


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


class Workshop(unittest.TestCase):
    def setUp(self):
        self.copies = Path(tempfile.mkdtemp(prefix="my copies "))
        self.addCleanup(shutil.rmtree, self.copies)

    def run_command(self, *command, succeeds=True):
        environment = {name: value for name, value in os.environ.items() if "MAKE" not in name}
        result = subprocess.run(command, env={**environment, "COPIES": str(self.copies)}, text=True,
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=60)
        self.assertEqual(result.returncode == 0, succeeds, result.stdout)
        return result.stdout

    def make(self, target, succeeds=True):
        return self.run_command("make", target, succeeds=succeeds)

    def lay(self, number):
        self.make(f"exercise-{number}")
        return self.copies / f"stage{number}"

    def test_every_stage_has_an_exercise(self):
        sources = {settings["source"] for settings in EXERCISES.values()}
        self.assertLessEqual({folder.name for folder in Path().glob("stage[0-9]_*")}, sources)

    def test_a_gap_is_at_most_thirty_lines(self):
        for number, settings in EXERCISES.items():
            missing = [line for file in self.lay(number).glob("*.?pp")
                       for line in difflib.ndiff(
                           file.read_text().splitlines(),
                           Path(settings["source"], file.name).read_text().splitlines())
                       if line.startswith("+")]
            self.assertIn(len(missing), range(1, 31), f"exercise {number}")

    def test_the_solution_turns_the_starter_into_the_real_program(self):
        for number, settings in EXERCISES.items():
            copy = self.lay(number)
            shown = self.make(f"solution-{number}")
            for file in copy.glob("*.?pp"):
                real = Path(settings["source"], file.name)
                for line in set(real.read_text().splitlines()) - set(file.read_text().splitlines()):
                    self.assertIn(f"\n+{line}\n", shown)
                shutil.copy(real, file)
            self.assertIn("is the same as", self.make(f"solution-{number}"))

    def test_hints_come_one_by_one_and_there_are_three(self):
        for number in EXERCISES:
            self.lay(number)
            counts = [len(re.findall(r"(?m)^Hint \d", self.make(f"hint-{number}"))) for _ in "1234"]
            self.assertEqual(counts, [1, 2, 3, 3])

    def test_a_copy_is_never_overwritten(self):
        copy = self.lay(3)
        (copy / "scheduler.hpp").write_text("an evening's work")
        (copy / "main.cpp").unlink()
        before = contents(copy)
        self.assertIn("stays as it is", self.make("exercise-3"))
        self.assertIn("main.cpp is missing", self.make("check-3", succeeds=False))
        self.assertEqual(contents(copy), before)

    def test_a_copy_saved_on_windows_is_read_like_any_other(self):
        copy = self.lay(2)
        self.make("hint-2")
        solution = self.make("solution-2")
        for name, text in contents(copy).items():
            (copy / name).write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))
        self.assertEqual(self.make("solution-2"), solution)
        self.assertIn("Hint 2", self.make("hint-2"))

    def test_a_copy_of_another_version_is_refused_and_kept(self):
        copy = self.lay(1)
        (copy / "progress.txt").write_text("version=2\n")
        before = contents(copy)
        self.assertIn("has version '2'", self.make("hint-1", succeeds=False))
        self.assertEqual(contents(copy), before)

    def test_a_command_out_of_turn_says_what_to_do(self):
        self.assertIn("make exercise-4", self.make("check-4", succeeds=False))
        self.assertIn("There are: 1 2 3 4 5", self.make("exercise-99", succeeds=False))

    def test_an_anchor_that_has_drifted_is_an_error(self):
        gaps = self.copies / "gaps.txt"
        for gap, complaint in [("main.cpp | void renamed() {", "no line reads"),
                               ("poller.hpp | std::vector<int> poll() override {", "two lines"),
                               ("moved.hpp | int main() {", "there is no")]:
            gaps.write_text(f"@@ {gap}\n")
            self.assertIn(complaint, self.run_command(
                "common/scripts/workshop.sh", "derive", "5", self.copies / "out", gaps,
                succeeds=False))

    def test_broken_copies_are_no_part_of_the_ordinary_build(self):
        (self.lay(1) / "main.cpp").write_text("#error half edited")
        (self.lay(2) / "demo.cpp").unlink()
        (self.lay(3) / "CMakeLists.txt").write_text("message(FATAL_ERROR")
        build = self.copies / "build"
        self.run_command("env", f"FIBLOOP_COPIES={self.copies}", "cmake", "-S", ".", "-B", build,
                         "-G", "Unix Makefiles", "-DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON")
        rules = (build / "CMakeFiles/Makefile2").read_text()
        self.assertIn("my_stage1", rules)
        self.assertNotRegex(rules, r"(?m)^(?!.*my_stage\d.dir/all:).*all:.*my_stage")


unittest.main()
