"""Fails when the Markdown files drift from the repository.

After a line `<!-- excerpt: PATH -->`, the lines of the fenced block must stand in that file, one
after another. Indentation and blank lines do not count, and `// ...` skips ahead. Relative links
must resolve, as must the pages that the checker and the exercises send learners to.
"""

import os
import re
import unittest
from pathlib import Path
from urllib.parse import unquote

FENCE = re.compile(r"^ *(`{3,})[^\n]*\n(.*?)^ *\1$", re.MULTILINE | re.DOTALL)
MARKER = re.compile(r"^ *<!-- excerpt: (.*?) -->\s*?^(?= *\S|\Z)", re.MULTILINE)
LINK = re.compile(r'(?m)\]\(([^)\s]+)[^)]*\)|^\[[^\]]+\]: +(\S+)|(?:src|href)="([^"]+)"')


def markdown_files():
    for folder, folders, names in os.walk("."):
        if "CMakeCache.txt" in names or folder == "./my":
            folders.clear()
            continue
        folders[:] = [name for name in folders if name not in (".git", "node_modules", "build")]
        yield from (Path(folder, name) for name in names if name.endswith(".md"))


def significant_lines(text):
    return "".join(f"\n{line.strip()}" for line in text.splitlines() if line.strip()) + "\n"


def missing_part(excerpt, source):
    """The first run of the excerpt's lines that the source lacks at its place, or None."""
    source, position = significant_lines(source), 0
    for part in re.split(r"(?m)^\s*// \.\.\.\s*$", excerpt):
        lines = significant_lines(part)
        position = source.find(lines, position)
        if position < 0:
            return lines
        position += len(lines) - 1
    return None


def anchors(page):
    """The anchors that GitHub gives a page's headings."""
    found = []
    for heading in re.findall(r"(?m)^#+ +(.*)", FENCE.sub("", page.read_text())):
        slug = re.sub(r"\]\([^)]*\)|[^\w\- ]", "", heading.lower()).replace(" ", "-")
        found.append(slug)
        yield slug if found.count(slug) == 1 else f"{slug}-{found.count(slug) - 1}"


def resolves(page, link):
    path, _, anchor = unquote(link).partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or target.suffix != ".md" or anchor in anchors(target))


class Docs(unittest.TestCase):
    def test_excerpts_match_their_sources(self):
        excerpts = 0
        for page in markdown_files():
            text = page.read_text()
            examples = [range(*block.span()) for block in FENCE.finditer(text)]
            for marker in MARKER.finditer(text):
                if any(marker.start() in example for example in examples):
                    continue
                excerpts += 1
                with self.subTest(page=str(page), source=marker[1]):
                    block = FENCE.match(text, marker.end())
                    self.assertTrue(block, "a fenced block must follow the marker")
                    missing = missing_part(block[2], Path(marker[1]).read_text())
                    self.assertFalse(missing, f"the source does not have:{missing}")
        self.assertGreater(excerpts, 0)

    def test_relative_links_resolve(self):
        broken = []
        for page in markdown_files():
            prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text()))
            links = ("".join(groups) for groups in LINK.findall(prose))
            broken += [f"{page}: {link}" for link in links
                       if not re.match(r"\w+:", link) and not resolves(page, link)]
        self.assertFalse(broken, "\n" + "\n".join(broken))

    def test_the_checker_and_the_exercises_point_to_real_pages(self):
        files = [Path("common/fibbench/check/causes.hpp"),
                 *Path("common/workshop/exercises").glob("*/*.*")]
        links = {link for file in files
                 for link in re.findall(r"docs/[\w/-]+\.md(?:#[\w-]+)?", file.read_text())}
        self.assertTrue(links)
        self.assertEqual([link for link in links if not resolves(Path("README.md"), link)], [])

    def test_drift_is_noticed(self):
        source = "a\n  b\n\nc\nd\n"
        for faithful in ("a\nb\nc", "b\n// ...\nd", "// ...\nc\n// ..."):
            self.assertIsNone(missing_part(faithful, source))
        for drifted in ("a\nc", "d\n// ...\na", "a\n// ...\na", "bb"):
            self.assertIsNotNone(missing_part(drifted, source))
        self.assertFalse(resolves(Path("docs/check.md"), "#no-such-heading"))
        self.assertFalse(resolves(Path("docs/check.md"), "no-such-page.md"))


unittest.main()
