"""Brings into the built manual the files that lie outside `docs/`, so that their links are checked too."""

import posixpath
import re
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[1]
# From a file's path in the repository to its path in the manual.
OUTSIDE = {
    "README.md": "overview.md",
    "CHANGELOG.md": "changelog.md",
    "LICENSE": "license.txt",
    **{f"config/{path.name}": f"config/{path.name}" for path in (ROOT / "config").glob("*.*")},
}
RELATIVE_LINK = re.compile(r"(?<=\]\()(?![a-z]+:|/)[^)#\s]+")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for source, target in OUTSIDE.items():
        files.append(File.generated(config, target, abs_src_path=str(ROOT / source)))
    return files


def on_page_markdown(markdown: str, page: Page, **_: Any) -> str:
    """Links are written to work on a code host. This points them at the same files in the manual."""
    here = page.file.src_uri
    source = next((source for source, target in OUTSIDE.items() if target == here), f"docs/{here}")

    def moved(link: re.Match[str]) -> str:
        path = posixpath.normpath(posixpath.join(posixpath.dirname(source), link[0]))
        if path not in OUTSIDE and not path.startswith("docs/"):
            return f"../{link[0]}"
        return posixpath.relpath(OUTSIDE.get(path, path.removeprefix("docs/")), posixpath.dirname(here) or ".")

    return RELATIVE_LINK.sub(moved, markdown)
