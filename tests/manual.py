"""Reads the examples of the manual, and follows them."""

import re
import shlex
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"


def blocks(page):
    """Each fenced block, as the file name on the line before it (if any), its language and its text."""
    return re.findall(r"(?ms)(?:^`(\S+)`:\n\n)?^```(\w*)\n(.*?)^```$", (DOCS / page).read_text())


def follow(page, onnxc_command, write):
    """Writes a page's files, runs its `$ onnxc` commands and counts them. Each line shown must start a printed one."""
    commands = 0
    for name, language, text in blocks(page):
        if name:
            write(name, text)
        session = text.replace("\\\n", "") if language == "console" else ""
        for command, shown in re.findall(r"(?m)^\$ onnxc (.*)\n((?:[^$].*\n)*)", session):
            status, out, err = onnxc_command(*shlex.split(command, comments=True))
            assert status == command.endswith("# exits 1"), err
            for line in shown.splitlines():
                assert any(printed.startswith(line) for printed in (out + err).splitlines()), out + err
            commands += 1
    return commands
