"""Usage: answer.py EXERCISE BIN_FOLDER PROGRAM SOURCES [WRONG_ANSWER]

Runs an exercise's check on a program from combine.py. The solution must pass. For a wrong answer
the check must fail, and print each line that the answer's file has before its first gap.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

arguments, answer = sys.argv[1:5], Path(sys.argv[5]) if sys.argv[5:] else None
chosen = {"WRONG_" + answer.stem.replace("-", "_"): "1"} if answer else {}
check = subprocess.run(["common/workshop/tutor/explain.sh", *arguments], text=True,
                       env={**os.environ, **chosen}, stdout=subprocess.PIPE)
print(check.stdout)
if not answer:
    sys.exit(check.returncode or "ahead" in [line[:5] for line in check.stdout.splitlines()])

assert check.returncode != 0, "the wrong answer passed"
# A place is compared by its file's name alone.
output = " ".join(re.sub(re.escape(arguments[3]) + r"/(\S+):\d+:", r"\1:", check.stdout).split())
for wanted in answer.read_text().partition("@@")[0].splitlines():
    assert " ".join(wanted.split()) in output, f"expected: {wanted}"
