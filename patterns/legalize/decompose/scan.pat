from onnxc.patterns.legalize.decompose.scan import accumulate, scan_as_loop

# A product with a triangular matrix would spread a NaN or an Inf to the elements before it.
adapt cumulative_as_scan for C in CumSum | CumProd {
  match C(x, axis, exclusive=exclusive, reverse=reverse)
  => accumulate("Add" if C == "CumSum" else "Mul", x, axis, exclusive, reverse)
  check x: f32[2,"n"] | i64[4], axis: -1 | input(i32(0)), exclusive: 0 | 1, reverse: 0 | 1, target: 9
  check x: f32[0,3] | f32[3,0] | unranked(f32[2,3,2]), axis: 1, exclusive: 0, reverse: 0, target: 10
}

adapt scan_as_loop_of_gathers {
  match *ys = Scan(*xs, body=body, num_scan_inputs=scanned, scan_input_axes=axes?, scan_input_directions=directions?,
    scan_output_axes=output_axes?, scan_output_directions=output_directions?)
  => *scan_as_loop(xs, body, scanned, axes, directions, output_axes, output_directions)
  check xs: [f32[2], f32[2,"n"]], ys: 2, scanned: 1, axes: [-1], directions: none | [1], output_axes: none | [-1],
    output_directions: none | [1], target: 7,
    body: graph("g (float[2] s, float[2] x) => (float[2] t, float[2] y) { t = Add(s, x)  y = Mul(t, x) }")
}
