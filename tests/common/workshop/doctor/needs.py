"""needs.txt, which `make offline` and `make doctor` follow, has all that the workshop's pages use:
the packages of each make target that they name, each program that they run, and the libraries of
the examples that they lead to."""

import os
import re
import subprocess
from pathlib import Path

# What is on every Linux, or comes with bash or with the set-up page's first line.
ALWAYS_THERE = {"cat", "cd", "cmp", "coproc", "cp", "do", "done", "echo", "exec", "export", "for",
                "git", "grep", "head", "kill", "make", "printf", "read", "sed", "seq", "sleep",
                "sort", "tail", "time", "timeout", "uniq", "wait", "wc", "yes"}
# The targets that install more than the workshop, or that the set-up page only compares with it.
BEYOND = {"deps-all", "test-arm64"}


def rows(path):
    return [line.split() for line in Path(path).read_text().splitlines() if line[:1].isalpha()]


def groups_of(target):
    """Those that make would install for the target. It fetches nothing for one that it lacks."""
    environment = {"PATH": os.environ["PATH"]}
    recipe = subprocess.run(["make", "--dry-run", *target.split()], env=environment, text=True,
                            capture_output=True).stdout
    found = re.findall(r'(?:setup\.sh |configure\.sh "[^"]*" ")([-a-z ]+)', recipe)
    for inner in re.findall(r"(?m)^make ([-\w ]+)$", recipe):
        found += groups_of(inner)
    return set(" ".join(found).split())


def programs_in(page):
    """The first word of each command in its blocks, unless that is a path or a setting."""
    lines = []
    for kind, block in re.findall(r"(?ms)^```(console|sh)\n(.*?)^```$", page):
        lines += re.findall(r"(?m)^\$ (.*)" if kind == "console" else r"(?m)^.+", block)
    for line in lines:
        bare = re.sub(r"""'[^']*'|"[^"]*"|#.*""", "", line)
        yield from re.findall(r"(?:^|[;|]|&&)\s*([a-z][-\w]*)(?=\s|;|$)", bare)


needed = {group for row in rows("common/workshop/scripts/needs.txt") for group in row[1].split(",")}
packages = rows("common/scripts/packages.txt")
assert not (unknown := needed - {group for group, _, _ in packages}), f"no such groups: {unknown}"
installed = ALWAYS_THERE | {probe for group, _, probe in packages if group in needed}

pages = "\n".join(path.read_text() for path in Path("docs/workshop").rglob("*.md"))
targets = set(re.findall(r"(?m)(?:^|`|\$ )make ([a-z][-\w]*)", pages.replace("-N", "-3"))) - BEYOND
used = {target: groups_of(target) for target in targets}
assert "watch-node" in used["timeline-node"], "this test no longer understands the makefiles"
for target, groups in used.items():
    assert groups <= needed, f"make {target} needs {groups - needed}"

programs = set(programs_in(pages))
assert "strace" in programs, "this test no longer understands the pages"
assert programs <= installed, f"no group of needs.txt has {programs - installed}"

# Between them, the examples of chapters 11 and 12 link every optional layer.
layers = re.findall(r"(?m)^\| `fibloop::\w+` \|([^|]*)", Path("docs/library.md").read_text())
libraries = set(re.findall(r"\w[-\w]+-dev", " ".join(layers)))
assert "libssl-dev" in libraries, "this test no longer understands the library's page"
lacking = libraries - {package for group, package, _ in packages if group in needed}
assert not lacking, f"no group of needs.txt has {lacking}"
