"""Every built-in rule passes its load-time checks and its own `check` lines."""

import pytest

from onnxc.pat.checks import check_module
from onnxc.pat.library import builtin_modules, builtin_rules, builtin_rules_for
from onnxc.pat.rule import by_block
from onnxc.schema import Registry
from onnxc.testing.rules import run_checks
from onnxc.testing.rules.opsets import needs_newer_onnx

WRITTEN = by_block(rule for rule in builtin_rules() if "/measured/" not in rule.place)
RULES = [members for members in WRITTEN if members[0].scope.block.checks]


def tries_for(rule):
    """A few seeded tries, and more for the rules that always run. `make hunt` is the full run."""
    return 10 if "/simplify/" in rule.place else 4


@pytest.fixture(scope="module")
def registry():
    return Registry()


@pytest.mark.parametrize("module", builtin_modules(), ids=lambda module: module.path.partition("patterns")[2])
def test_file_fits_the_schemas(module, registry):
    check_module(module, registry)


@pytest.mark.parametrize("members", RULES, ids=lambda members: members[0].name)
def test_rule_agrees_with_its_checks(members, registry):
    if any(needs_newer_onnx(rule, registry) for rule in members):
        pytest.skip("needs a newer onnx")
    (verdict,) = run_checks(members, registry, vary_every=10, tries=tries_for(members[0]))
    assert not verdict.failures, "\n".join(map(str, verdict.failures[:5]))
    assert verdict.passed


def test_only_rules_about_a_nodes_surroundings_lack_examples():
    """A `check` builds just what is matched: it cannot add a reader, or leave a gap in `*ys`."""
    assert {members[0].name for members in WRITTEN if members not in RULES} == {
        "litert_omitted_output",
        "mnn_omitted_output",
        "mnn_unsqueezed_image",
        "opencv_shared_addend",
        "opencv_shared_bias",
        "opencv_shared_indices",
        "opencv_shared_left_factor",
        "rknn_constant_queries",
        "rknn_omitted_output",
        "rknn_sibling_lookup",
        "twin_output",
    }


def test_rule_names_are_unique():
    names = [members[0].name for members in WRITTEN]
    assert sorted(names) == sorted(set(names))


def test_the_scan_that_spares_parsing_misses_no_rule():
    for key in {root.key for rule in builtin_rules() for root in rule.roots}:
        wanted = [rule.scope for rule in builtin_rules() if any(root.key == key for root in rule.roots)]
        assert [rule.scope for rule in builtin_rules_for("", key)] == wanted, key
