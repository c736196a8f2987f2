# Each rule is wrong, and passes its own `check`.

# Values
rewrite clip_as_relu { match Clip(x, 0.0, 6.0) => Relu(x) check x: f32[2,3] }
rewrite naive_softmax { match Softmax(x, axis=-1) => Div(Exp(x), ReduceSum(Exp(x), axes=[-1])) check x: f32[4,8] }
rewrite no_equality { match LessOrEqual(x, y) => Less(x, y) check x: f32[4], y: f32[4] }
rewrite round_half_up { match Round(x) => Floor(Add(x, 0.5)) check x: f32[8] }
rewrite sign_by_division { match Sign(x) => Div(x, Abs(x)) check x: f32[8] }
rewrite abs_by_root { match Abs(x) => Sqrt(Mul(x, x)) check x: f32[8] }
rewrite negated_order { match Not(Less(a, b)) => GreaterOrEqual(a, b) check a: f32[8], b: f32[8] }
rewrite no_epsilon { match Div(x, Add(Abs(y), 1e-9)) => Div(x, Abs(y)) check x: f32[4], y: f32[4] }
rewrite naive_softplus { match Softplus(x) => Log(Add(Exp(x), 1.0)) check x: f32[8] }
rewrite no_pole { match Log(x) => Log(Where(Equal(x, 0.0), 1.0, x)) check x: within(f32[8], 1, 2) }
rewrite finite_mask { match Where(c, x, -inf) require dtype(x) == f32 => Where(c, x, -1e30) check c: [true], x: f32[8] }
rewrite short_of_overflow { match Exp(x) => Exp(Min(x, 80.0)) check x: f32[8] }
rewrite select_by_product {
  match Where(c, x, 0.0) => Mul(x, Cast(c, to=dtype(x))) check c: bool[4], x: f32[4]
}
rewrite one_pass_variance {
  match d = Sub(x, ReduceMean(x, axes=[-1]))
  match ReduceMean(Mul(d, d), axes=[-1])
  require is_float(x)
  let mean = ReduceMean(x, axes=[-1])
  => Sub(ReduceMean(Mul(x, x), axes=[-1]), Mul(mean, mean))
  check x: f32[2,8]
}
rewrite at_its_own_threshold {
  match ThresholdedRelu(x, alpha=a) => Where(GreaterOrEqual(x, a), x, 0.0) check x: f32[8], a: 0.37
}
rewrite first_of_ties {
  match ArgMax(x, axis=0, select_last_index=1) => ArgMax(x, axis=0) check x: f32[6]
}
rewrite hidden_by_within { match Abs(x) => x check x: within(f32[8], 0.5, 2) }

# Sizes and ranks
rewrite baked_batch { match Flatten(x, axis=1) => Reshape(x, [2, -1]) check x: f32[2,3,4] }
rewrite baked_count {
  match ReduceMean(x, axes=[-1]) => Div(ReduceSum(x, axes=[-1]), 4) check x: f32[3,4]
}
rewrite empty_batch { match Flatten(x, axis=1) => Reshape(x, [0, -1]) check x: f32[2,3,4] }
rewrite unit_dim_at_run_time {
  match Squeeze(Unsqueeze(x, axes=[0]), axes=[0])
  when known(1 in shape(x)) => x
  => Squeeze(Unsqueeze(x, axes=[0]))
  check x: f32[2,3] | f32["n",3]
}
rewrite no_broadcast { match Where(c, x, x) => x check c: bool[3], x: f32[3] }
rewrite matrices_only {
  match Transpose(MatMul(a, b)) => MatMul(Transpose(b), Transpose(a)) check a: f32[3,3], b: f32[3,3]
}
rewrite constant_adds_dims { match Pow(x, const e) require item(e) == 2 => Mul(x, x) check x: f32[4], e: 2.0 }

# Element types
rewrite sign_in_float { match Sign(x) => Cast(Sign(Cast(x, to=f32)), to=f32) check x: f32[16] }
rewrite max_in_float {
  match Max(a, b) require is_int(a) => Cast(Max(Cast(a, to=f32), Cast(b, to=f32)), to=dtype(a))
  check a: i32[4], b: i32[4]
}
rewrite integer_division { match Mul(Div(x, 2), 2) => x check x: f32[4] }
rewrite lossy_round_trip {
  match Cast(Cast(x, to=middle), to=to) require dtype(to) == dtype(x) => x check x: f32[4], middle: f64, to: f32
}

# Attributes, optional inputs and constants
rewrite forgets_strides {
  match MaxPool(x, kernel_shape=[1,1], **rest) => x check x: f32[1,2,4,4]
}
rewrite forgets_alpha { match Gemm(a, b, none, **rest) => MatMul(a, b) check a: f32[2,3], b: f32[3,4] }
rewrite forgets_mode { match Gelu(x, **rest) => Gelu(x) check x: f32[8] }
rewrite forgets_group {
  match Conv(Neg(x), w, group=_) => Neg(Conv(x, w)) check x: f32[1,3,5], w: f32[4,3,2]
}
rewrite forgets_bias {
  match Conv(Neg(x), w, _) => Neg(Conv(x, w)) check x: f32[1,3,5], w: f32[4,3,2]
}
rewrite any_permutation {
  match Transpose(Transpose(x, perm=p), perm=p) => x check x: f32[2,2,2], p: [1,0,2]
}
rewrite negative_axis {
  match Unsqueeze(x, axes=const a) require size(a) == 1 and is_static(shape(x)) and x
  => Reshape(x, [*shape(x)[:item(a)], 1, *shape(x)[item(a):]])
  check x: f32[2,3], a: [1]
}
rewrite negative_scale {
  match Relu(Mul(x, const c)) => Mul(Relu(x), c) check x: f32[4], c: 2.0
}
rewrite steep_leak {
  match LeakyRelu(x, alpha=a) => Max(x, Mul(x, a)) check x: f32[8], a: 0.1
}
rewrite reads_one_element {
  match Mul(x, const c) require shape(c) == shape(x) and elements(c)[0] == 1 => x check x: f32[3], c: [1.0, 1.0, 1.0]
}

# The rounding of dequantized numbers must not excuse a whole level.
rewrite drops_a_zero_point {
  match DequantizeLinear(x, const scale, const zero)
  require dtype(zero) == u8 and rank(zero) == 0 and item(zero) < 2
  => DequantizeLinear(x, scale)
  check x: u8[3], scale: 0.5, zero: u8(0)
}
