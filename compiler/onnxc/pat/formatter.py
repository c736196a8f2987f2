"""Lays a .pat file out. Only white space changes, and a statement keeps its line breaks while its lines fit."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from onnxc.ir import Diagnostic, OnnxcError
from onnxc.pat.grammar import tokens_of
from onnxc.pat.syntax import Source
from onnxc.schema.text_files import read_text
from onnxc.serde.atomic import write_atomically

WIDTH = 120
_ENCODINGS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")
_ITEMS = ("private", "from", "family", "pattern", "define", "adapt", "rewrite", "repair", "illegal", "}")
_STATEMENTS = ("match", "replace", "require", "prefer", "let", "when", "=>", "check", "allow")
_OPERAND_ENDS = ("NAME", "NUMBER", "STRING", ")", "]", "?")
_BREAK_BEFORE = {"else": 1, "|": 3, "for": 3, "if": 3, "or": 4, "and": 5, "+": 6, "-": 6, "==": 6, "*": 7, "/": 7}
_BREAK_AFTER = {"=>": 1, ",": 2}
"""What a line break costs. Each bracket around it adds 10."""


@dataclass
class _Word:
    text: str
    kind: str
    """NAME, NUMBER or STRING, or else the text."""
    gap: str
    """The white space and comments before it."""
    depth: int
    space: str = " "


def format_file(path: Path, *, write: bool) -> bool:
    """Whether the layout changes. The encoding, the line ends and a link to the file stay."""
    text, old = format_text(Source(str(path), read_text(path))), path.read_bytes()
    marked = [name for name in _ENCODINGS if old.startswith("\ufeff".encode(name))]
    encoding = marked[0] if marked else "utf-8"
    end, *others = set(re.findall(r"\r\n?|\n", old.decode(encoding))) or {"\n"}
    if others:
        raise OnnxcError(Diagnostic("pat-format", "the file mixes line ends", str(path), "save it with one kind"))
    new = ("\ufeff" * bool(marked) + text.replace("\n", end)).encode(encoding)
    if write and new != old:
        write_atomically(path.resolve(), [new])
    return new != old


def format_text(source: Source) -> str:
    text, last = "", ""
    for words in _statements(source):
        first = words[0]
        indent = 2 * (first.kind in _STATEMENTS)
        lead = _line_break(first.gap, 2 if first.kind == "}" else indent, is_first=not text)
        lead = lead[1:] if last == "{" and lead.startswith("\n\n") else lead
        lines = _lines(words, indent, refill=False)
        if any(len(line) > WIDTH for _, line in lines):
            lines = _lines(words, indent, refill=True)
        text += (lead.rstrip("\n") + "\n" if first.kind in ("}", "") else lead) + "".join(map("".join, lines))
        last = words[-1].kind
    return text.lstrip("\n")


def _statements(source: Source) -> Iterator[list[_Word]]:
    """The heads of items, their statements, their closing braces, and an empty word for the end of the file."""
    words: list[_Word] = []
    brackets, end = "", 0
    for token in tokens_of(source):
        kind = token.type if token.type in _OPERAND_ENDS else str(token)
        word = _Word(str(token), kind, source.text[end : token.start_pos], len(brackets))
        kinds = [earlier.kind for earlier in words] if kind in _ITEMS + _STATEMENTS else []
        if kinds and kinds != ["private"] and not (kind == "=>" and kinds[0] == "when" and kind not in kinds):
            yield words
            words = []
        if words and _is_tight(words, word, brackets[-1:]):
            word.space = ""
        words.append(word)
        brackets = brackets[:-1] if kind in (")", "]") else brackets + kind * (kind in ("(", "["))
        end = token.end_pos or 0
    yield from filter(None, [words, [_Word("", "", source.text[end:], 0)]])


def _is_tight(words: list[_Word], word: _Word, bracket: str) -> bool:
    before, kind = words[-1].kind, word.kind
    if kind in (",", ")", "]", "?", ":", "@") or before in ("(", "[", "@"):
        return True
    if before == "," and bracket == "[":  # both `f32[2,3]` and `[a, b]` are usual
        return not word.gap or ("\n" in word.gap and kind == words[-2].kind == "NUMBER")
    is_prefix = before == "**" or (before in ("-", "*") and words[-2].kind not in _OPERAND_ENDS)
    is_applied = kind in ("(", "[", "**") and before in _OPERAND_ENDS
    return is_prefix or is_applied or (bool(bracket) and (before in ("=", ":") or kind == "="))


def _lines(words: list[_Word], indent: int, *, refill: bool) -> list[tuple[str, str]]:
    """Each line of a statement, after the line break and comments that lead to it."""
    lines: list[tuple[str, str]] = []
    margins, margin, start = [indent], indent, 0
    while start < len(words):
        line, ends, stop = " " * margin + words[start].text, {}, start + 1
        while stop < len(words) and not _keeps_break(words[stop - 1], words[stop], refill):
            ends[stop] = line
            line += words[stop].space + words[stop].text
            stop += 1
        if refill and len(line) > WIDTH:
            costs = [(cost, -at) for at, part in ends.items() if (cost := _cost(words[at - 1], words[at], part))]
            stop = -min(costs)[1] if costs else stop
        lines.append((_line_break(words[start].gap, margin, blanks=False) if start else "", ends.get(stop, line)))
        for word in words[start + 1 : stop + 1]:  # what is in a bracket goes deeper than the line that opens it
            margins = [*margins, margin][: word.depth + 1]
        start, margin = stop, margins[-1] + 2
    return lines


def _keeps_break(before: _Word, word: _Word, refill: bool) -> bool:
    return "\n" in word.gap and (not refill or "#" in word.gap or "=>" in (before.kind, word.kind))


def _cost(before: _Word, word: _Word, line: str) -> int | None:
    """Of ending the line between two words. A very short line is a poor choice, and one that is too long the last."""
    cost = _BREAK_BEFORE.get(word.kind) if before.kind in _OPERAND_ENDS else _BREAK_AFTER.get(before.kind)
    if cost is None or line.strip() == "=>":
        return None
    if len(line) > WIDTH:
        return 10_000 + len(line)
    return cost + 10 * word.depth + 25 * (cost > 1 and len(line) < WIDTH // 3)


def _line_break(gap: str, indent: int, *, is_first: bool = False, blanks: bool = True) -> str:
    """The comment at the end of a line, and those on lines of their own, with single blank lines between."""
    trailing, *own = (line.strip() for line in ("\n" * is_first + gap).split("\n"))
    own = own if own and own[-1] else own[:-1]
    text = f"  {trailing}" * bool(trailing) + "".join(f"\n{' ' * indent}{line}".rstrip(" ") for line in own) + "\n"
    return re.sub(r"\n{2,}", "\n\n" if blanks else "\n", text)
