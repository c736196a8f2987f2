import itertools

import pytest

import onnxc
from onnxc.analysis.verifier.windows import Channels
from tests.passes.repair.support import assert_mends, refusal, variants
from tests.support import model

OUT = "=> (float[?,?,?] y)"
FUNCTION = '<domain: "local", opset_import: ["" : 19]>'

MENDED = {
    "missing": f"g (float[n,4,5] x, float[6,2,2] w) {OUT} {{ y = Conv «|<group=2>» (x, w) }}",
    "negative": f"g (float[n,4,5] x, float[8,1,2] w) {OUT} {{ y = Conv <group=«-4|4»> (x, w) }}",
    "zero": f"g (float[n,4,5] x, float[6,4,2] w) {OUT} {{ y = Conv <group=«0|1»> (x, w) }}",
    "too large": f"g (float[n,4,5] x, float[4,2,2] w) {OUT} {{ y = Conv <group=«4|2»> (x, w) }}",
    "weight's share unknown": f"g (float[n,3,5] x, float[5,c,2] w) {OUT} {{ y = Conv <group=«-3|1»> (x, w) }}",
    "one filter": f"g (float[1,c,5] x, float[1,3,2] w) {OUT} {{ y = Conv <group=«-1|1»> (x, w) }}",
    "filters from the bias": f"""g (float[n,3,5] x, float[m,3,2] v, float[6] b) {OUT} {{
        w = Concat <axis=0> (v, v)  t = Concat <axis=1> (x, x)  y = Conv <group=«5|2»> (t, w, b) }}""",
    "symbolic ratio": f"""g (float[1,c,5] x) {OUT} {{
        t = Concat <axis=1> (x, x)  w = Concat <axis=0> (x, x)  y = Conv «|<group=2>» (t, w) }}""",
    "transposed, by bias": f"""g (float[n,4,5] x, float[4,3,2] w, float[6] b) {OUT} {{
        y = ConvTranspose «|<group=2>» (x, w, b) }}""",
    "transposed, by record": """g (float[n,4,5] x, float[4,3,2] w) => (float[n,12,6] y) {
        y = ConvTranspose <group=«-4|4»> (x, w) }""",
    "one shows the next": f"""g (float[n,4,5] x, float[4,3,2] w, float[6] b, float[6,1,2] v) {OUT} {{
        t = ConvTranspose «|<group=2>» (x, w, b)  y = Conv «|<group=6>» (t, v) }}""",
    "integer": """g (uint8[n,4,5] x, uint8[6,2,2] w) => (int32[?,?,?] y) { y = ConvInteger <group=«-2|2»> (x, w) }""",
    "quantized": """g (uint8[n,4,5] x, uint8[6,2,2] w) => (uint8[?,?,?] y) <float s = {0.5}, uint8 z = {1}> {
        y = QLinearConv «|<group=2>» (x, s, z, w, s, z, s, z) }""",
    "deformable": """g (float[1,4,3,3] x, float[2,2,2,2] w, float[1,16,2,2] o) => (float[?,?,?,?] y) {
        y = DeformConv <group=«-4|2», offset_group=«0|2»> (x, w, o) }""",
    "in a branch": f"""g (float[n,4,5] x, float[6,2,2] w, bool c) {OUT} {{
        y = If (c) <then_branch = a () => (float[?,?,?] p) {{ p = Conv <group=«-1|2»> (x, w) }},
                    else_branch = b () => (float[?,?,?] q) {{ q = Neg(x) }}> }}""",
    "in a function": f"""g (float[n,4,5] x, float[6,2,2] w) {OUT} {{ y = local.F(x, w) }}
        {FUNCTION} F (a, k) => (b) {{ b = Conv «|<group=2>» (a, k) }}""",
    "from the caller": f"""g (float[n,4,5] x, float[6,2,2] w) {OUT} {{ y = local.F <g=«-4|2»> (x, w) }}
        {FUNCTION} F <g> (a, k) => (b) {{ b = Conv <group: int = @g> (a, k) }}""",
    "calls that differ": f"""g (float[n,4,5] x, float[4,2,2] w, float[4,1,2] v) {OUT} {{
        t = local.G(x, w)  y = «local.G|Conv <group=4>» (t, v) }}
        {FUNCTION} F (a, k) => (b) {{ b = Conv «|<group=2>» (a, k) }}
        <domain: "local", opset_import: ["local" : 1]> G (a, k) => (b) {{ b = local.F(a, k) }}""",
}


@pytest.mark.parametrize("passes", [["fix-conv-group"], ["repair"]], ids=str)
@pytest.mark.parametrize("case", MENDED)
def test_mends(case, passes):
    assert_mends(*variants(MENDED[case], opset=19, ir_version=9, local=1), passes)


@pytest.mark.parametrize("passes", [["fix-conv-group"], ["repair"]], ids=str)
@pytest.mark.parametrize(
    ("signature", "node", "words"),
    [
        ("float[1,5,4] x, float[4,2,1] w", "Conv <group=-5>", "5 input channels, 2 to a group, and 4 output"),
        ("float[1,6,4] x, float[4,2,1] w", "Conv", "no group does"),
        ("float[1,4,4] x, float[6,c,1] w", "Conv <group=-4>", "any of 1, 2 could be meant"),
        ("float[1,c,4] x, float[m,2,1] w", "Conv <group=-1>", "too little is known"),
        ("float[1,4,4] x, float[4,3,1] w", "ConvTranspose <group=3>", "any of 1, 2, 4 could be meant"),
    ],
)
def test_refuses(signature, node, words, passes):
    found, text = refusal(model(f"g ({signature}) {OUT} {{ y = {node} (x, w) }}"), passes)
    assert len(found) == 1
    assert words in text


@pytest.mark.parametrize("signature", ["float[1,c,4] x, float[6,c,1] w", "float[1,4,4] x, float[6,2,1] w"])
def test_leaves_a_group_that_may_be_right(signature):
    valid = model(f"g ({signature}) {OUT} {{ y = Conv <group=2> (x, w) }}")
    assert onnxc.optimize(valid, ["fix-conv-group"]) == valid


def test_the_groups_are_those_under_which_some_convolution_runs():
    for total, each, other in itertools.product([1, 3, 4, 6, None], [1, 2, 3, None], [1, 5, 6, None]):
        possible = [
            group
            for group in range(1, 13)
            if any(total in (None, share * group) for share in ([each] if each else range(1, 13)))
            and (other is None or other % group == 0)
        ]
        channels = Channels(total, each, other)
        assert [group for group in range(-2, 13) if channels.fits(group)] == possible
        assert channels.groups() == (possible if total or other else None)
