"""Usage: answer.py N BIN_FOLDER PROGRAM [WRONG_ANSWER]

Runs exercise N's check on a program. It must pass or, for a wrong answer, the first failure that a
learner would see must be the first line of that file.
"""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

number, bin_folder, program, *wrong_answer = sys.argv[1:]
settings = Path(f"docs/workshop/exercises/{number}/exercise.txt").read_text()
wanted = Path(wrong_answer[0]).read_text().splitlines()[0] if wrong_answer else "no failure"

with subprocess.Popen(["bash", "-c", re.search(r"(?m)^check *= *(.*)", settings)[1]],
                      env={**os.environ, "BIN": bin_folder, "PROGRAM": program},
                      stdout=subprocess.PIPE, text=True, start_new_session=True) as check:
    for line in check.stdout:
        print(line, end="")
        if line.startswith("FAIL"):
            os.killpg(check.pid, signal.SIGTERM)  # The later probes only take time.
            sys.exit(0 if line.split() == wanted.split() else f"expected: {wanted}")
sys.exit("the wrong answer was not diagnosed" if wrong_answer else check.returncode)
