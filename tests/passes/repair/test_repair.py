import random

import numpy as np
import onnx
import pytest

import onnxc
from tests.passes.repair.support import assert_mends, feeds_for, refusal, variants
from tests.support import assert_computes, model, op_types, run
from tools.fuzz.generator import generate

VECTOR = "g (float[3] x) => (float[3] y)"
IMAGE = "g (float[1,2,5,5] x, float[2,2,3,3] w) => (float[?,?,?,?] y)"
DOUBLED = "g (float[1,1,2,2] x) => (float[1,1,4,4] y) <float[4] s = {1,1,2,2}>"
FUNCTION = '<domain: "local", opset_import: ["" : 18]>'
ELSE = "else_branch = b () => (float[3] q) { q = Abs(x) }"

WIRING = {
    "unsorted": f"{VECTOR} {{ «y = Neg(t)  t = Exp(x)|t = Exp(x)  y = Neg(t)» }}",
    "unsorted in a function": f"""{VECTOR} {{ y = local.F(x) }}
        {FUNCTION} F (a) => (b) {{ «b = Neg(t)  t = Exp(a)|t = Exp(a)  b = Neg(t)» }}""",
    "rewritten output": f"{VECTOR} {{ «y|s» = Exp(x)  «y|t» = Neg(«y|s»)  y = Add(«y|t», x) }}",
    "rewritten input": f"{VECTOR} {{ «x|t» = Exp(x)  y = Neg(«x|t») }}",
    "rewritten weight": f"{VECTOR} <float k = {{2}}> {{ «k|t» = Mul(x, k)  y = Add(«k|t», x) }}",
    "shadowed": f"""g (float[3] x, bool c) => (float[3] y) {{ t = Exp(x)
        u = If (c) <then_branch = a () => (float[3] «t|p») {{ «t|p» = Neg(t) }}, {ELSE}>  y = Add(u, t) }}""",
    "weight listed twice": f"{VECTOR} <float k = {{2}}«, float k = {{2}}|»> {{ y = Mul(x, k) }}",
    "input listed twice": "g (float[3] x«, float[3] x|») => (float[3] y) { y = Neg(x) }",
    "node names in a function": f"""{VECTOR} {{ y = local.F(x) }}
        {FUNCTION} F (a) => (b) {{ [n] t = Exp(a)  [«n|m»] b = Neg(t) }}""",
    "branch returns an input": f"""g (float[3] x, bool c) => (float[3] y) {{
        y = If (c) <then_branch = a () => (float[3] «x|p») {{ «|p = Identity(x)» }}, {ELSE}> }}""",
    "body returns an outer weight": """g (float[3] x) => (float[?,3] y) <int64 n = {2}, float[3] k = {1, 2, 3}> {
        y = Loop (n, "") <body = b (int64 i, bool c) => (bool c, float[3] «k|p») { «|p = Identity(k)» }> }""",
    "function returns its input": f"""{VECTOR} {{ y = local.F(x) }}
        {FUNCTION} F (a) => («a|b») {{ «|b = Identity(a)» }}""",
    "call with too few outputs": f"""{VECTOR} {{ y«|, z» = local.F(x) }}
        {FUNCTION} F (a) => (b, c) {{ b = Neg(a)  c = Exp(a) }}""",
    "import of a function": f"""{VECTOR} {{ y = local.F(x) }}
        <domain: "local", opset_import: [«"other" : 1|"" : 18»]> F (a) => (b) {{ b = Neg(a) }}""",
    "import of ai.onnx.ml": """<ir_version: 8, opset_import: ["" : 18«|, "ai.onnx.ml" : 2»]>
        g (int64[3] x) => (float[3] y) {
        y = ai.onnx.ml.LabelEncoder <keys_int64s=[1, 2], values_floats=[5.0, 7.0]> (x) }""",
    "import of the default domain": """<ir_version: 7, opset_import: [«"other" : 1|"" : 11»]>
        g (float[2,3] x) => (float[1,2,3] y) { t = Softmax(x)  y = Unsqueeze <axes=[0]> (t) }""",
    "IR version too low": f'<ir_version: «3|8», opset_import: ["" : 18]> {VECTOR} {{ y = Neg(x) }}',
    "IR version missing": f'<ir_version: «0|8», opset_import: ["" : 18]> {VECTOR} {{ y = Neg(x) }}',
    "IR 3 weight not listed": f"""<ir_version: «3|4», opset_import: ["" : 8]>
        {VECTOR} <float k = {{2}}> {{ y = Mul(x, k) }}""",
}
ATTRIBUTES = {
    "kernel of other weights": f"{IMAGE} {{ y = Conv <kernel_shape=«[2,2]|[3,3]»> (x, w) }}",
    "kernel too short": f"{IMAGE} {{ y = ConvTranspose <kernel_shape=«[3]|[3,3]»> (x, w) }}",
    "pads for one side": f"{IMAGE} {{ y = Conv <pads=«[1,1]|[1,1,1,1]»> (x, w) }}",
    "pads for all axes": f"{IMAGE} {{ y = Conv <pads=«[0,0,1,0,0,0,2,1]|[1,0,2,1]»> (x, w) }}",
    "pads beside auto_pad": f'{IMAGE} {{ y = Conv <auto_pad="SAME_UPPER"«, pads=[0,0,0,0]|»> (x, w) }}',
    "pads that repeat auto_pad": f'{IMAGE} {{ y = Conv <auto_pad="SAME_LOWER"«, pads=[1,1,1,1]|»> (x, w) }}',
    "one stride": f"{IMAGE} {{ y = Conv <strides=«2|[2,2]», dilations=«[1,1,1,1]|[1,1]»> (x, w) }}",
    "pool": f"{IMAGE} {{ y = MaxPool <kernel_shape=«[1,1,2,2]|[2,2]», pads=«[0,0]|[0,0,0,0]»> (x) }}",
    "kernel and group": """g (float[1,4,5] x, float[2,2,3] w) => (float[?,?,?] y) {
        y = Conv <kernel_shape=«[-1]|[3]», group=«-4|2»> (x, w) }""",
    "int for a float": f"{VECTOR} {{ t = Neg(x)  y = LeakyRelu <alpha=«2|2.0»> (t) }}",
    "float for an int": f"{VECTOR} {{ y = Softmax <axis=«0.0|0»> (x) }}",
    "enum in another case": f'{IMAGE} {{ y = Conv <auto_pad="«same_upper|SAME_UPPER»"> (x, w) }}',
    "empty enum": f'{IMAGE} {{ y = Conv <auto_pad="«|NOTSET»"> (x, w) }}',
    "bilinear": f'{DOUBLED} {{ y = Resize <mode="«bilinear|linear»"> (x, "", s) }}',
    "blank extra input": f'{VECTOR} {{ y = Neg(x«, ""|») }}',
}
TYPES = {
    "int32 axes": "g (float[3] x) => (float[1,3] y) <«int32|int64»[1] a = {0}> { y = Unsqueeze(x, a) }",
    "int32 at IR version 3": """<ir_version: 3, opset_import: ["" : 8]>
        g (float[4] x, «int32|int64»[2] s) => (float[2,2] y) <«int32|int64»[2] s = {2, 2}> { y = Reshape(x, s) }""",
    "int32 sizes": """g (float[1] x, int32[2] s) => (float[?,?] y) {
        «|t = Cast <to=7> (s)»  y = Expand(x, «s|t») }""",
    "float sizes": "g (float[4] x) => (float[2,2] y) <«float|int64»[2] s = {2, 2}> { y = Reshape(x, s) }",
    "mixed bounds": """g (float[4] x, int64[1] e) => (float[?] y) <«int32|int64»[1] s = {0}> { y = Slice(x, s, e) }""",
    "mixed sizes": """g (float[2,3] x, int32[1] n) => (float[?,?,?] y) {
        s = Shape(x)  «|m = Cast <to=7> (n)»  t = Concat <axis=0> («n|m», s)  y = Expand(x, t) }""",
    "int32 trip count": """g (float[3] x, int32 n) => (float[3] y) { «|m = Cast <to=7> (n)»
        y = Loop («n|m», "", x) <body = b (int64 i, bool c, float[3] a) => (bool c, float[3] o) { o = Add(a, a) }> }""",
    "int times float": """g (float[3] x, int64[3] n) => (float[3] y) {
        «|m = Cast <to=1> (n)»  y = Div(«n|m», x) }""",
    "int constant": f"{VECTOR} <«int64|float» k = {{2}}> {{ y = Div(x, k) }}",
    "double constant": f"{VECTOR} <«double|float» k = {{0.1}}> {{ t = Mul(x, k)  y = Softplus(t) }}",
    "mask times float": f"""{VECTOR} <float k = {{1.5}}> {{
        m = Greater(x, k)  «|n = Cast <to=1> (m)»  y = Mul(x, «m|n») }}""",
    "bytes into a Conv": """g (uint8[1,1,4] x, float[1,1,2] w) => (float[1,1,3] y) {
        «|t = Cast <to=1> (x)»  y = Conv(«x|t», w) }""",
    "root of a size": f"{VECTOR} {{ s = Shape(x)  «|t = Cast <to=1> (s)»  r = Sqrt(«s|t»)  y = Div(x, r) }}",
    "number as condition": """g (float[3] x, uint8[3] m) => (float[3] y) {
        «|c = Cast <to=9> (m)»  n = Neg(x)  y = Where(«m|c», x, n) }""",
    "epsilon too small for a half": """g (float16[3] x) => (float16[3] y) <float k = {1e-12}> {
        z = Sub(x, x)  «|u = Cast <to=1> (z)»  s = Add(«z|u», k)  «y|l» = Log(s)  «|y = Cast <to=10> (l)» }""",
    "output of another width": """g (float[3] x) => (int32[1] y) { «y|t» = ArgMax(x)  «|y = Cast <to=6> (t)» }""",
    "branches of two types": f"""g (float[3] x, int64[3] n, bool c) => (float[3] y) {{
        y = If (c) <then_branch = a () => («int64|float»[3] p) {{ p = «Identity|Cast <to=1>» (n) }}, {ELSE}> }}""",
    "carried value changes type": """g (int64[3] x, int32[3] k) => (int64[3] y) <int64 n = {2}> {
        y = Loop (n, "", x) <body = b (int64 i, bool c, int64[3] a) => (bool c, «int32|int64»[3] o) {
            o = «Identity|Cast <to=7>» (k) }> }""",
    "in a function": f"""g (float[1] x, int32[2] s) => (float[?,?] y) {{ y = local.F(x, s) }}
        {FUNCTION} F (a, n) => (b) {{ «|m = Cast <to=7> (n)»  b = Expand(a, «n|m») }}""",
    "in one call of two": f"""g (float[1] x, int32[1] s, int64[2] t) => (float[?] y, float[?,?] z) {{
        y = local.F(x, s)  z = local.F(x, t) }}
        {FUNCTION} F (a, n) => (b) {{ «|m = Cast <to=7> (n)»  b = Expand(a, «n|m») }}""",
}
RECORDS = {
    "output's size": "g (float[3] x) => (float[«5|3»] y) { y = Neg(x) }",
    "output's rank": "g (float[3] x) => (float[«1,3|3»] y) { y = Neg(x) }",
    "output without a type": "g (float[3] x) => («|float[3]» y) { y = Neg(x) }",
    "output without a rank": "g (float[3] x) => (float[«|3»] y) { y = Neg(x) }",
    "batch made dynamic": """g (float[n,2] x) => (int64[2] y) «<float[1,2] t>|» { t = Neg(x)  y = Shape(t) }""",
    "symbol that grew": """g (float[n] x) => (float[?] y) <float[1] k = {1}«, float[n] t|»> {
        t = Concat <axis=0> (x, k)  y = Neg(t) }""",
    "element type": f"{VECTOR} «<int64[3] t>|» {{ t = Neg(x)  y = Exp(t) }}",
    "weight": f"{VECTOR} <float[3] k = {{1, 2, 3}}«, float[4] k|»> {{ y = Add(x, k) }}",
    "default": "g (float[3] x, float[«4|3»] k) => (float[3] y) <float[3] k = {1, 2, 3}> { y = Add(x, k) }",
    "branch": f"""g (float[3] x, bool c) => (float[3] y) {{
        y = If (c) <then_branch = a () => («double[7]|float[3]» p) {{ p = Neg(x) }}, {ELSE}> }}""",
    "body's input": """g (float[3] x) => (float[3] y) <int64 n = {2}> {
        y = Loop (n, "", x) <body = b (int64 i, bool c, «double|float»[3] a) => (bool c, float[3] o) {
            o = Add(a, a) }> }""",
    "pool that onnx miscounts": """g (float[1,1,5] x) => (float[1,1,«3|?»] y) {
        t = MaxPool <kernel_shape=[2], strides=[2], pads=[1,1], ceil_mode=1> (x)  y = Neg(t) }""",
}
MENDED = {**WIRING, **ATTRIBUTES, **TYPES, **RECORDS}


@pytest.mark.parametrize("case", MENDED)
def test_mends(case):
    assert_mends(*variants(MENDED[case], local=1))


@pytest.mark.parametrize(
    ("text", "imported", "written_for"),
    [
        ("g (float[2,3] x) => (float[2,1] y) { y = ReduceMax <axes=[1]> (x) }", 18, 13),
        ("g (float[2,3] x) => (float[2,1] y) <int64[1] a = {1}> { y = ReduceMax(x, a) }", 13, 18),
        ("g (float[4] x) => (float[2] y, float[2] z) { y, z = Split(x) }", 18, 13),
        (f"{VECTOR} {{ y = Clip <min=1.5, max=2.5> (x) }}", 13, 10),
        (f"{VECTOR} {{ y = Dropout <ratio=0.5> (x) }}", 13, 11),
        (f"{VECTOR} {{ y = HardSwish(x) }}", 11, 14),
        ("g (float[2,3] x) => (float[2,3] y) { y = Softmax <axis=-2> (x) }", 10, 11),
        (f"{DOUBLED} {{ y = Upsample(x, s) }}", 13, 9),
        (f'{DOUBLED} {{ y = Resize <mode="linear"> (x, s) }}', 13, 10),
        ('g (float[3] x) => (float[5] y) <int64[2] p = {1,1}> { y = Pad <mode="wrap"> (x, p) }', 13, 19),
        ("g (float[1,1,2,4] x) => (float[1,1,2,4] y) { y = Attention(x, x, x) }", 18, 23),
        ("g (int32[3] x) => (int32[3] y) { y = Relu(x) }", 13, 14),
        ("g (float[3] x, float[3] z) => (bool[3] y) { y = Equal(x, z) }", 10, 11),
    ],
)
def test_writes_an_op_of_another_opset_at_the_imported_one(text, imported, written_for):
    mended = assert_mends(model(text, imported, 9), model(text, written_for, 9))
    assert mended.opset_import[0].version == imported


@pytest.mark.parametrize(("imported", "length"), [(17, 2), (17, 4), (18, 4), (21, 2)])
def test_reads_a_group_normalization_by_its_scale(imported, length):
    signature = f"g (float[1,4,3] x, float[{length}] s) => (float[1,4,3] y)"
    node = "y = GroupNormalization <num_groups=2> (x, s, s)"
    feeds = feeds_for(broken := model(f"{signature} {{ {node} }}", imported, 10))
    groups, scale = feeds["x"].reshape(1, 2, 6), feeds["s"].repeat(4 // length)[:, None]
    unit = (groups - groups.mean(-1, keepdims=True)) / (groups.var(-1, keepdims=True) + 1e-5) ** 0.5
    assert_computes(onnxc.optimize(broken, ["repair"]), feeds, [unit.reshape(1, 4, 3) * scale + scale], 1e-4)


def test_adapts_a_function_of_another_opset():
    text = """g (float[2,3] x) => (float[2,1] y) { y = local.F(x) }
        <domain: "local", opset_import: ["" : 13]> F (a) => (b) { b = ReduceMax <axes=[1]> (a) }"""
    assert_mends(model(text, 18, local=1), model(text, 13, local=1))


def test_keeps_an_op_that_the_target_opset_has():
    early = model(f"{VECTOR} {{ y = Gelu(x) }}", 17)
    assert op_types(onnxc.optimize(early, ["repair", "adapt-opset"], opset=20)) == ["Gelu"]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (f"{VECTOR} <float k = {{2}}, float k = {{3}}> {{ y = Mul(x, k) }}", "duplicate-name"),
        (f"{VECTOR} {{ y = Neg(t)  t = Exp(x)  t = Abs(x) }}", "ambiguous-read"),
        (f"{IMAGE} {{ y = Conv <pads=[0,2]> (x, w) }}", "bad-window"),
        (f'{IMAGE} {{ y = Conv <auto_pad="VALID", pads=[1,1,1,1]> (x, w) }}', "bad-window"),
        (f'{IMAGE} {{ y = Conv <auto_pad="SAME", strides=[4,3]> (x, w) }}', "attribute-value"),
        (f"{IMAGE} {{ y = Conv <pads=[-1,0,0,0]> (x, w) }}", "attribute-range"),
        ("g (float[1,1,1,5] x, float[1,1,1,3] w) => (float[?,?,?,?] y) { y = Conv <pads=[1,1]> (x, w) }", "bad-window"),
        ("g (float[3] x) => (float[6] y) { y = Concat(x, x) }", "missing-attribute"),
        (f"{VECTOR} {{ y = Softmax <axis=0.5> (x) }}", "attribute-type"),
        ("g (float[3] x) => (int64[3] y) { y = Neg(x) }", "stale-type"),
        ("g (int64[3] x, uint64[3] z) => (int64[3] y) { y = Add(x, z) }", "type-mismatch"),
        ("g (int64[3] x) => (int64[3] y) { y = Not(x) }", "type-not-allowed"),
        ("g (float[4] x) => (float[?] y) <float[1] i = {1.5}> { y = Gather(x, i) }", "type-not-allowed"),
        ("g (float[1,2,4] x) => (float[1,2,4] y) { y = Attention(x, x, x, x) }", "ambiguous-op"),
        ('<ir_version: 8, opset_import: ["other" : 1]> ' + VECTOR + " { y = Softmax(x) }", "missing-import"),
        ("g (string[3] x) => (string[3] y) { y = StringConcat(x, x) }", "wrong-op-version"),
    ],
)
def test_refuses_what_has_no_one_reading(text, code):
    assert code in refusal(model(text))[0]


def test_reports_each_change(tmp_path):
    broken = model("g (float[4] x) => (float[9] y) <int32[1] s = {-1}> { [n] y = Neg(t)  [n] t = Reshape(x, s) }")
    onnx.save(broken, tmp_path / "in.onnx")
    report = onnxc.compile_file(tmp_path / "in.onnx", tmp_path / "out.onnx", ["repair"])
    rules = [note.message.partition(":")[0] for note in report.diagnostics if note.code == "repaired"]
    assert rules == ["sort_nodes", "unique_names", "add_cast", "recorded_type"]


def test_names_a_graph():
    broken = model(f"{VECTOR} {{ y = Neg(x) }}")
    broken.graph.name = ""
    assert_mends(broken, model(f"{VECTOR} {{ y = Neg(x) }}"))


def test_sorts_a_long_reversed_chain():
    nodes = "\n".join(f"v{index + 1} = Neg(v{index})" for index in reversed(range(3000)))
    mended = onnxc.optimize(model(f"g (float[1] v0) => (float[1] v3000) {{ {nodes} }}"), ["repair"])
    feeds = feeds_for(mended)
    assert_computes(mended, feeds, [feeds["v0"]])


@pytest.mark.parametrize("seed", range(25))
def test_undoes_random_damage(seed):
    sample, chooser = generate(seed), random.Random(seed)
    broken = onnx.ModelProto.FromString(sample.model.SerializeToString())
    nodes = chooser.sample(list(sample.model.graph.node), len(broken.graph.node))
    del broken.graph.node[:]
    broken.graph.node.extend(nodes)
    for node in broken.graph.node:
        node.name = "same"
    for info in (*broken.graph.value_info, *broken.graph.output):
        if info.type.HasField("tensor_type") and chooser.random() < 0.5:
            info.type.tensor_type.shape.dim.add(dim_value=7)
    mended = onnxc.optimize(broken, ["repair"])
    assert_computes(mended, sample.feeds[0], run(sample.model, sample.feeds[0]))


@pytest.mark.parametrize("opset", [None, 13, 21])
def test_a_node_that_is_wrong_only_at_the_version_it_was_read_as_is_mended_for_any_opset(opset):
    source = model("g (float[5] x) => (float[3] y, float[2] z) { y, z = Split(x) }", 19, 10)
    assert_computes(onnxc.optimize(source, opset=opset), {"x": np.float32([1, 2, 3, 4, 5])}, [[1, 2, 3], [4, 5]])
