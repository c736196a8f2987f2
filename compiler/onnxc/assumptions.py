"""What a rewrite may take for granted about a model's inputs. docs/assumptions.md says who relies on each."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sized

from onnxc.diagnostics import Diagnostic, Severity, did_you_mean

MEANINGS = {
    "nonempty": "no dynamic dim of an input is 0, unless it is a cache's",
    "finite-scores": "attention scores hold no NaN or infinity, other than a mask's -inf",
    "binary-masks": "an integer attention mask holds only 0 and 1",
    "unmasked-rows": "no query has every key masked",
    "unread-masked-rows": "nothing depends on the result for a query whose keys are all masked, and a fill of "
    "-8000 hides a key",
    "size-free-constants": "no constant was computed from the old size of a dim that is changed",
    "right-padded": "a padding mask is one or more ones and then zeros",
    "nonnegative-ids": "no index into a table of embeddings is negative",
    "even-neighbours": "a convolution's input is finite, and an error of 2e-5 of its largest results nearby "
    "does no harm",
    "small-integers": "each integer fits the type that the toolchain has in place of its own",
    "ordered-comparisons": "no comparison or choice meets a NaN, or one infinity on both sides",
}
DEFAULTS = frozenset({"nonempty", "finite-scores", "binary-masks"})
NONE = "none"
"""In a list of assumptions, this drops the defaults."""


def checked(name: str, *also: str) -> str:
    """Raises ValueError unless `name` is an assumption, or one of `also`."""
    known = [*MEANINGS, *also]
    if name not in known:
        advice = did_you_mean(name, known) or f"the choices are {', '.join(known)}"
        raise ValueError(f"there is no assumption '{name}'; {advice}")
    return name


def allowed(given: Iterable[str], of_target: Iterable[str] = ()) -> frozenset[str]:
    """The user's list adds to the defaults and to the target's, unless it says `none`."""
    names = frozenset(given)
    return names - {NONE} if NONE in names else names.union(DEFAULTS, of_target)


def summary(used: Mapping[str, Sized]) -> Diagnostic:
    """The one note on the assumptions that were used, each in the given places."""
    clauses = [f"{MEANINGS[name]} ({name}, {_places(len(used[name]))})" for name in MEANINGS if name in used]
    remedy = "if that may not hold, give --assume=none, and after it the assumptions that do"
    return Diagnostic("assumed", f"the result holds if {', and if '.join(clauses)}", "", remedy, Severity.NOTE)


def _places(count: int) -> str:
    return f"{count} place{'s' * (count != 1)}"
