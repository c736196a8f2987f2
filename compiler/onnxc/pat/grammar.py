"""Text to a tree of plain lists, by lark."""

from __future__ import annotations

from functools import cache
from typing import Any

import lark

from onnxc.ir import OnnxcError
from onnxc.pat.syntax import MOST_NESTING, Place, Source
from onnxc.pat.trees import Tree, grammar_text

_TERMINALS = {"_IS": "'='", "NAME": "a name", "NUMBER": "a number", "STRING": "a string", "$END": "the end of the file"}
_CLOSERS = frozenset([")", "]", "}", ",", "=>", "match", "require", "let", "when", "check", "a name", "a number"])


def tree_of(source: Source) -> Tree:
    def plain(part: Any, depth: int) -> Tree:
        if isinstance(part, lark.Token):
            return [part.type, part.start_pos, part.end_pos]
        span = getattr(part.meta, "start_pos", 0), getattr(part.meta, "end_pos", 0)
        if depth > MOST_NESTING:
            remedy = "name its parts with `let`"
            raise Place(source, *span).error("pat-syntax", "the expression is nested too deeply", remedy)
        return [str(part.data), *span, *(None if child is None else plain(child, depth + 1) for child in part.children)]

    try:
        return plain(_parser().parse(source.text), 0)
    except lark.UnexpectedInput as error:
        raise _syntax_error(source, error) from None


def tokens_of(source: Source) -> list[lark.Token]:
    """Punctuation too, which a tree leaves out. Only the parser can tell a keyword from a name."""
    parser = _parser().parse_interactive(source.text)
    try:
        tokens = parser.exhaust_lexer()
        parser.feed_token(lark.Token("$END", ""))
    except lark.UnexpectedInput as error:
        raise _syntax_error(source, error) from None
    return tokens


@cache
def _parser() -> lark.Lark:
    return lark.Lark(grammar_text(), parser="lalr", propagate_positions=True)


def _syntax_error(source: Source, error: lark.UnexpectedInput) -> OnnxcError:
    if not isinstance(error, lark.UnexpectedToken):
        start = error.pos_in_stream or 0
        found = source.text[start]
        remedy = 'close the string with " on the same line' if found == '"' else "see docs/language.md"
        return Place(source, start, start + 1).error("pat-syntax", f"unexpected character {found!r}", remedy)
    token = error.token
    start = len(source.text.rstrip()) if token.type == "$END" else token.start_pos or 0
    found = "end of the file" if token.type == "$END" else f"'{token}'"
    expected = sorted(
        _TERMINALS.get(name) or f"'{_parser().get_terminal(name).pattern.value}'"
        for name in error.accepts or error.expected
    )
    if len(expected) > 12:  # any operator would do, so name only what ends the expression
        expected = [word for word in expected if word.strip("'") in _CLOSERS] or expected
    place = Place(source, start, start + len(token))
    return place.error("pat-syntax", f"unexpected {found}", f"expected {', '.join(expected)}")
