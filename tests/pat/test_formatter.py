"""`onnxc pat format`, and the grammar for editors."""

import json
import random
import re
from importlib.resources import files
from pathlib import Path

import pytest

from onnxc.cli import main
from onnxc.pat.formatter import WIDTH, format_text
from onnxc.pat.parser import CONSTANTS
from onnxc.pat.syntax import Source
from onnxc.pat.trees import cached_tree, fresh_tree, grammar_text
from onnxc.schema.text_files import files_under, read_text

BUILT_IN = list(files_under(files("onnxc.patterns"), ".pat"))
PIECE = re.compile(r'"(?:[^"\\\n]|\\.)*"|#.*|\s+')
UNTIDY = "# é\nrewrite r{match Neg( Neg(x) )=>x\n}"
TIDY = "# é\nrewrite r {\n  match Neg(Neg(x))\n  => x\n}\n"


def formatted(text):
    return format_text(Source("rules.pat", text))


def meaning(text, parse=fresh_tree):
    def bare(tree):
        name, start, end, *children = tree
        return [name, *(child and bare(child) for child in children)] if name.islower() else text[start:end]

    return bare(parse(Source("rules.pat", text)))


def comments(text):
    return [piece.rstrip() for piece in PIECE.findall(text) if piece.startswith("#")]


def scrambled(text, rng):
    """With other white space, and comments in the middle of statements."""

    def gap(found):
        if not found[0].isspace():
            return found[0] + "\n" * found[0].startswith("#")
        return rng.choices([" ", "\t ", "\n", "\n\n\n", " # a\n", "\n\n  # b \n\n"], [60, 9, 4, 1, 1, 1])[0]

    return PIECE.sub(gap, text)


@pytest.mark.parametrize("file", BUILT_IN, ids=lambda file: file.name)
def test_meaning_and_comments_stay_and_a_second_run_changes_nothing(file):
    text = scrambled(read_text(file), random.Random(file.name))
    once = formatted(text)
    assert meaning(once) == meaning(read_text(file), cached_tree)
    assert comments(once) == comments(text)
    assert formatted(once) == once
    assert all(len(line) <= WIDTH or '"' in line or "#" in line for line in once.splitlines())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        ("\n\n  # alone  \n\n", "# alone\n"),
        ("family F=A|B @ 6 # end", "family F = A | B@6  # end\n"),
        (
            "define f(prefer){\n\nlet y=-prefer [ 1 : ]*2 ** -1\n\n\n# why\n"
            "when not(y)=>Add(* y,k = [1,2, 3])\n#last\n\n}",
            "define f(prefer) {\n  let y = -prefer[1:] * 2**-1\n\n  # why\n"
            "  when not (y) => Add(*y, k=[1,2, 3])\n  #last\n}\n",
        ),
        (
            f'define f(x) {{ prefer {"x" * 60} and {"y" * 40} else "it is too long" => x }}',
            f'define f(x) {{\n  prefer {"x" * 60} and {"y" * 40}\n    else "it is too long"\n  => x\n}}\n',
        ),
    ],
)
def test_layout(text, expected):
    assert formatted(text) == expected


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"), [("", "utf-8"), *(("\ufeff", f"utf-{n}") for n in (8, "16-be", "32-le"))]
)
def test_a_file_keeps_its_encoding_and_line_ends(tmp_path, end, mark, encoding):
    before, after = ((mark + text.replace("\n", end)).encode(encoding) for text in (UNTIDY, TIDY))
    (file := tmp_path / "rules.pat").write_bytes(before)
    assert (main(["pat", "format", "--check", str(tmp_path)]), file.read_bytes()) == (1, before)
    assert (main(["pat", "format", str(tmp_path)]), file.read_bytes()) == (0, after)
    assert main(["pat", "format", "--check", str(file)]) == 0


@pytest.mark.parametrize(
    ("data", "code"),
    [(b"rewrite r {", "pat-syntax"), (b"# a\r\nfamily F=A\n", "pat-format"), (b"# \xe9\nfamily F=A", "bad-encoding")],
)
def test_a_bad_file_is_left_and_the_others_are_formatted(tmp_path, capsys, data, code):
    (tmp_path / "a.pat").write_bytes(data)
    (tmp_path / "b.pat").write_bytes(UNTIDY.encode())
    assert main(["pat", "format", str(tmp_path)]) == 1
    assert code in capsys.readouterr().err
    assert [file.read_bytes() for file in sorted(tmp_path.iterdir())] == [data, TIDY.encode()]


def test_editors_know_the_grammars_words():
    folder = Path(__file__).parents[2] / "tools/vscode"
    (entry,) = json.loads((folder / "package.json").read_text())["contributes"]["grammars"]
    rules = json.loads((folder / entry["path"]).read_text())["patterns"]

    def words(*scopes):
        lists = (
            re.fullmatch(r"\\b\(([\w|]+)\)\\b", rule["match"]) for rule in rules if rule["name"].startswith(scopes)
        )
        return {word for found in lists if found for word in found[1].split("|")}

    assert words("keyword") == set(re.findall(r'"([a-z]+)"', grammar_text()))
    assert words("constant", "support") == set(CONSTANTS)
