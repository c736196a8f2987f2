"""Fuzzes the loading of .pat files: whatever the text, the only failure is an error with a place.

python -m tools.fuzz_patterns [COUNT]
"""

from __future__ import annotations

import argparse
import random
import re
import sys
from collections import Counter

from onnxc import OnnxcError
from onnxc.pat.checks import check_module
from onnxc.pat.library import builtin_modules
from onnxc.pat.modules import Loader
from onnxc.pat.rule import rules_of
from onnxc.pat.syntax import Source
from onnxc.schema import Registry

_TOKEN = re.compile(r'"[^"\n]*"|[\w.]+|=>|\*\*|\S')
_ODD = ["\0", '"', "\\", "é", "1e999", "9" * 5000, "(" * 500, "- " * 500, "@", "@0", "_", "a.b", "*", "|", "?", "none"]


def samples() -> list[list[str]]:
    """The built-in items as tokens. Imports are left out, so that no mutant runs a module's code."""
    texts = (re.sub(r"(?m)#.*|^from .*", "", m.blocks[0].name.at.source.text) for m in builtin_modules() if m.blocks)
    return [_TOKEN.findall(item) for text in texts for item in text.split("\n\n") if item.strip()]


def mutate(items: list[list[str]], rng: random.Random) -> str:
    tokens = list(rng.choice(items))
    for _ in range(rng.randint(1, 2)):
        at, donor = rng.randrange(len(tokens) + 1), rng.choice([tokens, *rng.choices(items), _ODD]) or _ODD
        start = rng.randrange(len(donor))
        tokens[at : at + rng.choice([0, 1, 1, 3])] = donor[start : start + rng.choice([0, 1, 1, 4])]
    return " ".join(tokens)


def fuzz(count: int) -> Counter[str]:
    items, registry, tally = samples(), Registry(), Counter[str]()
    for seed in range(count):
        try:
            module = Loader().text(Source("fuzz.pat", mutate(items, random.Random(seed))))
            check_module(module, registry)
            for rule in rules_of(module):
                rule.fits(frozenset())
            tally["loaded"] += 1
        except OnnxcError as error:
            located = all(re.fullmatch(r"fuzz\.pat:\d+:\d+", found.path) for found in error.diagnostics)
            tally["located error" if located else f"no place on seed {seed}"] += 1
        except Exception as error:
            tally[f"{type(error).__name__} on seed {seed}"] += 1
    return tally


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", nargs="?", type=int, default=20_000)
    result = fuzz(parser.parse_args().count)
    print(dict(result))
    sys.exit(set(result) != {"loaded", "located error"})
