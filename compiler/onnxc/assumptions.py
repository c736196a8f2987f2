"""What a user may let rewrites take for granted about a model's inputs. None is on by default."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sized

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
    "unread-padding": "nothing depends on the result at a padded position",
    "nonnegative-ids": "no index into a table of embeddings is negative",
    "even-neighbours": "a convolution's input is finite, and an error of 2e-5 of its largest results nearby "
    "does no harm",
    "small-integers": "each integer fits the type that the toolchain has in place of its own",
    "single-precision": "float32 is precise enough where the model computes in float64",
    "ordered-comparisons": "no comparison or choice meets a NaN, or one infinity on both sides",
}
NONE = "none"
"""In a list of assumptions, this drops those of a target file."""


def checked(name: str, *also: str) -> str:
    """Raises ValueError unless `name` is an assumption, or one of `also`."""
    known = [*MEANINGS, *also]
    if name not in known:
        advice = did_you_mean(name, known) or f"the choices are {', '.join(known)}"
        raise ValueError(f"there is no assumption '{name}'; {advice}")
    return name


def allowed(given: Iterable[str], of_target: Iterable[str] = ()) -> frozenset[str]:
    """The user's list adds to that of their target file, unless it says `none`."""
    names = frozenset(given)
    return names - {NONE} if NONE in names else names.union(of_target)


def summary(used: Mapping[str, Sized]) -> Diagnostic:
    """The one note on the assumptions that were used, each in the given places."""
    clauses = [f"{MEANINGS[name]} ({name}, {_places(len(used[name]))})" for name in MEANINGS if name in used]
    remedy = "if one may not hold, take it out of --assume, or of the target file"
    return Diagnostic("assumed", f"the result holds if {', and if '.join(clauses)}", "", remedy, Severity.NOTE)


def offer(forgone: Collection[frozenset[str]]) -> Diagnostic:
    """The one note on the rewrites that were skipped, each for want of some assumptions."""
    names = [name for name in MEANINGS if any(name in wanted for wanted in forgone)]
    message = f"a faster form is right only for some inputs, so it was not used in {_places(len(forgone))}"
    remedy = f"give --assume={','.join(names)} if {', and if '.join(MEANINGS[name] for name in names)}"
    return Diagnostic("not-assumed", message, "", remedy, Severity.NOTE)


def _places(count: int) -> str:
    return f"{count} place{'s' * (count != 1)}"
