"""Puts what the build has recorded into the chapters.

A line `<!-- book: timeline-3.html -->` marks the place, and a reader of the repository sees nothing
there.
"""

import re
import shutil
from pathlib import Path

MARKER = re.compile(r"(?m)^<!-- book: (\S+) -->$")


def timeline(name: str) -> str:
    return (f"Here is a recorded run. Step through it with Next and Back, or [open it full size]"
            f"({name}).\n\n"
            f'<iframe class="timeline" src="{name}" title="The timeline" loading="lazy"></iframe>')


def embed(text: str, figures_folder: Path, page_folder: Path) -> str:
    """Returns the text with a figure for each marker, and copies their files beside the page."""
    def figure(marker: re.Match[str]) -> str:
        name = marker[1]
        shutil.copy(figures_folder / name, page_folder)
        return timeline(name)

    return MARKER.sub(figure, text)
