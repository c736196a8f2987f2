"""Which traits exist. The built-in dialect files declare theirs by listing them, and a user's file in `own_traits`."""

from __future__ import annotations

from collections.abc import Collection

from onnxc.diagnostics import Diagnostic, Severity, did_you_mean
from onnxc.schema.dialect import Dialect


def listed_traits(dialects: Collection[Dialect]) -> set[str]:
    return {trait for dialect in dialects for trait in dialect.traits}


def note_undeclared_traits(dialects: Collection[Dialect], built_in: set[str]) -> None:
    """No more than a note, since a user's rule may ask for a trait of any name."""
    declared = built_in.union(*(dialect.own_traits for dialect in dialects))
    for dialect in dialects:
        for trait, place in dialect.traits.items():
            if trait not in declared:
                message = f"'{trait}' is not a declared trait, so no built-in pass or rule acts on it"
                own = f'if it is for your own rules, begin the file with: own_traits = ["{trait}"]'
                remedy = did_you_mean(trait, sorted(declared)) or own
                dialect.notes.append(Diagnostic("unknown-trait", message, place, remedy, Severity.NOTE))
