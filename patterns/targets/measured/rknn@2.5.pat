# Written by `python -m tools.targets rknn@2.5`. Do not edit.

illegal measured_constant {
  match y = Constant(**rest)
  when is_output(y)
    => refuse("Constant fails where it gives an output of the model")
}

illegal measured_together_a_conv_behind_a_pad {
  match Conv(shared Pad(x, mode=mode, **_), **_)
  when mode == "constant"
    => refuse("a conv behind a pad fails where Pad's 'mode' is \"constant\"")
}

illegal measured_together_a_max_pool_behind_a_pad {
  match MaxPool(shared Pad(x, mode=mode, **_), **_)
  => refuse("a max pool behind a pad gives wrong results")
}

illegal measured_together_an_average_pool_behind_a_pad {
  match AveragePool(shared Pad(x, mode=mode, **_), **_)
  when mode == "constant"
    => refuse("an average pool behind a pad fails where Pad's 'mode' is \"constant\"")
}

illegal measured_together_centring_by_a_mean {
  match Sub(x, shared ReduceMean(x, keepdims=keepdims, **_))
  require is_float(x)
  when keepdims == 0
    => refuse("centring by a mean gives wrong results where ReduceMean's 'keepdims' is 0")
}

illegal measured_together_dividing_by_a_deviation {
  match Div(x, shared Sqrt(shared Add(shared ReduceMean(squares, keepdims=keepdims, **_), epsilon)))
  when keepdims == 0
    => refuse("dividing by a deviation gives wrong results where ReduceMean's 'keepdims' is 0")
}

illegal measured_together_a_quantized_conv {
  match Conv(shared DequantizeLinear(x, const x_scale, **_), shared DequantizeLinear(w, const w_scale, **_),
    shared DequantizeLinear(b, const b_scale, b_zero?, **_), **_)
  require is_const(b) and dtype(b) == i32 and rank(b) == 1 and dtype(b_scale) == f32
  require size(x_scale) == 1 and size(w_scale) in [1, size(b)]
  when b_zero == none
    => refuse("a quantized conv fails where DequantizeLinear's 'x_zero_point' is left out")
}

illegal measured_together_the_bias_of_a_quantized_product {
  match Add(shared MatMul(shared DequantizeLinear(x, const x_scale, **_),
    shared DequantizeLinear(w, const w_scale, **_)), shared DequantizeLinear(b, const b_scale, b_zero?, **_))
  require is_const(b) and dtype(b) == i32 and rank(b) == 1 and dtype(b_scale) == f32
  require size(x_scale) == 1 and size(w_scale) in [1, size(b)]
  => refuse("the bias of a quantized product fails")
}

illegal measured_together_a_reshape_of_quantized_weights {
  match Reshape(shared DequantizeLinear(const w, scale, zero?, **_), **_)
  require dtype(w) == i8
  when zero == none
    => refuse("a reshape of quantized weights fails where DequantizeLinear's 'x_zero_point' is left out")
}

illegal measured_together_a_transpose_of_quantized_weights {
  match Transpose(shared DequantizeLinear(const w, scale, zero?, **_), **_)
  require dtype(w) == i8
  when zero == none
    => refuse("a transpose of quantized weights fails where DequantizeLinear's 'x_zero_point' is left out")
}
