"""Matches CHECK lines against text, in the manner of LLVM's FileCheck."""

import re

_SPECIAL = re.compile(r"\{\{(.*?)\}\}(?!\})|\[\[([A-Za-z_]\w*)(?::(.*?))?\]\](?!\])")


class CheckError(AssertionError):
    pass


def check(directives, text):
    """Each directive has a `mode` ("", "NEXT", "NOT" or "COUNT-n"), a pattern as its `text`, and a `place`."""
    lines = [_squeezed(line) for line in text.splitlines()]
    captured, start, forbidden = {}, 0, []

    def fail(directive, problem):
        raise CheckError(f"{directive.place}: {directive.name}: {directive.text}\n{problem} in:\n{text}")

    def search(directive, begin, end):
        pattern = _regex(directive.text, captured)
        found = ((index, pattern.search(lines[index])) for index in range(begin, min(end, len(lines))))
        return next(((index, match) for index, match in found if match), (None, None))

    def check_gap(end):
        for directive in forbidden:
            if (index := search(directive, start, end)[0]) is not None:
                fail(
                    directive, f"is also on line {index + 1}" if directive.mode != "NOT" else f"is on line {index + 1}"
                )
        forbidden.clear()

    for directive in directives:
        if directive.mode == "NOT":
            forbidden.append(directive)
            continue
        is_counted = directive.mode.startswith("COUNT")
        for _ in range(int(directive.mode.removeprefix("COUNT-")) if is_counted else 1):
            index, match = search(directive, start, start + 1 if directive.mode == "NEXT" else len(lines))
            if index is None:
                fail(directive, f"is not {'on' if directive.mode == 'NEXT' else 'on or after'} line {start + 1}")
            check_gap(index)
            captured |= match.groupdict()
            start = index + 1
        if is_counted:
            forbidden.append(directive)
    check_gap(len(lines))


def _squeezed(line):
    return " ".join(line.split())


def _regex(pattern, captured):
    """Plain text, but for `{{regex}}`, `[[name:regex]]`, and `[[name]]`, which repeats what that captured."""
    pattern, parts, done = _squeezed(pattern), [], 0
    for match in _SPECIAL.finditer(pattern):
        regex, name, definition = match.groups()
        parts.append(re.escape(pattern[done : match.start()]))
        if regex is not None:
            parts.append(f"(?:{regex})")
        elif definition is not None:
            parts.append(f"(?P<{name}>{definition})")
        elif f"[[{name}:" in pattern[:done]:
            parts.append(f"(?P={name})")
        elif name in captured:
            parts.append(re.escape(captured[name]))
        else:
            raise CheckError(f"nothing has captured [[{name}]]")
        done = match.end()
    return re.compile("".join(parts) + re.escape(pattern[done:]))
