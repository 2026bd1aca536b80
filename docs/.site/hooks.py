"""The README is the manual's first page, and its table of pages is the menu."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

README = Path(__file__).parents[2] / "README.md"


def on_config(config: MkDocsConfig) -> None:
    listed = re.findall(r"\(docs/([\w-]+\.md)\)", README.read_text("utf-8").partition("\n## Manual")[2])
    config.nav = ["index.md", *dict.fromkeys(listed)]


def on_files(files: Files, config: MkDocsConfig) -> None:
    text = README.read_text("utf-8").replace("](docs/", "](").replace("[MIT licence](LICENSE)", "MIT licence")
    files.append(File.generated(config, "index.md", content=text))
