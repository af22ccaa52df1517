"""Puts what the build has recorded and measured into the chapters.

A line `<!-- book: timeline-3.html -->` marks the place, and a reader of the repository sees nothing
there.
"""

import re
import shutil
from datetime import date
from pathlib import Path

MARKER = re.compile(r"(?m)^<!-- book: (\S+) -->$")


def timeline(file: Path) -> str:
    return ("Here is a recorded run. Step through it with Next and Back, or "
            f"[open it full size]({file.name}).\n\n"
            f'<iframe class="timeline" src="{file.name}" title="Timeline"></iframe>')


def chart(file: Path) -> str:
    measured = date.fromtimestamp(file.stat().st_mtime)
    return (f"![The round trip of each server, alone and among idle clients]({file.name})\n\n"
            f"`fibbench compare` measured this on {measured}, on the machine that built this book. "
            "Each client asks once and stays, and then one of them keeps asking.")


def embed(text: str, figures_folder: Path, page_folder: Path) -> str:
    """Returns the text with a figure for each marker, and copies their files beside the page."""
    def figure(marker: re.Match[str]) -> str:
        file = figures_folder / marker[1]
        shutil.copy(file, page_folder)
        return chart(file) if file.suffix == ".svg" else timeline(file)

    return MARKER.sub(figure, text)
