"""Usage: terminal.py BUILD_FOLDER

Sits at `make workshop` in a real terminal, as a learner would.
"""

import os
import pty
import select
import shutil
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

KEYS = "q quit"


class Terminal:
    def __init__(self, copies, *settings):
        environment = {name: value for name, value in os.environ.items() if "MAKE" not in name}
        environment.update(BUILD=sys.argv[1], COPIES=str(copies), NO_INSTALL="1")
        self.screen, self.device = pty.openpty()
        self.unread = ""
        self.make = subprocess.Popen(["setsid", "--ctty", "--wait", "make", "workshop", *settings],
                                     env=environment, stdin=self.device, stdout=self.device,
                                     stderr=self.device)

    def press(self, key):
        os.write(self.screen, key.encode())

    def expect(self, *texts):
        deadline = time.monotonic() + 200
        for text in texts:
            while text not in self.unread:
                assert time.monotonic() < deadline, f"it did not show: {text}"
                if select.select([self.screen], [], [], 1)[0]:
                    shown = os.read(self.screen, 65536).decode(errors="replace")
                    print(shown.replace("\x1b", "ESC"), end="", flush=True)
                    self.unread += shown
                else:
                    assert self.make.poll() is None, f"it ended without showing: {text}"
            self.unread = self.unread.partition(text)[2]

    def expect_end(self):
        self.make.wait(60)
        assert termios.tcgetattr(self.device)[3] & termios.ECHO, "it left the terminal's echo off"


with tempfile.TemporaryDirectory(prefix="my copies ") as scratch:
    copy = Path(scratch, "stage1")
    terminal = Terminal(scratch)
    terminal.expect("[1] 2 3", "Exercise 1", "TODO 1", "FAIL  one-request", KEYS)
    terminal.press("h")
    terminal.expect("Hint 1:", KEYS)

    (copy / "main.cpp").write_text("#error half edited\n")
    terminal.expect("half edited", "does not compile yet", KEYS)
    terminal.press("r")
    terminal.expect("[y/n]")
    terminal.press("n")
    terminal.expect("It stays as it is")
    terminal.press("r")
    terminal.expect("[y/n]")
    terminal.press("y")
    terminal.expect("is the starter again")
    assert "half edited" in next(Path(scratch).glob("backups/*/main.cpp")).read_text()

    # The solution, with a function that only an added file defines.
    shutil.copy("stage1_blocking/blocking_socket.hpp", copy)
    (copy / "added.cpp").write_text("int added() { return 0; }\n")
    (copy / "main.cpp").write_text(Path("stage1_blocking/main.cpp").read_text()
                                   + "int added();\nconst int zero = added();\n")
    terminal.expect("Exercise 1 is solved", KEYS)
    terminal.press("l")
    terminal.expect("serve one client", "solved", "take turns", "not started", KEYS)
    terminal.press("n")
    terminal.expect("1* [2] 3", "Exercise 2")
    terminal.press("q")
    terminal.expect_end()

    terminal = Terminal(scratch)
    terminal.expect("1* [2] 3")
    terminal.press("\x03")
    terminal.expect_end()

    # Someone joins late. Their editor saves by renaming, and they break a file of stage 6.
    copy = Path(scratch, "stage7")
    terminal = Terminal(scratch, "FROM=7")
    terminal.expect("6 [7] 8", "FAIL  settle", KEYS)
    away = Path(scratch, "away")
    for _ in range(3000):
        (copy / "main.cpp").rename(away)
        away.rename(copy / "main.cpp")
        time.sleep(0.0005)
    for name in "promise.hpp", "await.hpp":
        shutil.copy(Path("common/workshop/stage7_promises", name), copy)
    (copy / "timer_queue.hpp").write_text((copy / "timer_queue.hpp").read_text() + "// Harmless.\n")
    loop = copy / "loop.hpp"
    loop.write_text(loop.read_text().replace("ready_.push_back(std::move(callback))", "callback()"))
    terminal.expect("The fault lies in an earlier file of yours: with our loop.hpp,", KEYS)
    terminal.press("q")
    terminal.expect_end()
