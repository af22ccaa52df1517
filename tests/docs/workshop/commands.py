"""Usage: commands.py PAGE BUILD_FOLDER

Types the commands of a page's `console` blocks into one bash, and compares what they print.
common/workshop/exercises/README.md has the rules.
"""

import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SHOWN_PORT = "12021"
DONE = "command ended with"
SKIPPED = 77
SCREEN_LINES = 45  # What a projector shows.


def sessions(page):
    """Each command, with the lines shown after it."""
    for block in re.findall(r"(?ms)^```console\n(.*?)^```$", page.read_text()):
        for session in re.split(r"(?m)^\$ ", block)[1:]:
            command, *shown = session.splitlines()
            yield command, shown


def missing_line(shown, output):
    lines = (" ".join(line.split()) for line in output.splitlines())
    for line in shown:
        pattern = ".*".join(re.escape(part) for part in " ".join(line.split()).split("..."))
        if pattern not in ("", ".*") and not any(re.fullmatch(pattern, real) for real in lines):
            return line
    return None


class Terminals:
    """A learner's two terminals: one for a server, and one for everything else."""

    def __init__(self, build, scratch):
        self.build, self.copies, self.log = build, f"{scratch}/my copies", Path(scratch, "log")
        self.environment = {name: value for name, value in os.environ.items()
                            if not re.match(r"MAKE|MFLAGS$|ARGS$|MY$|FROM$|TIMEFORMAT$", name)}
        self.environment.update(BUILD=build, COPIES=self.copies, NO_INSTALL="1")
        self.shell = self.start(["bash"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.server, self.port, self.narration = None, None, []

    def start(self, command, **streams):
        return subprocess.Popen(command, env=self.environment, stderr=subprocess.STDOUT, text=True,
                                errors="replace", start_new_session=True, **streams)

    def localise(self, command):
        if SHOWN_PORT in command:
            assert self.port, f"no server is running for: {command}"
            command = command.replace(SHOWN_PORT, self.port)
        command = re.sub(r"(?<![\w/])my/", lambda _: shlex.quote(self.copies) + "/", command)
        return re.sub(r"(?<![\w/])build/", lambda _: shlex.quote(self.build) + "/", command)

    def as_shown(self, output):
        output = output.replace(self.copies, "my").replace(self.build, "build")
        return output.replace(f":{self.port}", f":{SHOWN_PORT}")

    def run(self, command, shown):
        print(f"{{ {self.localise(command)}\n}} </dev/null; echo \"{DONE} $?\"",
              file=self.shell.stdin, flush=True)
        output = ""
        while DONE not in output:
            output += self.shell.stdout.readline() or sys.exit("the shell has ended")
        output, _, code = self.as_shown(output).partition(DONE)
        if "NO_INSTALL is set" in output:
            print(output)
            sys.exit(SKIPPED)
        should_fail = any(re.search(r"^FAIL|error|Error", line) for line in shown)
        assert int(code) == 0 or should_fail, f"it failed with code {code}\n{output}"
        assert "warning:" not in output, f"the compiler warns\n{output}"
        assert not (line := missing_line(shown, output)), f"it did not print: {line}\n{output}"
        # A check explains every failure, so its length depends on how much is left to do.
        if not re.match(r"make (check-|doctor)", command):
            assert len(output.splitlines()) <= SCREEN_LINES, f"it fills a screen\n{output}"

    def serve(self, command, shown):
        self.stop_server()
        words = shlex.split(self.localise(command))
        if words[0] == "make":
            arguments = [word[5:] for word in words if word.startswith("ARGS=")]
            words.append(" ".join(["ARGS=--port 0", *arguments]))
        else:
            words += ["--port", "0"]
        with self.log.open("w") as log:
            self.server = self.start(words, stdin=subprocess.DEVNULL, stdout=log)
        while not (found := re.search(r"listening on .*:(\d+)\n", self.log.read_text())):
            assert self.server.poll() is None, self.log.read_text()
            time.sleep(0.02)
        self.port, self.narration = found[1], shown

    def stop_server(self):
        if self.server:
            deadline = time.monotonic() + 10  # It may not have seen its last client leave yet.
            while True:
                output = self.as_shown(self.log.read_text())
                line = missing_line(self.narration, output)
                if not line or time.monotonic() > deadline:
                    break
                time.sleep(0.02)
            os.killpg(self.server.pid, signal.SIGKILL)
            self.server.wait()
            self.server = None
            assert not line, f"the server did not print: {line}\n{output[:5000]}"

    def close(self):
        os.killpg(self.shell.pid, signal.SIGKILL)
        self.stop_server()


def main(page, build):
    signal.signal(signal.SIGALRM, lambda *_: sys.exit("the page took too long"))
    signal.alarm(280)
    commands = list(sessions(Path(page)))
    assert commands, "the page has no console block"
    with tempfile.TemporaryDirectory() as scratch:
        terminals = Terminals(build, scratch)
        try:
            for command, shown in commands:
                print(f"$ {command}", flush=True)
                if any(line.startswith("listening on") for line in shown):
                    terminals.serve(command, shown)
                else:
                    terminals.run(command, shown)
        finally:
            terminals.close()


main(*sys.argv[1:])
