"""Brings into the built manual the notebook, and the files outside `docs/`, so that their links are checked too."""

import json
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[1]
NOTEBOOK = "docs/guides/python.ipynb"
# From a file's path in the repository to its path in the manual.
MOVED = {
    "README.md": "overview.md",
    "CHANGELOG.md": "changelog.md",
    NOTEBOOK: "guides/python.md",
    "LICENSE": "license.txt",
    **{f"config/{path.name}": f"config/{path.name}" for path in (ROOT / "config").glob("*.*")},
}
RELATIVE_LINK = re.compile(r"(?<=\]\()(?![a-z]+:|/)[^)#\s]+")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for source, target in MOVED.items():
        files.append(File.generated(config, target, abs_src_path=str(ROOT / source)))
    return files


def on_page_read_source(page: Page, **_: Any) -> str | None:
    if page.file.src_uri != MOVED[NOTEBOOK]:
        return None
    cells = json.loads((ROOT / NOTEBOOK).read_bytes())["cells"]
    first, *rest = (block for cell in cells for block in _blocks(cell))
    return "\n\n".join([first, f'<a href="{posixpath.basename(NOTEBOOK)}" download>Download the notebook</a>', *rest])


def _blocks(cell: dict[str, Any]) -> Iterator[str]:
    source = "".join(cell["source"])
    yield source if cell["cell_type"] == "markdown" else f"```python\n{source}\n```"
    for output in cell.get("outputs", ()):
        if picture := output.get("data", {}).get("image/png"):
            yield f"![The plot that this code draws](data:image/png;base64,{picture.strip()})"
        else:
            yield f"```{{.text .output}}\n{''.join(output.get('text') or output['data']['text/plain']).rstrip()}\n```"


def on_page_markdown(markdown: str, page: Page, **_: Any) -> str:
    """Links are written to work on a code host. This points them at the same files in the manual."""
    here = page.file.src_uri
    source = next((source for source, target in MOVED.items() if target == here), f"docs/{here}")

    def moved(link: re.Match[str]) -> str:
        path = posixpath.normpath(posixpath.join(posixpath.dirname(source), link[0]))
        if path not in MOVED and not path.startswith("docs/"):
            return f"../{link[0]}"
        return posixpath.relpath(MOVED.get(path, path.removeprefix("docs/")), posixpath.dirname(here) or ".")

    return RELATIVE_LINK.sub(moved, markdown)
