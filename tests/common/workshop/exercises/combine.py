"""Usage: combine.py EXERCISE FOLDER WRONG_ANSWER...

Fills a folder with an exercise's real sources and all of its wrong answers. A function runs a wrong
body if the environment has a variable named after that answer's file, and otherwise the real one.
"""

import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

exercise, folder, *answers = sys.argv[1:]
branches = defaultdict(str)
for answer in map(Path, answers):
    for anchor, body in re.findall(r"(?ms)^(@@ .*?)\n(.*?)(?=^@@ |\Z)", answer.read_text()):
        variable = "WRONG_" + answer.stem.replace("-", "_")
        branches[anchor] += f'    if (std::getenv("{variable}")) {{\n{body}    }} else\n'

Path(folder).mkdir(exist_ok=True)
gaps = Path(folder, "gaps.txt")
gaps.write_text("".join(f"{anchor}\n{wrong}    {{\n@@\n    }}\n"
                        for anchor, wrong in branches.items()))
subprocess.run(["common/workshop/scripts/workshop.sh", "derive", exercise, folder, gaps],
               check=True)
