from onnxc.ir.printer import format_model
from tests.support import lifted, model


def test_versions_types_subgraphs_and_functions_are_shown():
    text = """g (float[n,2] x, bool c) => (float[n,1] y) <float[2] w = {1, 0.1}> {
        [mean] m = ReduceMean <axes = [1]> (x)
        y = If(c) <then_branch = t () => (float[n,1] a) { a = local.F <k = 2.0> (m) },
                   else_branch = e () => (float[n,1] b) { b = Clip(m, "", "") }>
    }
    <domain: "local", opset_import: ["" : 13]>
    F <k> (v) => (r) { r = Elu <alpha: float = @k> (v) }"""
    lines = format_model(lifted(model(text, local=1))).splitlines()
    assert lines[:6] == [
        "model ir_version=8 opsets=[ai.onnx@18, local@1]",
        "",
        "graph g(%x: f32[n,2], %c: bool[]) {",
        "  %w = const f32[2] {1.0, 0.1}",
        "  %m: f32[n,1] = ReduceMean@13(%x, axes=[1])  # mean",
        "  %y: f32[n,1] = If@16(%c)",
    ]
    assert lines[6:9] == ["    then_branch() {", "      %a: f32[n,1] = local.F(%m, k=2.0)", "      return %a"]
    assert "  %r: f32[n,1] = Elu@6(%v, alpha=@k)" in lines
