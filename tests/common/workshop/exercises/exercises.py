"""What every exercise must be, and how the workshop's commands treat a learner's copy."""

import difflib
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

EXERCISES = {file.parent.name: dict(re.findall(r"(?m)^(\w+) *= *(.*)", file.read_text()))
             for file in Path("common/workshop/exercises").glob("*/exercise.txt")}
VERSION_1_RECORD = "version=1\nhints_shown=2\n"


def contents(folder):
    return {str(file.relative_to(folder)): file.read_bytes()
            for file in folder.rglob("*") if file.is_file()}


def original(exercise, name):
    paths = (Path(folder, name) for folder in EXERCISES[exercise]["source"].split())
    return next(path for path in paths if path.exists())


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
        return self.copies / (f"stage{number}" if str(number).isdigit() else number)

    def lay_version_1(self, number, name):
        """A copy as release 0.1 made it, with some work in it."""
        copy = self.copies / f"stage{number}"
        (copy / "notes").mkdir(parents=True)
        (copy / name).write_text("an evening's work")
        (copy / "notes/.ideas").write_text("more of it")
        (copy / "progress.txt").write_text(VERSION_1_RECORD)
        return contents(copy)

    def test_every_stage_has_an_exercise_and_every_exercise_is_listed(self):
        targets = {settings["target"] for settings in EXERCISES.values()}
        stages = [*Path().glob("stage[0-9]*_*"), *Path("common/workshop").glob("stage[0-9]*_*")]
        self.assertLessEqual({folder.name for folder in stages}, targets)
        listed = re.search(r"There are: (.*)\.", self.make("exercise-99", succeeds=False))[1]
        self.assertCountEqual(listed.split(), EXERCISES)

    def test_a_gap_is_at_most_forty_five_lines(self):
        for exercise in EXERCISES:
            missing = [line for file in self.lay(exercise).glob("*.?pp")
                       for line in difflib.unified_diff(
                           file.read_text().splitlines(),
                           original(exercise, file.name).read_text().splitlines())
                       if re.match(r"\+[^+]", line)]
            self.assertIn(len(missing), range(1, 46), f"exercise {exercise}")

    def test_the_solution_turns_the_starter_into_the_real_program(self):
        for exercise in EXERCISES:
            copy = self.lay(exercise)
            shown = self.make(f"solution-{exercise}")
            for file in copy.glob("*.?pp"):
                real = original(exercise, file.name)
                for line in set(real.read_text().splitlines()) - set(file.read_text().splitlines()):
                    self.assertIn(f"\n+{line}\n", shown)
                shutil.copy(real, file)
            self.assertIn("is the same as", self.make(f"solution-{exercise}"))

    def test_version_1_copies_of_6_to_9_move_whole_to_their_names(self):
        moves = [(6, "autosave", "autosave.cpp"), (7, "driver", "generator_driver.cpp"),
                 (8, "backpressure", "echo_server.cpp"), (9, "shutdown", "graceful_server.cpp")]
        before = {name: self.lay_version_1(number, file) for number, name, file in moves}
        self.assertIn("is now called autosave", self.make("exercise-6"))
        self.assertEqual({name: contents(self.copies / name) for name in before}, before)
        self.assertIn("Hint 3", self.make("hint-driver"))
        self.assertNotIn("is now called", self.make("hint-6"))
        self.assertTrue((self.copies / "stage6/timer_queue.hpp").exists())

    def test_a_version_1_copy_whose_new_place_is_taken_is_kept_too(self):
        newer = contents(self.lay("driver"))
        older = self.lay_version_1(7, "generator_driver.cpp")
        self.make("exercise-7")
        self.assertEqual(contents(self.copies / "driver"), newer)
        self.assertEqual(contents(next(self.copies.glob("backups/*/stage7"))), older)

    def test_a_version_1_copy_of_1_to_5_stays_where_it_is(self):
        (self.lay(5) / "progress.txt").write_text(VERSION_1_RECORD)
        self.assertIn("Hint 3", self.make("hint-5"))

    def test_each_reset_keeps_a_backup_of_its_own(self):
        copy = self.lay(3)
        starter, kept = contents(copy), []
        for text in ["first try", "second try"]:
            (copy / "scheduler.hpp").write_text(text)
            (copy / ".added").write_text(text)
            kept.append(contents(copy))
            self.make("reset-3")
            self.assertEqual(contents(copy), starter)
        self.assertCountEqual(map(contents, self.copies.glob("backups/*")), kept)

    def test_a_ready_made_part_is_refused_but_not_a_comment_on_it(self):
        for exercise, file, line in [
                ("driver", "generator_driver.cpp", "int value = co_await script->current();"),
                ("backpressure", "echo_server.cpp", "pipe(client, client);"),
                ("3", "added.hpp", '#include "../../stage3_select_scheduler/scheduler.hpp"')]:
            copy = self.lay(exercise)
            (copy / file).write_text(f"// Not {line}\n{line}\n")
            self.assertIn(f"{file}:2: this has something else do the exercise", self.run_command(
                "common/workshop/tutor/explain.sh", exercise, "bin", "program", copy,
                succeeds=False))

    def solve(self, number, edits):
        """A copy with our solution and these additions, as a passed check leaves it."""
        copy = self.lay(number)
        for file in copy.glob("*.?pp"):
            if "TODO" in file.read_text():
                shutil.copy(original(str(number), file.name), file)
        for name, text in edits.items():
            with open(copy / name, "a") as file:
                file.write(text)
        checksum = self.run_command(
            "bash", "-c", 'source common/workshop/scripts/workshop_copies.sh; checksum "$0"', copy)
        (copy / "progress.txt").write_text(f"version=2\nsolved={checksum}")
        return copy

    def test_a_copy_builds_on_the_newest_solved_stages_and_on_ours_for_the_rest(self):
        self.solve(6, {"loop.hpp": "// 6\n", "task.hpp": "// 6\n", "main.cpp": "// 6\n",
                       "added.hpp": "// 6\n"})
        self.solve(7, {"loop.hpp": "// 7\n"})
        (self.lay(8) / "stream.hpp").write_text("// not solved")
        self.assertIn("your own loop.hpp.", self.make("exercise-10"))
        copy = self.copies / "stage10"
        self.assertTrue((copy / "loop.hpp").read_text().endswith("// 6\n// 7\n"))
        self.assertTrue((copy / "added.hpp").exists())
        for name in "main.cpp", "task.hpp", "stream.hpp":
            self.assertNotRegex((copy / name).read_text(), "// (6|not solved)")

    def test_a_mend_in_the_first_copy_gets_past_the_later_ones_that_only_inherited_the_file(self):
        self.solve(6, {"loop.hpp": "// first\n"})
        self.solve(7, {})
        self.solve(6, {"loop.hpp": "// mended\n"})
        self.assertIn("// mended", (self.lay(8) / "loop.hpp").read_text())

    def test_the_learner_hears_of_work_that_is_left_out(self):
        self.solve(6, {"timeout.hpp": "// mine\n"})
        (self.solve(7, {}) / "promise.hpp").write_text("// edited")
        said = self.make("exercise-10")
        self.assertIn("stage6/timeout.hpp is left out", said)
        self.assertIn("stage7 has changed since it passed", said)

    def test_the_earlier_stages_of_a_copy_change_only_on_request_and_are_kept(self):
        copy = self.lay(7)
        (copy / "promise.hpp").write_text("an evening's work")
        with_ours = contents(copy)
        self.solve(6, {"loop.hpp": "// mine\n"})
        self.make("exercise-7")
        self.assertEqual(contents(copy), with_ours)
        self.assertIn("your own loop.hpp.", self.make("mine-7"))
        mine = (copy / "loop.hpp").read_bytes()
        self.make("ours-7")
        self.assertEqual(contents(copy), with_ours)
        self.assertIn({"loop.hpp": mine}, map(contents, self.copies.glob("backups/*")))
        self.assertIn("no earlier stage", self.make("ours-6", succeeds=False))

    def test_the_todos_of_an_editors_backup_are_not_listed(self):
        copy = self.lay(1)
        shutil.copy(copy / "main.cpp", copy / "main.cpp~")
        self.assertNotIn("main.cpp~", self.make("exercise-1"))

    def test_a_diff_can_show_one_file(self):
        shown = self.run_command("make", "diff-5", "FROM=1", "FILE=main.cpp")
        self.assertEqual(re.findall(r"(?m)^\+\+\+ (.*)", shown), ["stage5_async_socket/main.cpp"])
        self.assertNotIn("loop.hpp\n@@", self.make("diff-7"))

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
        (copy / "progress.txt").write_text("version=3\n")
        before = contents(copy)
        self.assertIn("has version '3'", self.make("hint-1", succeeds=False))
        self.assertEqual(contents(copy), before)

    def test_a_command_out_of_turn_says_what_to_do(self):
        self.assertIn("make exercise-4", self.make("check-4", succeeds=False))

    def test_an_anchor_that_has_drifted_is_an_error(self):
        gaps = self.copies / "gaps.txt"
        for gap, complaint in [("main.cpp | void renamed() {", "no line reads"),
                               ("poller.hpp | std::vector<int> poll() override {", "two lines"),
                               ("moved.hpp | int main() {", "there is no")]:
            gaps.write_text(f"@@ {gap}\n")
            self.assertIn(complaint, self.run_command(
                "common/workshop/scripts/workshop.sh", "derive", "5", self.copies / "out", gaps,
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
        self.assertNotRegex(
            rules, r"(?m)^(?!.*_stage\d.dir/all:).*all:.*(my|checked|with_ours)_stage\d")


unittest.main()
