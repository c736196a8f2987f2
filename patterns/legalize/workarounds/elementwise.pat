# Elementwise ops at the ranks, and with the operands on the sides, that toolchains expect.
from onnxc.patterns.legalize.whole_graph.ranks import shaped_as, with_shape
from "integers.pat" import is_small

family Unary = Abs | Acos | Acosh | Asin | Asinh | Atan | Atanh | Ceil | Celu | Clip | Cos | Cosh | Elu | Erf
  | Exp | Floor | Gelu | HardSigmoid | HardSwish | IsInf | IsNaN | LeakyRelu | Log | Mish | Neg | Reciprocal | Relu
  | Round | Selu | Shrink | Sigmoid | Sign | Sin | Sinh | Softplus | Softsign | Sqrt | Tan | Tanh | ThresholdedRelu
family Binary = Add | Sub | Mul | Div | Pow | Max | Min | Equal | Less | Greater | LessOrEqual | GreaterOrEqual

define at_rank(x, count) {
  => with_shape(x, [1] * (count - rank(x)) + shape(x))
}

define flag(c) {
  => Cast(c, to=f32)
}

adapt unary_on_a_matrix for R in Unary {
  match y = R(x, **rest)
  require rank(x) != 2
  => shaped_as(R(with_shape(x, [1, size(x)]), **rest), y)
  check x: within(f32[3], 0.1, 0.9)
}

adapt cast_of_a_matrix {
  match y = Cast(x, **rest)
  require rank(x) != 2
  => shaped_as(Cast(with_shape(x, [1, size(x)]), **rest), y)
  check x: f32[] | f32[2,3,2], to: i32
}

adapt comparison_mirrored for R in Less | Greater | LessOrEqual | GreaterOrEqual {
  match R(a, b)
  when R == "Less" => Greater(b, a)
  when R == "Greater" => Less(b, a)
  when R == "LessOrEqual" => GreaterOrEqual(b, a)
  => LessOrEqual(b, a)
  check a: input([1.0, 2.0, nan]), b: input([[2.0], [nan]])
}

adapt binary_at_one_rank for R in Binary {
  match y = R(a, b)
  let count = max(rank(y), 2)
  require min(rank(a), rank(b)) < count
  => shaped_as(R(at_rank(a, count), at_rank(b, count)), y)
  check a: within(f32[3], 1, 2), b: f32[] | f32[2,2,1]
}

adapt where_at_one_rank {
  match y = Where(c, a, b)
  let count = max(rank(y), 2)
  require min(rank(c), rank(a), rank(b)) < count
  => shaped_as(Where(at_rank(c, count), at_rank(a, count), at_rank(b, count)), y)
  check c: bool[3], a: f32[] | f32[2,2,1], b: f32[3]
}

adapt larger_operand_first for R in Add | Mul | Max | Min | Equal {
  match y = R(a, b)
  require (is_const(a) and not is_const(b)) or (same_shape(b, y) and not same_shape(a, y) and not is_const(b))
  => R(b, a)
  check a: const i32[3], b: i32[4,3]
}

adapt sub_as_add {
  match Sub(a, b)
  require is_float(a) or is_signed(a)
  => Add(Mul(b, -1), a)
  check a: f32[3], b: f32[2,3]
}

adapt div_of_a_constant {
  match Div(const a, b)
  require is_float(a) and not is_filled(a, 1)
  => Mul(Reciprocal(b), a)
  check a: f32[3], b: within(f32[2,3], 1, 2)
}

adapt pow_of_a_positive_base {
  match Pow(const base, x)
  require is_float(base) and dtype(x) == dtype(base) and all(array(base) > 0) and all(array(base) < inf)
  require 1 not in elements(base) else "1 to any power is 1, but 0 times infinity is NaN"
  => Exp(Mul(x, Log(base)))
  check base: 2.0 | [0.5, 3.0], x: f32[3,2]
}

adapt pow_in_the_type_of_its_base {
  match Pow(x, y)
  require dtype(x) in [f32, f64] and is_int(y) and all(abs(array(y)) < counting_limit())
  => Pow(x, rounded_like(y, x))
  check x: f32[2,3], y: 5 | i32([1, 2, 3])
}

adapt logic_by_counting for R in And | Or | Xor {
  match R(a, b)
  when R == "Xor" => Greater(Abs(Sub(flag(a), flag(b))), 0.5)
  => Greater(Add(flag(a), flag(b)), 1.5 if R == "And" else 0.5)
  check a: bool[4,4], b: bool[4]
}

adapt not_by_comparing {
  match Not(a)
  => Less(flag(a), 0.5)
  check a: bool[8]
}

adapt cast_to_bool_by_comparing {
  match Cast(x, to=bool)
  require is_float(x) or is_int(x)
  => Not(Equal(x, 0))
  check x: input([0.0, -0.5, 2.0, nan]) | input([0, 7])
}

adapt cast_of_bool_by_choosing {
  match y = Cast(x, to=to)
  require dtype(x) == bool and (is_float(y) or is_int(y))
  => Where(x, like(y, 1), like(y, 0))
  check x: bool[8], to: f32 | i64
}

adapt cast_in_two_steps {
  match Cast(x, to=to)
  require dtype(x) in [bool, i8, u8, i16, u16, f16] and dtype(to) != f32 and dtype(to) != string
  require is_float(dtype(to)) or (dtype(to) in [i32, i64] and (is_float(x) or is_small(x)))
  => Cast(Cast(x, to=f32), to=to)
  check x: bool[8] | i8[8], to: f64 | i64
}

adapt equal_by_ordering {
  match Equal(a, b)
  require is_int(a)
  => Not(Or(Less(a, b), Greater(a, b)))
  check a: within(i64[8], 0, 2), b: 1
}

adapt dropout_in_inference {
  match Dropout(x, training_mode=trains?, **_)
  require trains == none or not item(trains)
  => x, Expand(true, Shape(x))
  check x: f32[2,3], ratio: 0.5, trains: none | false, seed: 1, outputs: 1 | 2
}

adapt ceil_by_floor {
  match Ceil(x)
  => Neg(Floor(Neg(x)))
  check x: f32[8]
}

adapt tan_by_sin {
  match Tan(x)
  => Div(Sin(x), Cos(x))
  check x: within(f32[8], -1.4, 1.4)
}

adapt arc_by_atan for R in Asin | Acos {
  match R(x)
  require dtype(x) != f16
  when R == "Acos" => Mul(Atan(Sqrt(Div(Sub(1.0, x), Add(x, 1.0)))), 2.0)
  => Atan(Div(x, Sqrt(Mul(Sub(1.0, x), Add(x, 1.0)))))
  check x: input([-1.0, -0.6, 0.0, 0.001, 0.99, 1.0])
}
