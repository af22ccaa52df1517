"""A MkDocs hook that fails the build if a link leads to no page, or to no anchor on its page."""

import os
import sys
from html.parser import HTMLParser
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit


class Page(HTMLParser):
    """The anchors and links of an HTML file."""

    def __init__(self, file: Path) -> None:
        super().__init__()
        self.anchors: set[str] = set()
        self.links: set[str] = set()
        self.feed(file.read_text())

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.anchors.update(value for name, value in attrs if value and name == "id")
        self.links.update(value for name, value in attrs if value and name in ("href", "src"))


def on_post_build(config: Any) -> None:
    site = Path(config.site_dir)
    pages = {file: Page(file) for file in site.rglob("*.html")}

    def resolves(origin: Path, link: str) -> bool:
        url = urlsplit(link)
        if url.scheme:
            return True
        target = Path(os.path.normpath(origin.parent / unquote(url.path))) if url.path else origin
        if url.fragment:
            return target in pages and unquote(url.fragment) in pages[target].anchors
        return target.is_file()

    broken = [f"{file.relative_to(site)} has a broken link: {link}"
              for file, page in pages.items() for link in page.links if not resolves(file, link)]
    if broken:
        sys.exit("\n".join(sorted(broken)))
