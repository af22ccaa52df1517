"""Usage: gather.py FIGURES_FOLDER PAGES_FOLDER

Lays out the book's pages for MkDocs, in the shape of the repository, whose top folder it runs in.
It starts at the README and follows the links. A source file or a folder becomes a page too, since
the book is read without the repository.
"""

import os
import re
import shutil
import sys
from pathlib import Path

import figures

# Code is matched only to be left alone: a lambda such as [](int) looks like a link.
CODE_OR_LINK = re.compile(r"(?ms)^ *```.*?^ *```$|`[^`]*`|\]\((?P<path>[^)#:\s]+)(?=[)#])")
IMAGES = (".png", ".svg")
LANGUAGES = {".cpp": "cpp", ".hpp": "cpp", ".sh": "bash", ".py": "python", ".js": "js",
             ".mjs": "js", ".html": "html", ".yml": "yaml", ".cmake": "cmake", ".txt": "text"}
BUILT = ("build", "node_modules", "__pycache__")
SLIDES = Path("docs/workshop/slides/slides.md")  # Written for Marp, so it is shown as source.


def is_prose(path: Path) -> bool:
    return path.suffix == ".md" and path != SLIDES


def place_of(path: Path) -> Path:
    """Where a file or folder of the repository is among the pages."""
    if path.is_dir():
        return path / "folder.md"
    if is_prose(path) or path.suffix in IMAGES:
        return path
    return path.with_name(f"{path.name.lstrip('.')}.md")  # MkDocs leaves out hidden files.


def in_mkdocs_dialect(text: str) -> str:
    """The pages are in GitHub's Markdown, which MkDocs reads differently in two places."""
    # It would leave the Markdown inside a folded answer as it is typed.
    text = re.sub(r"(?m)^<details>", '<details markdown="1">', text)

    # In a table's code, it would show the backslash before a bar.
    def unescape_code(row: re.Match[str]) -> str:
        return re.sub(r"`[^`]*`", lambda code: code[0].replace(r"\|", "|"), row[0])

    return re.sub(r"(?m)^\|.*", unescape_code, text)


def source_page(file: Path) -> str:
    language = "cmake" if file.name == "CMakeLists.txt" else LANGUAGES.get(file.suffix, "text")
    fence = "`" * 8  # Longer than any in the file.
    return f'# {file}\n\n{fence}{language} linenums="1"\n{file.read_text().rstrip()}\n{fence}\n'


def folder_page(folder: Path) -> str:
    """The folder's README, if it has one, and a list of its sources."""
    readme = folder / "README.md"
    text = f"{readme.read_text()}\n## Files\n\n" if readme.exists() else f"# {folder}\n\n"
    for entry in sorted(folder.iterdir()):
        if entry.suffix in LANGUAGES or (entry.is_dir() and entry.name not in BUILT):
            text += f"- [`{entry.name}`]({entry.name})\n"
    return text


class Book:
    def __init__(self, figures_folder: Path, pages: Path) -> None:
        self.figures_folder, self.pages = figures_folder, pages
        self.added: set[Path] = set()

    def add(self, path: Path) -> None:
        """Adds a file or folder of the repository, and all that it links to."""
        if path in self.added:
            return
        self.added.add(path)
        page = self.pages / place_of(path)
        page.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir():
            page.write_text(self.follow_links(folder_page(path), place_of(path)))
        elif is_prose(path):
            text = self.follow_links(in_mkdocs_dialect(path.read_text()), path)
            page.write_text(figures.embed(text, self.figures_folder, page.parent))
        elif path.suffix in IMAGES:
            shutil.copy(path, page)
        else:
            page.write_text(source_page(path))

    def follow_links(self, text: str, origin: Path) -> str:
        """Adds what the text links to, and returns it with each link pointing to that page."""
        def follow(match: re.Match[str]) -> str:
            if not match["path"]:
                return match[0]
            target = Path(os.path.normpath(origin.parent / match["path"]))
            if not target.exists() or target.is_absolute() or ".." in target.parts:
                sys.exit(f"{origin} links to {match['path']}, which is not in the repository.")
            self.add(target)
            return f"]({os.path.relpath(place_of(target), origin.parent)}"

        return CODE_OR_LINK.sub(follow, text)


if __name__ == "__main__":
    book = Book(Path(sys.argv[1]), Path(sys.argv[2]))
    for start in (Path("README.md"), Path("CHANGELOG.md")):
        book.add(start)
