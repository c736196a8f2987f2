# Written by `python -m tools.targets opencv@4.10`. Do not edit.

illegal measured_add {
  match y = Add(A=A, B=B, **rest)
  when 1 in [rank(A), rank(B)] and dim(A, -1) != 1 and rank(y) != 1
    => refuse("Add gives wrong results where 1 in [rank(A), rank(B)] and dim(A, -1) != 1 and rank(y) != 1")
  when dtype(A) == u8 and is_const(A)
    => refuse("Add gives wrong results where dtype(A) == u8 and is_const(A)")
  when dtype(A) == u8 and is_const(B)
    => refuse("Add gives wrong results where dtype(A) == u8 and is_const(B)")
}

illegal measured_average_pool {
  match y = AveragePool(auto_pad=auto_pad, ceil_mode=ceil_mode, count_include_pad=count_include_pad,
    dilations=dilations?, kernel_shape=kernel_shape, **rest)
  when auto_pad != "NOTSET" and maybe(any(array(kernel_shape) > 1))
    => refuse("AveragePool gives wrong results where auto_pad != \"NOTSET\" and maybe(any(array(kernel_shape) > 1))")
  when dilations != none and maybe(any(array(dilations) > 1))
    => refuse("AveragePool gives wrong results where dilations != none and maybe(any(array(dilations) > 1))")
  when count_include_pad != 0 and maybe(is_padded(y))
    => refuse("AveragePool gives wrong results where count_include_pad != 0 and maybe(is_padded(y))")
  when maybe(is_padded_unevenly(y)) and ceil_mode != 0
    => refuse("AveragePool gives wrong results where maybe(is_padded_unevenly(y)) and ceil_mode != 0")
}

illegal measured_batch_normalization {
  match *ys = BatchNormalization(scale=scale, B=B, input_mean=input_mean, input_var=input_var,
    training_mode=training_mode, **rest)
  when not is_const(scale)
    => refuse("BatchNormalization was not seen to work where not is_const(scale)")
  when not is_const(B)
    => refuse("BatchNormalization was not seen to work where not is_const(B)")
  when not is_const(input_mean)
    => refuse("BatchNormalization was not seen to work where not is_const(input_mean)")
  when not is_const(input_var)
    => refuse("BatchNormalization was not seen to work where not is_const(input_var)")
  when training_mode != 0
    => refuse("BatchNormalization was not seen to work where training_mode != 0")
  when len(ys) > 1
    => refuse("BatchNormalization was not seen to work where len(ys) > 1")
}

illegal measured_cast {
  match Cast(input=input, saturate=saturate, to=to, **rest)
  when saturate != 1
    => refuse("Cast was not seen to work where saturate != 1")
  when is_float(input) and is_int(dtype(to)) and not is_whole(input)
    => refuse("Cast gives wrong results where is_float(input) and is_int(dtype(to)) and not is_whole(input)")
}

illegal measured_clip {
  match Clip(min=min?, max=max?, **rest)
  when not is_const(min)
    => refuse("Clip was not seen to work where not is_const(min)")
  when not is_const(max)
    => refuse("Clip was not seen to work where not is_const(max)")
  when min != none and maybe(any(array(min) > 1))
    => refuse("Clip fails where min != none and maybe(any(array(min) > 1))")
  when min != none and dtype(min) == i8
    => refuse("Clip gives wrong results where min != none and dtype(min) == i8")
}

illegal measured_concat {
  match Concat(*inputs, axis=axis, **rest)
  when is_const(inputs[0]) and dtype(inputs[0]) != f16
    => refuse("Concat gives wrong results where is_const(inputs[0]) and dtype(inputs[0]) != f16")
  when maybe(0 in elements(array(axis) % rank(inputs[0]))) and axis != 0
    => refuse("Concat gives wrong results where maybe(0 in elements(array(axis) % rank(inputs[0]))) and axis != 0")
  when is_const(inputs[-1]) and not is_float(inputs[0])
    => refuse("Concat fails where is_const(inputs[-1]) and not is_float(inputs[0])")
  when is_const(inputs[-1]) and rank(inputs[0]) < 4
    => refuse("Concat gives wrong results where is_const(inputs[-1]) and rank(inputs[0]) < 4")
  when 0 in shape(inputs[0])
    => refuse("Concat fails where 0 in shape(inputs[0])")
  when maybe(0 in elements(array(axis) % rank(inputs[0]))) and is_const(inputs[-1])
    => refuse("Concat gives wrong results where maybe(0 in elements(array(axis) % rank(inputs[0]))) and is_const(inputs[-1])")
  when axis == 2 and dim(inputs[0], 1) == 1
    => refuse("Concat gives wrong results where axis == 2 and dim(inputs[0], 1) == 1")
}

illegal measured_constant {
  match y = Constant(**rest)
  when is_output(y)
    => refuse("Constant fails where is_output(y)")
}

illegal measured_conv {
  match y = Conv(X=X, W=W, B=B?, auto_pad=auto_pad, dilations=dilations?, group=group, kernel_shape=kernel_shape?,
    pads=pads?, **rest)
  when not is_const(B)
    => refuse("Conv was not seen to work where not is_const(B)")
  when kernel_shape == none
    => refuse("Conv fails where kernel_shape == none")
  when not is_const(W) and B != none
    => refuse("Conv fails where not is_const(W) and B != none")
  when pads != none and maybe(any(array(pads) > 1)) and group > 3 and rank(X) < 5
    => refuse("Conv gives wrong results where pads != none and maybe(any(array(pads) > 1)) and group > 3 and rank(X) < 5")
  when rank(X) < 4 and maybe(is_padded_unevenly(y))
    => refuse("Conv gives wrong results where rank(X) < 4 and maybe(is_padded_unevenly(y))")
  when dilations != none and auto_pad == "SAME_LOWER" and maybe(any(array(dilations) > 1))
    => refuse("Conv gives wrong results where dilations != none and auto_pad == \"SAME_LOWER\" and maybe(any(array(dilations) > 1))")
  when auto_pad == "SAME_LOWER" and maybe(is_padded_unevenly(y))
    => refuse("Conv gives wrong results where auto_pad == \"SAME_LOWER\" and maybe(is_padded_unevenly(y))")
}

illegal measured_conv_transpose {
  match y = ConvTranspose(X=X, W=W, B=B?, auto_pad=auto_pad, dilations=dilations?, kernel_shape=kernel_shape?,
    output_shape=output_shape?, **rest)
  when not is_const(W)
    => refuse("ConvTranspose was not seen to work where not is_const(W)")
  when not is_const(B)
    => refuse("ConvTranspose was not seen to work where not is_const(B)")
  when output_shape != none
    => refuse("ConvTranspose fails where output_shape != none")
  when rank(X) < 4
    => refuse("ConvTranspose fails where rank(X) < 4")
  when rank(X) > 4
    => refuse("ConvTranspose fails where rank(X) > 4")
  when kernel_shape == none
    => refuse("ConvTranspose fails where kernel_shape == none")
  when maybe(is_padded_unevenly(y)) and auto_pad != "SAME_UPPER"
    => refuse("ConvTranspose gives wrong results where maybe(is_padded_unevenly(y)) and auto_pad != \"SAME_UPPER\"")
  when dilations != none and maybe(any(array(dilations) > 1))
    => refuse("ConvTranspose gives wrong results where dilations != none and maybe(any(array(dilations) > 1))")
}

illegal measured_dequantize_linear {
  match DequantizeLinear(x_scale=x_scale, x_zero_point=x_zero_point?, block_size=block_size, **rest)
  when not is_const(x_scale)
    => refuse("DequantizeLinear was not seen to work where not is_const(x_scale)")
  when not is_const(x_zero_point)
    => refuse("DequantizeLinear was not seen to work where not is_const(x_zero_point)")
  when block_size != 0
    => refuse("DequantizeLinear was not seen to work where block_size != 0")
}

illegal measured_div {
  match Div(A=A, B=B, **rest)
  when not is_float(A)
    => refuse("Div gives wrong results where not is_float(A)")
  when 1 in [rank(A), rank(B)] and dim(A, -1) != 1
    => refuse("Div gives wrong results where 1 in [rank(A), rank(B)] and dim(A, -1) != 1")
}

illegal measured_dropout {
  match *ys = Dropout(ratio=ratio?, training_mode=training_mode?, seed=seed?, **rest)
  when not is_const(ratio)
    => refuse("Dropout was not seen to work where not is_const(ratio)")
  when training_mode != none
    => refuse("Dropout was not seen to work where training_mode != none")
  when seed != none
    => refuse("Dropout was not seen to work where seed != none")
  when len(ys) > 1
    => refuse("Dropout was not seen to work where len(ys) > 1")
}

illegal measured_einsum {
  match Einsum(*_, equation=equation, **rest)
  when equation not in ["bchw,dc->bdhw", "bhid,bhjd->bhij", "bhij,bhjd->bhid", "bid,bjd->bij", "bij,bjk->bik",
    "ij,jk->ik"]
    => refuse("Einsum was not seen to work where equation not in [\"bchw,dc->bdhw\", \"bhid,bhjd->bhij\", \"bhij,bhjd->bhid\", \"bid,bjd->bij\", \"bij,bjk->bik\", \"ij,jk->ik\"]")
}

illegal measured_equal {
  match y = Equal(A=A, B=B, **rest)
  when 1 in [rank(A), rank(B)] and shape(B) != shape(y) and size(B) != 1
    => refuse("Equal fails where 1 in [rank(A), rank(B)] and shape(B) != shape(y) and size(B) != 1")
  when rank(A) < rank(B) and dim(A, -1) != 1 and not is_const(A)
    => refuse("Equal gives wrong results where rank(A) < rank(B) and dim(A, -1) != 1 and not is_const(A)")
}

illegal measured_expand {
  match y = Expand(input=input, shape=shape, **rest)
  when not is_const(shape)
    => refuse("Expand was not seen to work where not is_const(shape)")
  when rank(input) == 1 and size(input) != 1
    => refuse("Expand gives wrong results where rank(input) == 1 and size(input) != 1")
  when rank(input) < 2 and rank(y) > 3
    => refuse("Expand gives wrong results where rank(input) < 2 and rank(y) > 3")
  when dtype(input) == i64
    => refuse("Expand fails where dtype(input) == i64")
  when dim(input, 0) == 1 and dim(input, 1) != 1 and dim(input, -1) == 1
    => refuse("Expand fails where dim(input, 0) == 1 and dim(input, 1) != 1 and dim(input, -1) == 1")
  when dtype(input) == f16 and dim(input, 1) == 1
    => refuse("Expand fails where dtype(input) == f16 and dim(input, 1) == 1")
  when dim(input, 0) != 1 and dtype(input) == f32 and shape(y) != shape(input)
    => refuse("Expand fails where dim(input, 0) != 1 and dtype(input) == f32 and shape(y) != shape(input)")
}

illegal measured_flatten {
  match Flatten(input=input, axis=axis, **rest)
  when axis == rank(input)
    => refuse("Flatten fails where axis == rank(input)")
}

illegal measured_gather {
  match y = Gather(data=data, indices=indices, **rest)
  when not is_const(indices) and rank(indices) < 2 and rank(y) != 1
    => refuse("Gather gives wrong results where not is_const(indices) and rank(indices) < 2 and rank(y) != 1")
  when rank(data) == 1 and rank(indices) != 1
    => refuse("Gather gives wrong results where rank(data) == 1 and rank(indices) != 1")
}

illegal measured_gather_elements {
  match GatherElements(data=data, indices=indices, axis=axis, **rest)
  when rank(data) != 3 and size(indices) < 24
    => refuse("GatherElements fails where rank(data) != 3 and size(indices) < 24")
  when size(indices) * dim(data, axis) != size(data) * dim(indices, axis)
    => refuse("GatherElements fails where size(indices) * dim(data, axis) != size(data) * dim(indices, axis)")
}

illegal measured_gemm {
  match Gemm(C=C?, **rest)
  when not is_const(C)
    => refuse("Gemm was not seen to work where not is_const(C)")
}

illegal measured_global_average_pool {
  match GlobalAveragePool(X=X, **rest)
  when rank(X) > 4
    => refuse("GlobalAveragePool fails where rank(X) > 4")
}

illegal measured_global_max_pool {
  match GlobalMaxPool(X=X, **rest)
  when rank(X) > 4
    => refuse("GlobalMaxPool fails where rank(X) > 4")
}

illegal measured_greater {
  match Greater(A=A, B=B, **rest)
  when 1 in [rank(A), rank(B)] and size(A) != 1
    => refuse("Greater gives wrong results where 1 in [rank(A), rank(B)] and size(A) != 1")
  when dtype(A) == u8
    => refuse("Greater gives wrong results where dtype(A) == u8")
}

illegal measured_greater_or_equal {
  match GreaterOrEqual(A=A, B=B, **rest)
  when 1 in [rank(A), rank(B)] and size(B) != 1
    => refuse("GreaterOrEqual gives wrong results where 1 in [rank(A), rank(B)] and size(B) != 1")
}

illegal measured_group_normalization {
  match GroupNormalization(stash_type=stash_type, **rest)
  when stash_type != 1
    => refuse("GroupNormalization was not seen to work where stash_type != 1")
}

illegal measured_lstm {
  match LSTM(W=W, R=R, B=B?, sequence_lens=sequence_lens?, P=P?, activation_alpha=activation_alpha?,
    activation_beta=activation_beta?, activations=activations?, clip=clip?, direction=direction,
    input_forget=input_forget, layout=layout, **rest)
  when not is_const(W)
    => refuse("LSTM was not seen to work where not is_const(W)")
  when not is_const(R)
    => refuse("LSTM was not seen to work where not is_const(R)")
  when not is_const(B)
    => refuse("LSTM was not seen to work where not is_const(B)")
  when sequence_lens != none
    => refuse("LSTM fails where sequence_lens != none")
  when P != none
    => refuse("LSTM gives wrong results where P != none")
  when activation_alpha != none
    => refuse("LSTM was not seen to work where activation_alpha != none")
  when activation_beta != none
    => refuse("LSTM was not seen to work where activation_beta != none")
  when activations not in [["Sigmoid", "Tanh", "Tanh"], none]
    => refuse("LSTM was not seen to work where activations not in [[\"Sigmoid\", \"Tanh\", \"Tanh\"], none]")
  when clip != none
    => refuse("LSTM gives wrong results where clip != none")
  when direction not in ["bidirectional", "forward"]
    => refuse("LSTM was not seen to work where direction not in [\"bidirectional\", \"forward\"]")
  when input_forget != 0
    => refuse("LSTM gives wrong results where input_forget != 0")
  when layout != 0
    => refuse("LSTM was not seen to work where layout != 0")
}

illegal measured_layer_normalization {
  match *ys = LayerNormalization(X=X, Scale=Scale, B=B?, axis=axis, stash_type=stash_type, **rest)
  when stash_type != 1
    => refuse("LayerNormalization was not seen to work where stash_type != 1")
  when len(ys) > 1
    => refuse("LayerNormalization was not seen to work where len(ys) > 1")
  when B != none and not is_const(Scale) and is_const(B)
    => refuse("LayerNormalization gives wrong results where B != none and not is_const(Scale) and is_const(B)")
  when not is_const(B) and is_const(Scale)
    => refuse("LayerNormalization gives wrong results where not is_const(B) and is_const(Scale)")
  when shape(X)[axis:] != shape(Scale)
    => refuse("LayerNormalization fails where shape(X)[axis:] != shape(Scale)")
}

illegal measured_less {
  match Less(A=A, B=B, **rest)
  when 1 in [rank(A), rank(B)] and dim(A, -1) != 1
    => refuse("Less gives wrong results where 1 in [rank(A), rank(B)] and dim(A, -1) != 1")
}

illegal measured_less_or_equal {
  match LessOrEqual(A=A, B=B, **rest)
  when 1 in [rank(A), rank(B)] and size(B) != 1
    => refuse("LessOrEqual gives wrong results where 1 in [rank(A), rank(B)] and size(B) != 1")
  when dtype(A) == u8
    => refuse("LessOrEqual gives wrong results where dtype(A) == u8")
}

illegal measured_log_softmax {
  match LogSoftmax(input=input, axis=axis, **rest)
  when dim(input, -1) != 1
    => refuse("LogSoftmax gives wrong results where dim(input, -1) != 1")
  when maybe(rank(input) - 1 not in elements(array(axis) % rank(input)))
    => refuse("LogSoftmax gives wrong results where maybe(rank(input) - 1 not in elements(array(axis) % rank(input)))")
}

illegal measured_mat_mul {
  match MatMul(A=A, B=B, **rest)
  when rank(A) == 1
    => refuse("MatMul fails where rank(A) == 1")
  when rank(B) == 1
    => refuse("MatMul gives wrong results where rank(B) == 1")
  when is_const(B) and rank(A) > 3 and rank(B) > 2
    => refuse("MatMul gives wrong results where is_const(B) and rank(A) > 3 and rank(B) > 2")
  when not is_float(A) and is_const(B)
    => refuse("MatMul fails where not is_float(A) and is_const(B)")
}

illegal measured_max {
  match y = Max(*data_0, **rest)
  when shape(data_0[0]) != shape(y) and size(data_0[0]) != 1 and rank(data_0[0]) < 5
    => refuse("Max gives wrong results where shape(data_0[0]) != shape(y) and size(data_0[0]) != 1 and rank(data_0[0]) < 5")
  when shape(data_0[-1]) != shape(y)
    => refuse("Max gives wrong results where shape(data_0[-1]) != shape(y)")
}

illegal measured_max_pool {
  match *ys = MaxPool(X=X, auto_pad=auto_pad, ceil_mode=ceil_mode, dilations=dilations?, kernel_shape=kernel_shape,
    storage_order=storage_order, **rest)
  when storage_order != 0
    => refuse("MaxPool was not seen to work where storage_order != 0")
  when len(ys) > 1
    => refuse("MaxPool was not seen to work where len(ys) > 1")
  when len(ys) != 1
    => refuse("MaxPool gives wrong results where len(ys) != 1")
  when dilations != none and maybe(any(array(dilations) > 1)) and maybe(any(array(kernel_shape) > 1))
    => refuse("MaxPool gives wrong results where dilations != none and maybe(any(array(dilations) > 1)) and maybe(any(array(kernel_shape) > 1))")
  when ceil_mode != 0 and dtype(X) != f64
    => refuse("MaxPool gives wrong results where ceil_mode != 0 and dtype(X) != f64")
  when auto_pad == "SAME_LOWER"
    => refuse("MaxPool gives wrong results where auto_pad == \"SAME_LOWER\"")
  when rank(X) < 4 and auto_pad == "SAME_UPPER"
    => refuse("MaxPool fails where rank(X) < 4 and auto_pad == \"SAME_UPPER\"")
}

illegal measured_min {
  match y = Min(*data_0, **rest)
  when shape(data_0[0]) != shape(data_0[-1]) and rank(data_0[0]) > 2 and dim(data_0[0], -1) == 1
    => refuse("Min gives wrong results where shape(data_0[0]) != shape(data_0[-1]) and rank(data_0[0]) > 2 and dim(data_0[0], -1) == 1")
  when rank(data_0[0]) == 1 and size(data_0[0]) != 1
    => refuse("Min fails where rank(data_0[0]) == 1 and size(data_0[0]) != 1")
  when dim(data_0[0], 1) == 1 and shape(data_0[0]) != shape(y)
    => refuse("Min gives wrong results where dim(data_0[0], 1) == 1 and shape(data_0[0]) != shape(y)")
  when shape(data_0[-1]) != shape(y)
    => refuse("Min gives wrong results where shape(data_0[-1]) != shape(y)")
}

illegal measured_mod {
  match Mod(A=A, B=B, **rest)
  when 1 in [rank(A), rank(B)]
    => refuse("Mod fails where 1 in [rank(A), rank(B)]")
  when is_const(B)
    => refuse("Mod gives wrong results where is_const(B)")
}

illegal measured_mul {
  match Mul(A=A, B=B, **rest)
  when 1 in [rank(A), rank(B)] and dim(A, -1) != 1 and shape(A) != shape(B)
    => refuse("Mul gives wrong results where 1 in [rank(A), rank(B)] and dim(A, -1) != 1 and shape(A) != shape(B)")
  when dtype(A) == u8 and is_const(A)
    => refuse("Mul gives wrong results where dtype(A) == u8 and is_const(A)")
  when dtype(A) == u8 and is_const(B)
    => refuse("Mul gives wrong results where dtype(A) == u8 and is_const(B)")
}

illegal measured_prelu {
  match PRelu(X=X, slope=slope, **rest)
  when not is_const(slope)
    => refuse("PRelu was not seen to work where not is_const(slope)")
  when rank(slope) > 5
    => refuse("PRelu gives wrong results where rank(slope) > 5")
  when size(slope) != dim(X, 1) and size(slope) != 1
    => refuse("PRelu gives wrong results where size(slope) != dim(X, 1) and size(slope) != 1")
}

illegal measured_pad {
  match Pad(data=data, pads=pads, constant_value=constant_value?, axes=axes?, mode=mode, **rest)
  when not is_const(pads)
    => refuse("Pad was not seen to work where not is_const(pads)")
  when not is_const(constant_value)
    => refuse("Pad was not seen to work where not is_const(constant_value)")
  when axes != none
    => refuse("Pad was not seen to work where axes != none")
  when mode not in ["constant", "edge", "reflect"]
    => refuse("Pad was not seen to work where mode not in [\"constant\", \"edge\", \"reflect\"]")
  when mode != "constant"
    => refuse("Pad fails where mode != \"constant\"")
  when constant_value != none and maybe(any(array(constant_value))) and not is_float(data)
    => refuse("Pad gives wrong results where constant_value != none and maybe(any(array(constant_value))) and not is_float(data)")
  when maybe(any(array(pads) < 0))
    => refuse("Pad fails where maybe(any(array(pads) < 0))")
  when constant_value != none and dtype(constant_value) == i8 and rank(data) == 4
    => refuse("Pad gives wrong results where constant_value != none and dtype(constant_value) == i8 and rank(data) == 4")
}

illegal measured_pow {
  match Pow(X=X, Y=Y, **rest)
  when rank(X) == 1 and is_const(Y) and size(X) != 1
    => refuse("Pow gives wrong results where rank(X) == 1 and is_const(Y) and size(X) != 1")
}

illegal measured_quantize_linear {
  match QuantizeLinear(x=x, y_scale=y_scale, y_zero_point=y_zero_point?, axis=axis, block_size=block_size,
    output_dtype=output_dtype, saturate=saturate, **rest)
  when not is_const(y_scale)
    => refuse("QuantizeLinear was not seen to work where not is_const(y_scale)")
  when not is_const(y_zero_point)
    => refuse("QuantizeLinear was not seen to work where not is_const(y_zero_point)")
  when axis != 1
    => refuse("QuantizeLinear was not seen to work where axis != 1")
  when block_size != 0
    => refuse("QuantizeLinear was not seen to work where block_size != 0")
  when output_dtype != 0
    => refuse("QuantizeLinear was not seen to work where output_dtype != 0")
  when saturate != 1
    => refuse("QuantizeLinear was not seen to work where saturate != 1")
  when rank(x) == 1
    => refuse("QuantizeLinear gives wrong results where rank(x) == 1")
  when rank(y_scale) != 0
    => refuse("QuantizeLinear gives wrong results where rank(y_scale) != 0")
  when dim(x, -1) == 1
    => refuse("QuantizeLinear gives wrong results where dim(x, -1) == 1")
  when dim(x, 0) == 1
    => refuse("QuantizeLinear gives wrong results where dim(x, 0) == 1")
}

illegal measured_reduce_l1 {
  match y = ReduceL1(data=data, axes=axes?, **rest)
  when not is_const(axes)
    => refuse("ReduceL1 was not seen to work where not is_const(axes)")
  when size(y) == size(data)
    => refuse("ReduceL1 gives wrong results where size(y) == size(data)")
  when axes != none and size(axes) > 2
    => refuse("ReduceL1 gives wrong results where axes != none and size(axes) > 2")
}

illegal measured_reduce_l2 {
  match y = ReduceL2(data=data, axes=axes?, noop_with_empty_axes=noop_with_empty_axes, **rest)
  when not is_const(axes)
    => refuse("ReduceL2 was not seen to work where not is_const(axes)")
  when noop_with_empty_axes != 0
    => refuse("ReduceL2 was not seen to work where noop_with_empty_axes != 0")
  when axes != none and size(axes) > 2
    => refuse("ReduceL2 gives wrong results where axes != none and size(axes) > 2")
  when size(y) == size(data)
    => refuse("ReduceL2 gives wrong results where size(y) == size(data)")
}

illegal measured_reduce_log_sum {
  match y = ReduceLogSum(data=data, axes=axes?, noop_with_empty_axes=noop_with_empty_axes, **rest)
  when not is_const(axes)
    => refuse("ReduceLogSum was not seen to work where not is_const(axes)")
  when noop_with_empty_axes != 0
    => refuse("ReduceLogSum was not seen to work where noop_with_empty_axes != 0")
  when axes != none and size(axes) > 2
    => refuse("ReduceLogSum gives wrong results where axes != none and size(axes) > 2")
  when size(y) == size(data)
    => refuse("ReduceLogSum gives wrong results where size(y) == size(data)")
  when axes != none and size(axes) == rank(data) and rank(data) != 1
    => refuse("ReduceLogSum fails where axes != none and size(axes) == rank(data) and rank(data) != 1")
}

illegal measured_reduce_log_sum_exp {
  match y = ReduceLogSumExp(data=data, axes=axes?, **rest)
  when not is_const(axes)
    => refuse("ReduceLogSumExp was not seen to work where not is_const(axes)")
  when size(y) != size(data)
    => refuse("ReduceLogSumExp gives wrong results where size(y) != size(data)")
}

illegal measured_reduce_max {
  match y = ReduceMax(data=data, axes=axes?, **rest)
  when axes != none and maybe(0 in elements(array(axes) % rank(data)))
    and maybe(1 in elements(array(axes) % rank(data)))
    => refuse("ReduceMax gives wrong results where axes != none and maybe(0 in elements(array(axes) % rank(data))) and maybe(1 in elements(array(axes) % rank(data)))")
  when axes != none and rank(y) < 2 and size(axes) > 1
    => refuse("ReduceMax gives wrong results where axes != none and rank(y) < 2 and size(axes) > 1")
  when axes != none and size(axes) > 2 and omits_a_default(y) and rank(y) != 1
    => refuse("ReduceMax gives wrong results where axes != none and size(axes) > 2 and omits_a_default(y) and rank(y) != 1")
}

illegal measured_reduce_mean {
  match ReduceMean(data=data, axes=axes?, **rest)
  when axes != none and maybe(0 in elements(array(axes) % rank(data)))
    and maybe(rank(data) - 1 in elements(array(axes) % rank(data))) and size(data) != 1
    => refuse("ReduceMean gives wrong results where axes != none and maybe(0 in elements(array(axes) % rank(data))) and maybe(rank(data) - 1 in elements(array(axes) % rank(data))) and size(data) != 1")
  when not is_float(data)
    => refuse("ReduceMean gives wrong results where not is_float(data)")
  when axes != none and size(axes) > 2 and is_const(axes)
    => refuse("ReduceMean gives wrong results where axes != none and size(axes) > 2 and is_const(axes)")
}

illegal measured_reduce_min {
  match ReduceMin(data=data, axes=axes?, **rest)
  when not is_const(axes)
    => refuse("ReduceMin was not seen to work where not is_const(axes)")
  when axes != none and size(axes) == rank(data)
    => refuse("ReduceMin fails where axes != none and size(axes) == rank(data)")
}

illegal measured_reduce_prod {
  match y = ReduceProd(axes=axes?, **rest)
  when axes != none and size(y) == 1 and maybe(any(array(axes)))
    => refuse("ReduceProd gives wrong results where axes != none and size(y) == 1 and maybe(any(array(axes)))")
  when not is_const(axes)
    => refuse("ReduceProd gives wrong results where not is_const(axes)")
}

illegal measured_reduce_sum {
  match y = ReduceSum(data=data, axes=axes?, **rest)
  when axes != none and maybe(1 in elements(array(axes) % rank(data))) and rank(data) > 2
    => refuse("ReduceSum gives wrong results where axes != none and maybe(1 in elements(array(axes) % rank(data))) and rank(data) > 2")
  when axes != none and size(y) == 1 and maybe(any(array(axes) < 0))
    => refuse("ReduceSum gives wrong results where axes != none and size(y) == 1 and maybe(any(array(axes) < 0))")
  when not is_const(axes) and size(axes) != rank(data)
    => refuse("ReduceSum gives wrong results where not is_const(axes) and size(axes) != rank(data)")
}

illegal measured_reduce_sum_square {
  match y = ReduceSumSquare(data=data, axes=axes?, noop_with_empty_axes=noop_with_empty_axes, **rest)
  when noop_with_empty_axes != 0
    => refuse("ReduceSumSquare was not seen to work where noop_with_empty_axes != 0")
  when axes != none and maybe(1 in elements(array(axes) % rank(data))) and rank(data) > 3
    => refuse("ReduceSumSquare gives wrong results where axes != none and maybe(1 in elements(array(axes) % rank(data))) and rank(data) > 3")
  when size(y) == size(data)
    => refuse("ReduceSumSquare gives wrong results where size(y) == size(data)")
  when axes != none and size(axes) == rank(data)
    => refuse("ReduceSumSquare gives wrong results where axes != none and size(axes) == rank(data)")
}

illegal measured_reshape {
  match y = Reshape(data=data, shape=shape, **rest)
  when not is_const(shape)
    => refuse("Reshape was not seen to work where not is_const(shape)")
  when rank(data) == 0
    => refuse("Reshape fails where rank(data) == 0")
  when rank(y) == 0
    => refuse("Reshape fails where rank(y) == 0")
}

illegal measured_resize {
  match y = Resize(X=X, roi=roi?, scales=scales?, sizes=sizes?, antialias=antialias, axes=axes?,
    coordinate_transformation_mode=coordinate_transformation_mode, cubic_coeff_a=cubic_coeff_a,
    exclude_outside=exclude_outside, extrapolation_value=extrapolation_value,
    keep_aspect_ratio_policy=keep_aspect_ratio_policy, mode=mode, nearest_mode=nearest_mode, **rest)
  when not is_const(roi)
    => refuse("Resize was not seen to work where not is_const(roi)")
  when not is_const(scales)
    => refuse("Resize was not seen to work where not is_const(scales)")
  when not is_const(sizes)
    => refuse("Resize was not seen to work where not is_const(sizes)")
  when antialias != 0
    => refuse("Resize gives wrong results where antialias != 0")
  when axes != none
    => refuse("Resize fails where axes != none")
  when coordinate_transformation_mode not in ["align_corners", "asymmetric", "half_pixel", "half_pixel_symmetric",
    "pytorch_half_pixel"]
    => refuse("Resize was not seen to work where coordinate_transformation_mode not in [\"align_corners\", \"asymmetric\", \"half_pixel\", \"half_pixel_symmetric\", \"pytorch_half_pixel\"]")
  when cubic_coeff_a != -0.75
    => refuse("Resize was not seen to work where cubic_coeff_a != -0.75")
  when exclude_outside != 0
    => refuse("Resize was not seen to work where exclude_outside != 0")
  when extrapolation_value != 0
    => refuse("Resize was not seen to work where extrapolation_value != 0")
  when keep_aspect_ratio_policy != "stretch"
    => refuse("Resize was not seen to work where keep_aspect_ratio_policy != \"stretch\"")
  when mode not in ["linear", "nearest"]
    => refuse("Resize was not seen to work where mode not in [\"linear\", \"nearest\"]")
  when nearest_mode not in ["floor", "round_prefer_ceil", "round_prefer_floor"]
    => refuse("Resize was not seen to work where nearest_mode not in [\"floor\", \"round_prefer_ceil\", \"round_prefer_floor\"]")
  when rank(X) > 4
    => refuse("Resize fails where rank(X) > 4")
  when maybe(not grows_by_whole_factors(X, y, scales)) and coordinate_transformation_mode != "asymmetric"
    and coordinate_transformation_mode != "align_corners"
    => refuse("Resize gives wrong results where maybe(not grows_by_whole_factors(X, y, scales)) and coordinate_transformation_mode != \"asymmetric\" and coordinate_transformation_mode != \"align_corners\"")
  when nearest_mode == "round_prefer_ceil" and coordinate_transformation_mode == "asymmetric"
    and maybe(not rounds_sizes(X, y, scales))
    => refuse("Resize gives wrong results where nearest_mode == \"round_prefer_ceil\" and coordinate_transformation_mode == \"asymmetric\" and maybe(not rounds_sizes(X, y, scales))")
  when maybe(rounds_sizes(X, y, scales)) and coordinate_transformation_mode != "align_corners"
    and nearest_mode != "round_prefer_ceil"
    => refuse("Resize gives wrong results where maybe(rounds_sizes(X, y, scales)) and coordinate_transformation_mode != \"align_corners\" and nearest_mode != \"round_prefer_ceil\"")
  when nearest_mode == "floor" and coordinate_transformation_mode != "asymmetric"
    => refuse("Resize gives wrong results where nearest_mode == \"floor\" and coordinate_transformation_mode != \"asymmetric\"")
  when dtype(X) == u8 and mode == "linear"
    => refuse("Resize gives wrong results where dtype(X) == u8 and mode == \"linear\"")
  when nearest_mode == "round_prefer_floor" and mode != "linear" and maybe(not grows_by_whole_factors(X, y, scales))
    => refuse("Resize gives wrong results where nearest_mode == \"round_prefer_floor\" and mode != \"linear\" and maybe(not grows_by_whole_factors(X, y, scales))")
  when coordinate_transformation_mode == "half_pixel" and not spells_a_default(y)
    => refuse("Resize fails where coordinate_transformation_mode == \"half_pixel\" and not spells_a_default(y)")
  when shape(y)[:2] != shape(X)[:2]
    => refuse("Resize gives wrong results where shape(y)[:2] != shape(X)[:2]")
  when coordinate_transformation_mode == "half_pixel_symmetric" and mode == "linear"
    => refuse("Resize gives wrong results where coordinate_transformation_mode == \"half_pixel_symmetric\" and mode == \"linear\"")
  when not spells_a_default(y) and mode != "linear"
    => refuse("Resize fails where not spells_a_default(y) and mode != \"linear\"")
}

illegal measured_scatter_elements {
  match ScatterElements(data=data, axis=axis, reduction=reduction, **rest)
  when reduction not in ["add", "max", "min", "mul", "none"]
    => refuse("ScatterElements was not seen to work where reduction not in [\"add\", \"max\", \"min\", \"mul\", \"none\"]")
  when axis < 0
    => refuse("ScatterElements fails where axis < 0")
  when rank(data) == 1
    => refuse("ScatterElements fails where rank(data) == 1")
}

illegal measured_scatter_nd {
  match ScatterND(updates=updates, reduction=reduction, **rest)
  when reduction not in ["add", "max", "min", "mul", "none"]
    => refuse("ScatterND was not seen to work where reduction not in [\"add\", \"max\", \"min\", \"mul\", \"none\"]")
  when rank(updates) == 1
    => refuse("ScatterND fails where rank(updates) == 1")
}

illegal measured_slice {
  match Slice(data=data, starts=starts, ends=ends, axes=axes?, steps=steps?, **rest)
  when not is_const(starts)
    => refuse("Slice was not seen to work where not is_const(starts)")
  when not is_const(ends)
    => refuse("Slice was not seen to work where not is_const(ends)")
  when not is_const(axes)
    => refuse("Slice was not seen to work where not is_const(axes)")
  when not is_const(steps)
    => refuse("Slice was not seen to work where not is_const(steps)")
  when steps != none and maybe(any(array(steps) < 0)) and maybe(not is_past_an_end(data, starts, axes))
    => refuse("Slice fails where steps != none and maybe(any(array(steps) < 0)) and maybe(not is_past_an_end(data, starts, axes))")
}

illegal measured_split {
  match *ys = Split(input=input, split=split?, axis=axis, **rest)
  when not is_const(split)
    => refuse("Split was not seen to work where not is_const(split)")
  when dim(input, axis) % len(ys) != 0 and split == none
    => refuse("Split fails where dim(input, axis) % len(ys) != 0 and split == none")
}

illegal measured_squeeze {
  match Squeeze(data=data, axes=axes?, **rest)
  when not is_const(axes)
    => refuse("Squeeze was not seen to work where not is_const(axes)")
  when axes == none and rank(data) > 2
    => refuse("Squeeze gives wrong results where axes == none and rank(data) > 2")
  when axes != none and size(axes) == rank(data)
    => refuse("Squeeze fails where axes != none and size(axes) == rank(data)")
}

illegal measured_sub {
  match Sub(A=A, B=B, **rest)
  when 1 in [rank(A), rank(B)] and dim(A, -1) != 1 and size(B) != 1
    => refuse("Sub gives wrong results where 1 in [rank(A), rank(B)] and dim(A, -1) != 1 and size(B) != 1")
}

illegal measured_sum {
  match y = Sum(*data_0, **rest)
  when shape(data_0[0]) != shape(y) and size(data_0[0]) != 1
    => refuse("Sum gives wrong results where shape(data_0[0]) != shape(y) and size(data_0[0]) != 1")
  when shape(data_0[-1]) != shape(y)
    => refuse("Sum gives wrong results where shape(data_0[-1]) != shape(y)")
}

illegal measured_unsqueeze {
  match Unsqueeze(data=data, axes=axes, **rest)
  when not is_const(axes)
    => refuse("Unsqueeze was not seen to work where not is_const(axes)")
  when rank(data) == 0
    => refuse("Unsqueeze fails where rank(data) == 0")
  when size(axes) > 1
    => refuse("Unsqueeze fails where size(axes) > 1")
}

illegal measured_where {
  match Where(condition=condition, X=X, Y=Y, **rest)
  when is_const(condition)
    => refuse("Where fails where is_const(condition)")
  when rank(condition) == 1 and size(condition) != 1
    => refuse("Where fails where rank(condition) == 1 and size(condition) != 1")
  when dtype(X) == u8 and is_const(Y)
    => refuse("Where gives wrong results where dtype(X) == u8 and is_const(Y)")
  when dtype(X) == bool
    => refuse("Where fails where dtype(X) == bool")
  when rank(X) == 1 and rank(condition) > 1
    => refuse("Where fails where rank(X) == 1 and rank(condition) > 1")
}

illegal measured_together_the_bias_of_a_product {
  match Add(shared MatMul(a, const b), const c)
  when rank(c) > 2 and rank(a) < 3
    => refuse("the bias of a product fails where rank(c) > 2 and rank(a) < 3")
}
