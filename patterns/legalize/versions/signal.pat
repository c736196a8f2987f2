from onnxc.patterns.legalize.versions.axis_lists import marks_from
from "shape_math.pat" import dims, extent, named, rows_for, typed

adapt dft_axis_to_input {
  match DFT@17(x, axis=a, **rest)
  => DFT@20(x, axis=a, **rest)
  check x: f32[2,3,4,1], a: 1 | -2, onesided: 0 | 1, dft_length: none | 5
}

# The product of the marked dims.
define size_of(sizes, marks) {
  => ReduceProd(Add(Mul(Sub(sizes, 1), marks), 1))
}

adapt dft_axis_to_attribute {
  match DFT@20(x, axis=a?, **rest)
  let r = rank(x)
  let at = named(a, r)
  let onward = rows_for(marks_from(r), a, r)
  let last = [0] * (r - 1) + [1]
  let between = Sub(Sub(onward, at), last)
  let blocks = Concat(
    size_of(dims(x), Sub(1, onward)), size_of(dims(x), at), size_of(dims(x), between), extent(x, -1), axis=0)
  let y = DFT@17(Reshape(x, blocks, allowzero=1), axis=1, **rest)
  let kept = Mul(dims(x), Sub(Sub(1, at), last))
  when is_const(a) => DFT@17(x, axis=-2 if a == none else item(a), **rest)
  => Reshape(y, Add(kept, Add(Mul(extent(y, 1), at), Mul(extent(y, 3), last))), allowzero=1)
  check x: f32[2,3,4,1], a: none | 1 | input(0) | input(-2) | input(-3), onesided: 0 | 1
}

adapt hamming_old_coefficients {
  match HammingWindow@17(n, **rest)
  => HammingWindow@29(n, alpha=25 / 46, beta=21 / 46, **rest)
  check n: input(5), periodic: 0 | 1
}

adapt hamming_coefficients {
  match HammingWindow@29(n, alpha=alpha, beta=beta, periodic=periodic, output_datatype=type)
  let hann = HannWindow(n, periodic=periodic, output_datatype=f64 if dtype(type) == f64 else f32)
  when near(alpha, 25 / 46, 1e-7) and near(beta, 21 / 46, 1e-7) =>
    HammingWindow@17(n, periodic=periodic, output_datatype=type)
  => typed(Add(Mul(hann, 2 * beta), alpha - beta), dtype(type))
  check n: input(5), alpha: 0.54 | 25 / 46, beta: 0.46 | 21 / 46, periodic: 0 | 1, type: f32
}
