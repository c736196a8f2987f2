"""Names that hold the punctuation of a setting. Such a name goes in double quotes, and a quote in it is doubled."""

from __future__ import annotations

import re
from collections.abc import Iterable

QUOTED = r'"(?:[^"]|"")*"'
_AWKWARD = re.compile(r'[,:="]|^\s|\s$')


def unquoted(word: str) -> str:
    return word[1:-1].replace('""', '"') if re.fullmatch(QUOTED, word) else word


def split_list(text: str) -> list[str]:
    """At the commas that are not in a quoted name. The quotes stay."""
    items = re.findall(rf"(?:(?:^|(?<=[,=]))\s*{QUOTED}|[^,])+", text)
    return [item.strip() for item in items if item.strip()]


def with_quotes(text: str, names: Iterable[str], *, after: str = ",", before: str = ",") -> str:
    """Quote the model's names where they stand bare between those signs. The longest name wins.

    The end of the text counts as a comma, and so does its start.
    """
    found = sorted((name for name in names if name in text and _AWKWARD.search(name)), key=len, reverse=True)
    if not found:
        return text
    start = f"(?<![^{after}])" if after else "^"
    end = f"(?![^{before}])" if "," in before else f"(?=[{before}])"
    bare = rf"{start}(?:({'|'.join(map(re.escape, found))}){end}|{QUOTED})"
    return re.sub(bare, lambda match: '"' + match[1].replace('"', '""') + '"' if match[1] else match[0], text)
