"""MkDocs hooks that make the book work from disk, with no server.

A page that is opened from a file may load scripts, but may neither fetch a file nor start a worker
from one. The theme's search does both, so its index and its worker are handed to it in a script.
"""

import json
from pathlib import Path
from typing import Any


def on_config(config: Any) -> None:
    config.theme.static_templates.clear()  # The 404 page and the site map are a server's business.


def on_post_build(config: Any) -> None:
    site = Path(config.site_dir)
    index = site / "search/search_index.json"
    [worker] = site.glob("assets/javascripts/workers/search.*.min.js")
    (site / "search/search_index.js").write_text(
        f"var __index = {index.read_text()};\n"
        f"var searchWorker = {json.dumps(worker.read_text())};\n")
