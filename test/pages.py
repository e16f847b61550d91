"""Reads the fenced code of the README and the docs."""

import re
import textwrap
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_HEADING_OR_CODE = re.compile(r"^#+ ([^\n]*)|^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


class Snippet(NamedTuple):
    page: str
    heading: str
    language: str
    text: str


def _read():
    for page in PAGES:
        heading = ""
        for title, language, text in _HEADING_OR_CODE.findall(page.read_text()):
            heading = title or heading
            if text:
                yield Snippet(page.name, heading, language, textwrap.dedent(text))


SNIPPETS = list(_read())
# test/models/test_recipes.py runs the Python of these, which needs other libraries.
RECIPE_PAGES = ("libraries.md", "training.md")


def python_by(key, pages):
    """The Python of these pages, joined for each "page" or each "heading"."""
    joined = {}
    for snippet in SNIPPETS:
        if snippet.language == "python" and snippet.page in pages:
            name = getattr(snippet, key)
            joined[name] = joined.get(name, "") + snippet.text
    return joined
