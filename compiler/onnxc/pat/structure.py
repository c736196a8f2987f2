"""Checks that a block's `match` and `replace` lines form one connected pattern."""

from __future__ import annotations

from onnxc.diagnostics import did_you_mean
from onnxc.pat.syntax import Block, Call, Comprehension, Match, Name, is_form, names_in, options, unspread
from onnxc.rewrite.rule import Kind


def check_roots(block: Block) -> None:
    for root in block.roots:
        pattern = root.pattern
        if isinstance(pattern, Comprehension):
            if not block.replaced or len(root.targets) != 1 or root.starred:
                remedy = "write `match ys = [...]`, and then `replace *ys`"
                raise pattern.at.error("pat-pattern", "a list of roots needs one name and a `replace`", remedy)
            pattern = pattern.element
        for option in options(pattern):
            is_shared_part = block.kind is None and is_form(option, "shared")
            if not (isinstance(option, Call) or is_shared_part):
                raise option.at.error("pat-pattern", "the last `match` must be an op or a named pattern")
    if block.replaced:
        _check_replaced(block)


def check_connections(block: Block) -> None:
    matches = block.matches
    for index, statement in enumerate(matches):
        used_later = {name for other in matches[index + 1 :] for name in names_in(other.pattern)}
        if statement not in block.roots and used_later.isdisjoint(target.id for target in statement.targets):
            remedy = "name it (`match x = ...`) and use that name in a later `match`, or list it after `replace`"
            raise statement.pattern.at.error("pat-pattern", "this is not connected to the last `match`", remedy)
        later = {target.id for other in matches[index:] for target in other.targets} - {"_"}
        for part in statement.pattern.walk():
            if isinstance(part, Name) and part.id in later:
                raise part.at.error("pat-pattern", f"'{part.id}' refers to itself or to a later `match`")
    reached = _reach(block, block.root)
    for root in block.roots[1:]:
        if reached.isdisjoint(names := _reach(block, root)):
            remedy = "give them an input in common, under one name"
            raise root.pattern.at.error("pat-pattern", "this root is not connected to the roots above it", remedy)
        reached |= names


def _reach(block: Block, statement: Match) -> set[str]:
    """The names in a match and in those that it refers to, but for a comprehension's own."""
    groups = (part for part in statement.pattern.walk() if isinstance(part, Comprehension))
    names = names_in(statement.pattern) - {"_", *(name for group in groups for name in group.names)}
    return names.union(*(_reach(block, block.parts[name]) for name in names if name in block.parts))


def _check_replaced(block: Block) -> None:
    if block.kind is Kind.ADAPT:
        remedy = "make it a `rewrite`"
        raise block.replaced[0].at.error("pat-pattern", "an adapt rule replaces only the outputs of its root", remedy)
    is_list = {
        target.id: statement.starred or isinstance(statement.pattern, Comprehension)
        for statement in block.matches
        for target in statement.targets
        if target.id != "_"
    }
    seen: set[str] = set()
    for term in block.replaced:
        name = unspread(term)
        if not isinstance(name, Name) or name.id not in is_list:
            remedy = did_you_mean(name.at.text, is_list) or "name the value: `match y = ...`"
            raise name.at.error("pat-pattern", "`replace` lists names that a `match` defines", remedy)
        if is_list[name.id] != is_form(term, "spread"):
            raise term.at.error("pat-pattern", "a list is replaced as `*name`, and one value as `name`")
        if name.id in seen:
            raise name.at.error("pat-duplicate", f"'{name.id}' is replaced twice")
        seen.add(name.id)
    for root in block.roots:
        if not root.targets:
            remedy = "write `match y = ...`"
            raise root.pattern.at.error("pat-pattern", "with `replace`, each root needs a name", remedy)
