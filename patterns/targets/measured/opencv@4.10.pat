# Written by `python -m tools.targets opencv@4.10`. Do not edit.

illegal measured_add {
  match y = Add(A=A, B=B, **rest)
  when 1 in [rank(A), rank(B)] and dim(A, -1) != 1 and rank(y) != 1
    => refuse("Add gives wrong results where the rank of 'A' or the rank of 'B' is 1, and dim -1 of 'A' is not 1, and the rank of its result is not 1")
  when dtype(A) == u8 and is_const(A)
    => refuse("Add gives wrong results where the element type of 'A' is u8, and 'A' is constant")
  when dtype(A) == u8 and is_const(B)
    => refuse("Add gives wrong results where the element type of 'A' is u8, and 'B' is constant")
}

illegal measured_average_pool {
  match y = AveragePool(auto_pad=auto_pad, ceil_mode=ceil_mode, count_include_pad=count_include_pad,
    dilations=dilations?, kernel_shape=kernel_shape, **rest)
  when auto_pad != "NOTSET" and maybe(any(array(kernel_shape) > 1))
    => refuse("AveragePool gives wrong results where 'auto_pad' is not \"NOTSET\", and an element of 'kernel_shape' is above 1")
  when dilations != none and maybe(any(array(dilations) > 1))
    => refuse("AveragePool gives wrong results where an element of 'dilations' is above 1")
  when count_include_pad != 0 and maybe(is_padded(y))
    => refuse("AveragePool gives wrong results where 'count_include_pad' is not 0, and it pads")
  when maybe(is_padded_unevenly(y)) and ceil_mode != 0
    => refuse("AveragePool gives wrong results where it pads the two ends unevenly, and 'ceil_mode' is not 0")
}

illegal measured_batch_normalization {
  match *ys = BatchNormalization(scale=scale, B=B, input_mean=input_mean, input_var=input_var,
    training_mode=training_mode, **rest)
  when not is_const(scale)
    => refuse("BatchNormalization was not seen to work where 'scale' is not constant")
  when not is_const(B)
    => refuse("BatchNormalization was not seen to work where 'B' is not constant")
  when not is_const(input_mean)
    => refuse("BatchNormalization was not seen to work where 'input_mean' is not constant")
  when not is_const(input_var)
    => refuse("BatchNormalization was not seen to work where 'input_var' is not constant")
  when training_mode != 0
    => refuse("BatchNormalization was not seen to work where 'training_mode' is not 0")
  when len(ys) > 1
    => refuse("BatchNormalization was not seen to work where the number of outputs is above 1")
}

illegal measured_cast {
  match Cast(input=input, saturate=saturate, to=to, **rest)
  when saturate != 1
    => refuse("Cast was not seen to work where 'saturate' is not 1")
  when is_float(input) and is_int(dtype(to)) and not is_whole(input)
    => refuse("Cast gives wrong results where 'input' holds floats, and the element type of 'to' holds integers, and 'input' may hold fractions")
}

illegal measured_clip {
  match Clip(min=min?, max=max?, **rest)
  when not is_const(min)
    => refuse("Clip was not seen to work where 'min' is not constant")
  when not is_const(max)
    => refuse("Clip was not seen to work where 'max' is not constant")
  when min != none and maybe(any(array(min) > 1))
    => refuse("Clip fails where an element of 'min' is above 1")
  when min != none and dtype(min) == i8
    => refuse("Clip gives wrong results where the element type of 'min' is i8")
}

illegal measured_concat {
  match Concat(*inputs, axis=axis, **rest)
  when is_const(inputs[0]) and dtype(inputs[0]) != f16
    => refuse("Concat gives wrong results where the first of 'inputs' is constant, and the element type of the first of 'inputs' is not f16")
  when maybe(0 in elements(array(axis) % rank(inputs[0]))) and axis != 0
    => refuse("Concat gives wrong results where 'axis' names axis 0, and 'axis' is not 0")
  when is_const(inputs[-1]) and not is_float(inputs[0])
    => refuse("Concat fails where the last of 'inputs' is constant, and the first of 'inputs' holds no floats")
  when is_const(inputs[-1]) and rank(inputs[0]) < 4
    => refuse("Concat gives wrong results where the last of 'inputs' is constant, and the rank of the first of 'inputs' is below 4")
  when 0 in shape(inputs[0])
    => refuse("Concat fails where 0 is in the shape of the first of 'inputs'")
  when maybe(0 in elements(array(axis) % rank(inputs[0]))) and is_const(inputs[-1])
    => refuse("Concat gives wrong results where 'axis' names axis 0, and the last of 'inputs' is constant")
  when axis == 2 and dim(inputs[0], 1) == 1
    => refuse("Concat gives wrong results where 'axis' is 2, and dim 1 of the first of 'inputs' is 1")
}

illegal measured_constant {
  match y = Constant(**rest)
  when is_output(y)
    => refuse("Constant fails where it gives an output of the model")
}

illegal measured_conv {
  match y = Conv(X=X, W=W, B=B?, auto_pad=auto_pad, dilations=dilations?, group=group, kernel_shape=kernel_shape?,
    pads=pads?, **rest)
  when not is_const(B)
    => refuse("Conv was not seen to work where 'B' is not constant")
  when kernel_shape == none
    => refuse("Conv fails where 'kernel_shape' is left out")
  when not is_const(W) and B != none
    => refuse("Conv fails where 'W' is not constant, and 'B' is given")
  when pads != none and maybe(any(array(pads) > 1)) and group > 3 and rank(X) < 5
    => refuse("Conv gives wrong results where an element of 'pads' is above 1, and 'group' is above 3, and the rank of 'X' is below 5")
  when rank(X) < 4 and maybe(is_padded_unevenly(y))
    => refuse("Conv gives wrong results where the rank of 'X' is below 4, and it pads the two ends unevenly")
  when dilations != none and auto_pad == "SAME_LOWER" and maybe(any(array(dilations) > 1))
    => refuse("Conv gives wrong results where 'auto_pad' is \"SAME_LOWER\", and an element of 'dilations' is above 1")
  when auto_pad == "SAME_LOWER" and maybe(is_padded_unevenly(y))
    => refuse("Conv gives wrong results where 'auto_pad' is \"SAME_LOWER\", and it pads the two ends unevenly")
}

illegal measured_conv_transpose {
  match y = ConvTranspose(X=X, W=W, B=B?, auto_pad=auto_pad, dilations=dilations?, kernel_shape=kernel_shape?,
    output_shape=output_shape?, **rest)
  when not is_const(W)
    => refuse("ConvTranspose was not seen to work where 'W' is not constant")
  when not is_const(B)
    => refuse("ConvTranspose was not seen to work where 'B' is not constant")
  when output_shape != none
    => refuse("ConvTranspose fails where 'output_shape' is given")
  when rank(X) < 4
    => refuse("ConvTranspose fails where the rank of 'X' is below 4")
  when rank(X) > 4
    => refuse("ConvTranspose fails where the rank of 'X' is above 4")
  when kernel_shape == none
    => refuse("ConvTranspose fails where 'kernel_shape' is left out")
  when maybe(is_padded_unevenly(y)) and auto_pad != "SAME_UPPER"
    => refuse("ConvTranspose gives wrong results where it pads the two ends unevenly, and 'auto_pad' is not \"SAME_UPPER\"")
  when dilations != none and maybe(any(array(dilations) > 1))
    => refuse("ConvTranspose gives wrong results where an element of 'dilations' is above 1")
}

illegal measured_dequantize_linear {
  match DequantizeLinear(x_scale=x_scale, x_zero_point=x_zero_point?, block_size=block_size, **rest)
  when not is_const(x_scale)
    => refuse("DequantizeLinear was not seen to work where 'x_scale' is not constant")
  when not is_const(x_zero_point)
    => refuse("DequantizeLinear was not seen to work where 'x_zero_point' is not constant")
  when block_size != 0
    => refuse("DequantizeLinear was not seen to work where 'block_size' is not 0")
}

illegal measured_div {
  match Div(A=A, B=B, **rest)
  when not is_float(A)
    => refuse("Div gives wrong results where 'A' holds no floats")
  when 1 in [rank(A), rank(B)] and dim(A, -1) != 1
    => refuse("Div gives wrong results where the rank of 'A' or the rank of 'B' is 1, and dim -1 of 'A' is not 1")
}

illegal measured_dropout {
  match *ys = Dropout(ratio=ratio?, training_mode=training_mode?, seed=seed?, **rest)
  when not is_const(ratio)
    => refuse("Dropout was not seen to work where 'ratio' is not constant")
  when training_mode != none
    => refuse("Dropout was not seen to work where 'training_mode' is given")
  when seed != none
    => refuse("Dropout was not seen to work where 'seed' is given")
  when len(ys) > 1
    => refuse("Dropout was not seen to work where the number of outputs is above 1")
}

illegal measured_einsum {
  match Einsum(*_, equation=equation, **rest)
  when equation not in ["bchw,dc->bdhw", "bhid,bhjd->bhij", "bhij,bhjd->bhid", "bid,bjd->bij", "bij,bjk->bik",
    "ij,jk->ik"]
    => refuse("Einsum was not seen to work where 'equation' is none of \"bchw,dc->bdhw\", \"bhid,bhjd->bhij\", \"bhij,bhjd->bhid\", \"bid,bjd->bij\", \"bij,bjk->bik\", \"ij,jk->ik\"")
}

illegal measured_equal {
  match y = Equal(A=A, B=B, **rest)
  when 1 in [rank(A), rank(B)] and shape(B) != shape(y) and size(B) != 1
    => refuse("Equal fails where the rank of 'A' or the rank of 'B' is 1, and the shape of 'B' is not the shape of its result, and 'B' does not have just one element")
  when rank(A) < rank(B) and dim(A, -1) != 1 and not is_const(A)
    => refuse("Equal gives wrong results where the rank of 'A' is below the rank of 'B', and dim -1 of 'A' is not 1, and 'A' is not constant")
}

illegal measured_expand {
  match y = Expand(input=input, shape=shape, **rest)
  when not is_const(shape)
    => refuse("Expand was not seen to work where 'shape' is not constant")
  when rank(input) == 1 and size(input) != 1
    => refuse("Expand gives wrong results where the rank of 'input' is 1, and 'input' does not have just one element")
  when rank(input) < 2 and rank(y) > 3
    => refuse("Expand gives wrong results where the rank of 'input' is below 2, and the rank of its result is above 3")
  when dtype(input) == i64
    => refuse("Expand fails where the element type of 'input' is i64")
  when dim(input, 0) == 1 and dim(input, 1) != 1 and dim(input, -1) == 1
    => refuse("Expand fails where dim 0 of 'input' is 1, and dim 1 of 'input' is not 1, and dim -1 of 'input' is 1")
  when dtype(input) == f16 and dim(input, 1) == 1
    => refuse("Expand fails where the element type of 'input' is f16, and dim 1 of 'input' is 1")
  when dim(input, 0) != 1 and dtype(input) == f32 and shape(y) != shape(input)
    => refuse("Expand fails where dim 0 of 'input' is not 1, and the element type of 'input' is f32, and the shape of its result is not the shape of 'input'")
}

illegal measured_flatten {
  match Flatten(input=input, axis=axis, **rest)
  when axis == rank(input)
    => refuse("Flatten fails where 'axis' is the rank of 'input'")
}

illegal measured_gather {
  match y = Gather(data=data, indices=indices, **rest)
  when not is_const(indices) and rank(indices) < 2 and rank(y) != 1
    => refuse("Gather gives wrong results where 'indices' is not constant, and the rank of 'indices' is below 2, and the rank of its result is not 1")
  when rank(data) == 1 and rank(indices) != 1
    => refuse("Gather gives wrong results where the rank of 'data' is 1, and the rank of 'indices' is not 1")
}

illegal measured_gather_elements {
  match GatherElements(data=data, indices=indices, axis=axis, **rest)
  when rank(data) != 3 and size(indices) < 24
    => refuse("GatherElements fails where the rank of 'data' is not 3, and the number of elements in 'indices' is below 24")
  when size(indices) * dim(data, axis) != size(data) * dim(indices, axis)
    => refuse("GatherElements fails where the number of elements in 'indices' times dim 'axis' of 'data' is not the number of elements in 'data' times dim 'axis' of 'indices'")
}

illegal measured_gemm {
  match Gemm(C=C?, **rest)
  when not is_const(C)
    => refuse("Gemm was not seen to work where 'C' is not constant")
}

illegal measured_global_average_pool {
  match GlobalAveragePool(X=X, **rest)
  when rank(X) > 4
    => refuse("GlobalAveragePool fails where the rank of 'X' is above 4")
}

illegal measured_global_max_pool {
  match GlobalMaxPool(X=X, **rest)
  when rank(X) > 4
    => refuse("GlobalMaxPool fails where the rank of 'X' is above 4")
}

illegal measured_greater {
  match Greater(A=A, B=B, **rest)
  when 1 in [rank(A), rank(B)] and size(A) != 1
    => refuse("Greater gives wrong results where the rank of 'A' or the rank of 'B' is 1, and 'A' does not have just one element")
  when dtype(A) == u8
    => refuse("Greater gives wrong results where the element type of 'A' is u8")
}

illegal measured_greater_or_equal {
  match GreaterOrEqual(A=A, B=B, **rest)
  when 1 in [rank(A), rank(B)] and size(B) != 1
    => refuse("GreaterOrEqual gives wrong results where the rank of 'A' or the rank of 'B' is 1, and 'B' does not have just one element")
}

illegal measured_group_normalization {
  match GroupNormalization(stash_type=stash_type, **rest)
  when stash_type != 1
    => refuse("GroupNormalization was not seen to work where 'stash_type' is not 1")
}

illegal measured_lstm {
  match LSTM(W=W, R=R, B=B?, sequence_lens=sequence_lens?, P=P?, activation_alpha=activation_alpha?,
    activation_beta=activation_beta?, activations=activations?, clip=clip?, direction=direction,
    input_forget=input_forget, layout=layout, **rest)
  when not is_const(W)
    => refuse("LSTM was not seen to work where 'W' is not constant")
  when not is_const(R)
    => refuse("LSTM was not seen to work where 'R' is not constant")
  when not is_const(B)
    => refuse("LSTM was not seen to work where 'B' is not constant")
  when sequence_lens != none
    => refuse("LSTM fails where 'sequence_lens' is given")
  when P != none
    => refuse("LSTM gives wrong results where 'P' is given")
  when activation_alpha != none
    => refuse("LSTM was not seen to work where 'activation_alpha' is given")
  when activation_beta != none
    => refuse("LSTM was not seen to work where 'activation_beta' is given")
  when activations not in [["Sigmoid", "Tanh", "Tanh"], none]
    => refuse("LSTM was not seen to work where 'activations' is none of [\"Sigmoid\", \"Tanh\", \"Tanh\"], left out")
  when clip != none
    => refuse("LSTM gives wrong results where 'clip' is given")
  when direction not in ["bidirectional", "forward"]
    => refuse("LSTM was not seen to work where 'direction' is none of \"bidirectional\", \"forward\"")
  when input_forget != 0
    => refuse("LSTM gives wrong results where 'input_forget' is not 0")
  when layout != 0
    => refuse("LSTM was not seen to work where 'layout' is not 0")
}

illegal measured_layer_normalization {
  match *ys = LayerNormalization(X=X, Scale=Scale, B=B?, axis=axis, stash_type=stash_type, **rest)
  when stash_type != 1
    => refuse("LayerNormalization was not seen to work where 'stash_type' is not 1")
  when len(ys) > 1
    => refuse("LayerNormalization was not seen to work where the number of outputs is above 1")
  when B != none and not is_const(Scale) and is_const(B)
    => refuse("LayerNormalization gives wrong results where 'Scale' is not constant, and 'B' is constant")
  when not is_const(B) and is_const(Scale)
    => refuse("LayerNormalization gives wrong results where 'B' is not constant, and 'Scale' is constant")
  when shape(X)[axis:] != shape(Scale)
    => refuse("LayerNormalization fails where the shape of 'X' from position 'axis' is not the shape of 'Scale'")
}

illegal measured_less {
  match Less(A=A, B=B, **rest)
  when 1 in [rank(A), rank(B)] and dim(A, -1) != 1
    => refuse("Less gives wrong results where the rank of 'A' or the rank of 'B' is 1, and dim -1 of 'A' is not 1")
}

illegal measured_less_or_equal {
  match LessOrEqual(A=A, B=B, **rest)
  when 1 in [rank(A), rank(B)] and size(B) != 1
    => refuse("LessOrEqual gives wrong results where the rank of 'A' or the rank of 'B' is 1, and 'B' does not have just one element")
  when dtype(A) == u8
    => refuse("LessOrEqual gives wrong results where the element type of 'A' is u8")
}

illegal measured_log_softmax {
  match LogSoftmax(input=input, axis=axis, **rest)
  when dim(input, -1) != 1
    => refuse("LogSoftmax gives wrong results where dim -1 of 'input' is not 1")
  when maybe(rank(input) - 1 not in elements(array(axis) % rank(input)))
    => refuse("LogSoftmax gives wrong results where 'axis' does not name the last axis")
}

illegal measured_mat_mul {
  match MatMul(A=A, B=B, **rest)
  when rank(A) == 1
    => refuse("MatMul fails where the rank of 'A' is 1")
  when rank(B) == 1
    => refuse("MatMul gives wrong results where the rank of 'B' is 1")
  when is_const(B) and rank(A) > 3 and rank(B) > 2
    => refuse("MatMul gives wrong results where 'B' is constant, and the rank of 'A' is above 3, and the rank of 'B' is above 2")
  when not is_float(A) and is_const(B)
    => refuse("MatMul fails where 'A' holds no floats, and 'B' is constant")
}

illegal measured_max {
  match y = Max(*data_0, **rest)
  when shape(data_0[0]) != shape(y) and size(data_0[0]) != 1 and rank(data_0[0]) < 5
    => refuse("Max gives wrong results where the shape of the first of 'data_0' is not the shape of its result, and the first of 'data_0' does not have just one element, and the rank of the first of 'data_0' is below 5")
  when shape(data_0[-1]) != shape(y)
    => refuse("Max gives wrong results where the shape of the last of 'data_0' is not the shape of its result")
}

illegal measured_max_pool {
  match *ys = MaxPool(X=X, auto_pad=auto_pad, ceil_mode=ceil_mode, dilations=dilations?, kernel_shape=kernel_shape,
    storage_order=storage_order, **rest)
  when storage_order != 0
    => refuse("MaxPool was not seen to work where 'storage_order' is not 0")
  when len(ys) > 1
    => refuse("MaxPool was not seen to work where the number of outputs is above 1")
  when len(ys) != 1
    => refuse("MaxPool gives wrong results where the number of outputs is not 1")
  when dilations != none and maybe(any(array(dilations) > 1)) and maybe(any(array(kernel_shape) > 1))
    => refuse("MaxPool gives wrong results where an element of 'dilations' is above 1, and an element of 'kernel_shape' is above 1")
  when ceil_mode != 0 and dtype(X) != f64
    => refuse("MaxPool gives wrong results where 'ceil_mode' is not 0, and the element type of 'X' is not f64")
  when auto_pad == "SAME_LOWER"
    => refuse("MaxPool gives wrong results where 'auto_pad' is \"SAME_LOWER\"")
  when rank(X) < 4 and auto_pad == "SAME_UPPER"
    => refuse("MaxPool fails where the rank of 'X' is below 4, and 'auto_pad' is \"SAME_UPPER\"")
}

illegal measured_min {
  match y = Min(*data_0, **rest)
  when shape(data_0[0]) != shape(data_0[-1]) and rank(data_0[0]) > 2 and dim(data_0[0], -1) == 1
    => refuse("Min gives wrong results where the shape of the first of 'data_0' is not the shape of the last of 'data_0', and the rank of the first of 'data_0' is above 2, and dim -1 of the first of 'data_0' is 1")
  when rank(data_0[0]) == 1 and size(data_0[0]) != 1
    => refuse("Min fails where the rank of the first of 'data_0' is 1, and the first of 'data_0' does not have just one element")
  when dim(data_0[0], 1) == 1 and shape(data_0[0]) != shape(y)
    => refuse("Min gives wrong results where dim 1 of the first of 'data_0' is 1, and the shape of the first of 'data_0' is not the shape of its result")
  when shape(data_0[-1]) != shape(y)
    => refuse("Min gives wrong results where the shape of the last of 'data_0' is not the shape of its result")
}

illegal measured_mod {
  match Mod(A=A, B=B, **rest)
  when 1 in [rank(A), rank(B)]
    => refuse("Mod fails where the rank of 'A' or the rank of 'B' is 1")
  when is_const(B)
    => refuse("Mod gives wrong results where 'B' is constant")
}

illegal measured_mul {
  match Mul(A=A, B=B, **rest)
  when 1 in [rank(A), rank(B)] and dim(A, -1) != 1 and shape(A) != shape(B)
    => refuse("Mul gives wrong results where the rank of 'A' or the rank of 'B' is 1, and dim -1 of 'A' is not 1, and the shape of 'A' is not the shape of 'B'")
  when dtype(A) == u8 and is_const(A)
    => refuse("Mul gives wrong results where the element type of 'A' is u8, and 'A' is constant")
  when dtype(A) == u8 and is_const(B)
    => refuse("Mul gives wrong results where the element type of 'A' is u8, and 'B' is constant")
}

illegal measured_prelu {
  match PRelu(X=X, slope=slope, **rest)
  when not is_const(slope)
    => refuse("PRelu was not seen to work where 'slope' is not constant")
  when rank(slope) > 5
    => refuse("PRelu gives wrong results where the rank of 'slope' is above 5")
  when size(slope) != dim(X, 1) and size(slope) != 1
    => refuse("PRelu gives wrong results where the number of elements in 'slope' is not dim 1 of 'X', and 'slope' does not have just one element")
}

illegal measured_pad {
  match Pad(data=data, pads=pads, constant_value=constant_value?, axes=axes?, mode=mode, **rest)
  when not is_const(pads)
    => refuse("Pad was not seen to work where 'pads' is not constant")
  when not is_const(constant_value)
    => refuse("Pad was not seen to work where 'constant_value' is not constant")
  when axes != none
    => refuse("Pad was not seen to work where 'axes' is given")
  when mode not in ["constant", "edge", "reflect"]
    => refuse("Pad was not seen to work where 'mode' is none of \"constant\", \"edge\", \"reflect\"")
  when mode != "constant"
    => refuse("Pad fails where 'mode' is not \"constant\"")
  when constant_value != none and maybe(any(array(constant_value))) and not is_float(data)
    => refuse("Pad gives wrong results where an element of 'constant_value' is nonzero, and 'data' holds no floats")
  when maybe(any(array(pads) < 0))
    => refuse("Pad fails where an element of 'pads' is below 0")
  when constant_value != none and dtype(constant_value) == i8 and rank(data) == 4
    => refuse("Pad gives wrong results where the element type of 'constant_value' is i8, and the rank of 'data' is 4")
}

illegal measured_pow {
  match Pow(X=X, Y=Y, **rest)
  when rank(X) == 1 and is_const(Y) and size(X) != 1
    => refuse("Pow gives wrong results where the rank of 'X' is 1, and 'Y' is constant, and 'X' does not have just one element")
}

illegal measured_quantize_linear {
  match QuantizeLinear(x=x, y_scale=y_scale, y_zero_point=y_zero_point?, axis=axis, block_size=block_size,
    output_dtype=output_dtype, saturate=saturate, **rest)
  when not is_const(y_scale)
    => refuse("QuantizeLinear was not seen to work where 'y_scale' is not constant")
  when not is_const(y_zero_point)
    => refuse("QuantizeLinear was not seen to work where 'y_zero_point' is not constant")
  when axis != 1
    => refuse("QuantizeLinear was not seen to work where 'axis' is not 1")
  when block_size != 0
    => refuse("QuantizeLinear was not seen to work where 'block_size' is not 0")
  when output_dtype != 0
    => refuse("QuantizeLinear was not seen to work where 'output_dtype' is not 0")
  when saturate != 1
    => refuse("QuantizeLinear was not seen to work where 'saturate' is not 1")
  when rank(x) == 1
    => refuse("QuantizeLinear gives wrong results where the rank of 'x' is 1")
  when rank(y_scale) != 0
    => refuse("QuantizeLinear gives wrong results where the rank of 'y_scale' is not 0")
  when dim(x, -1) == 1
    => refuse("QuantizeLinear gives wrong results where dim -1 of 'x' is 1")
  when dim(x, 0) == 1
    => refuse("QuantizeLinear gives wrong results where dim 0 of 'x' is 1")
}

illegal measured_reduce_l1 {
  match y = ReduceL1(data=data, axes=axes?, **rest)
  when not is_const(axes)
    => refuse("ReduceL1 was not seen to work where 'axes' is not constant")
  when size(y) == size(data)
    => refuse("ReduceL1 gives wrong results where the number of elements in its result is the number of elements in 'data'")
  when axes != none and size(axes) > 2
    => refuse("ReduceL1 gives wrong results where the number of elements in 'axes' is above 2")
}

illegal measured_reduce_l2 {
  match y = ReduceL2(data=data, axes=axes?, noop_with_empty_axes=noop_with_empty_axes, **rest)
  when not is_const(axes)
    => refuse("ReduceL2 was not seen to work where 'axes' is not constant")
  when noop_with_empty_axes != 0
    => refuse("ReduceL2 was not seen to work where 'noop_with_empty_axes' is not 0")
  when axes != none and size(axes) > 2
    => refuse("ReduceL2 gives wrong results where the number of elements in 'axes' is above 2")
  when size(y) == size(data)
    => refuse("ReduceL2 gives wrong results where the number of elements in its result is the number of elements in 'data'")
}

illegal measured_reduce_log_sum {
  match y = ReduceLogSum(data=data, axes=axes?, noop_with_empty_axes=noop_with_empty_axes, **rest)
  when not is_const(axes)
    => refuse("ReduceLogSum was not seen to work where 'axes' is not constant")
  when noop_with_empty_axes != 0
    => refuse("ReduceLogSum was not seen to work where 'noop_with_empty_axes' is not 0")
  when axes != none and size(axes) > 2
    => refuse("ReduceLogSum gives wrong results where the number of elements in 'axes' is above 2")
  when size(y) == size(data)
    => refuse("ReduceLogSum gives wrong results where the number of elements in its result is the number of elements in 'data'")
  when axes != none and size(axes) == rank(data) and rank(data) != 1
    => refuse("ReduceLogSum fails where the number of elements in 'axes' is the rank of 'data', and the rank of 'data' is not 1")
}

illegal measured_reduce_log_sum_exp {
  match y = ReduceLogSumExp(data=data, axes=axes?, **rest)
  when not is_const(axes)
    => refuse("ReduceLogSumExp was not seen to work where 'axes' is not constant")
  when size(y) != size(data)
    => refuse("ReduceLogSumExp gives wrong results where the number of elements in its result is not the number of elements in 'data'")
}

illegal measured_reduce_max {
  match y = ReduceMax(data=data, axes=axes?, **rest)
  when axes != none and maybe(0 in elements(array(axes) % rank(data)))
    and maybe(1 in elements(array(axes) % rank(data)))
    => refuse("ReduceMax gives wrong results where 'axes' names axis 0, and 'axes' names axis 1")
  when axes != none and rank(y) < 2 and size(axes) > 1
    => refuse("ReduceMax gives wrong results where the rank of its result is below 2, and the number of elements in 'axes' is above 1")
  when axes != none and size(axes) > 2 and omits_a_default(y) and rank(y) != 1
    => refuse("ReduceMax gives wrong results where the number of elements in 'axes' is above 2, and it leaves an attribute to its default, and the rank of its result is not 1")
}

illegal measured_reduce_mean {
  match ReduceMean(data=data, axes=axes?, **rest)
  when axes != none and maybe(0 in elements(array(axes) % rank(data)))
    and maybe(rank(data) - 1 in elements(array(axes) % rank(data))) and size(data) != 1
    => refuse("ReduceMean gives wrong results where 'axes' names axis 0, and 'axes' names the last axis, and 'data' does not have just one element")
  when not is_float(data)
    => refuse("ReduceMean gives wrong results where 'data' holds no floats")
  when axes != none and size(axes) > 2 and is_const(axes)
    => refuse("ReduceMean gives wrong results where the number of elements in 'axes' is above 2, and 'axes' is constant")
}

illegal measured_reduce_min {
  match ReduceMin(data=data, axes=axes?, **rest)
  when not is_const(axes)
    => refuse("ReduceMin was not seen to work where 'axes' is not constant")
  when axes != none and size(axes) == rank(data)
    => refuse("ReduceMin fails where the number of elements in 'axes' is the rank of 'data'")
}

illegal measured_reduce_prod {
  match y = ReduceProd(axes=axes?, **rest)
  when axes != none and size(y) == 1 and maybe(any(array(axes)))
    => refuse("ReduceProd gives wrong results where its result has one element, and an element of 'axes' is nonzero")
  when not is_const(axes)
    => refuse("ReduceProd gives wrong results where 'axes' is not constant")
}

illegal measured_reduce_sum {
  match y = ReduceSum(data=data, axes=axes?, **rest)
  when axes != none and maybe(1 in elements(array(axes) % rank(data))) and rank(data) > 2
    => refuse("ReduceSum gives wrong results where 'axes' names axis 1, and the rank of 'data' is above 2")
  when axes != none and size(y) == 1 and maybe(any(array(axes) < 0))
    => refuse("ReduceSum gives wrong results where its result has one element, and an element of 'axes' is below 0")
  when not is_const(axes) and size(axes) != rank(data)
    => refuse("ReduceSum gives wrong results where 'axes' is not constant, and the number of elements in 'axes' is not the rank of 'data'")
}

illegal measured_reduce_sum_square {
  match y = ReduceSumSquare(data=data, axes=axes?, noop_with_empty_axes=noop_with_empty_axes, **rest)
  when noop_with_empty_axes != 0
    => refuse("ReduceSumSquare was not seen to work where 'noop_with_empty_axes' is not 0")
  when axes != none and maybe(1 in elements(array(axes) % rank(data))) and rank(data) > 3
    => refuse("ReduceSumSquare gives wrong results where 'axes' names axis 1, and the rank of 'data' is above 3")
  when size(y) == size(data)
    => refuse("ReduceSumSquare gives wrong results where the number of elements in its result is the number of elements in 'data'")
  when axes != none and size(axes) == rank(data)
    => refuse("ReduceSumSquare gives wrong results where the number of elements in 'axes' is the rank of 'data'")
}

illegal measured_reshape {
  match y = Reshape(data=data, shape=shape, **rest)
  when not is_const(shape)
    => refuse("Reshape was not seen to work where 'shape' is not constant")
  when rank(data) == 0
    => refuse("Reshape fails where the rank of 'data' is 0")
  when rank(y) == 0
    => refuse("Reshape fails where the rank of its result is 0")
}

illegal measured_resize {
  match y = Resize(X=X, roi=roi?, scales=scales?, sizes=sizes?, antialias=antialias, axes=axes?,
    coordinate_transformation_mode=coordinate_transformation_mode, cubic_coeff_a=cubic_coeff_a,
    exclude_outside=exclude_outside, extrapolation_value=extrapolation_value,
    keep_aspect_ratio_policy=keep_aspect_ratio_policy, mode=mode, nearest_mode=nearest_mode, **rest)
  when not is_const(roi)
    => refuse("Resize was not seen to work where 'roi' is not constant")
  when not is_const(scales)
    => refuse("Resize was not seen to work where 'scales' is not constant")
  when not is_const(sizes)
    => refuse("Resize was not seen to work where 'sizes' is not constant")
  when antialias != 0
    => refuse("Resize gives wrong results where 'antialias' is not 0")
  when axes != none
    => refuse("Resize fails where 'axes' is given")
  when coordinate_transformation_mode not in ["align_corners", "asymmetric", "half_pixel", "half_pixel_symmetric",
    "pytorch_half_pixel"]
    => refuse("Resize was not seen to work where 'coordinate_transformation_mode' is none of \"align_corners\", \"asymmetric\", \"half_pixel\", \"half_pixel_symmetric\", \"pytorch_half_pixel\"")
  when cubic_coeff_a != -0.75
    => refuse("Resize was not seen to work where 'cubic_coeff_a' is not -0.75")
  when exclude_outside != 0
    => refuse("Resize was not seen to work where 'exclude_outside' is not 0")
  when extrapolation_value != 0
    => refuse("Resize was not seen to work where 'extrapolation_value' is not 0")
  when keep_aspect_ratio_policy != "stretch"
    => refuse("Resize was not seen to work where 'keep_aspect_ratio_policy' is not \"stretch\"")
  when mode not in ["linear", "nearest"]
    => refuse("Resize was not seen to work where 'mode' is none of \"linear\", \"nearest\"")
  when nearest_mode not in ["floor", "round_prefer_ceil", "round_prefer_floor"]
    => refuse("Resize was not seen to work where 'nearest_mode' is none of \"floor\", \"round_prefer_ceil\", \"round_prefer_floor\"")
  when rank(X) > 4
    => refuse("Resize fails where the rank of 'X' is above 4")
  when maybe(not grows_by_whole_factors(X, y, scales)) and coordinate_transformation_mode != "asymmetric"
    and coordinate_transformation_mode != "align_corners"
    => refuse("Resize gives wrong results where it does not grow by whole factors, and 'coordinate_transformation_mode' is not \"asymmetric\", and 'coordinate_transformation_mode' is not \"align_corners\"")
  when nearest_mode == "round_prefer_ceil" and coordinate_transformation_mode == "asymmetric"
    and maybe(not rounds_sizes(X, y, scales))
    => refuse("Resize gives wrong results where 'nearest_mode' is \"round_prefer_ceil\", and 'coordinate_transformation_mode' is \"asymmetric\", and its new sizes are exact")
  when maybe(rounds_sizes(X, y, scales)) and coordinate_transformation_mode != "align_corners"
    and nearest_mode != "round_prefer_ceil"
    => refuse("Resize gives wrong results where its new sizes are rounded, and 'coordinate_transformation_mode' is not \"align_corners\", and 'nearest_mode' is not \"round_prefer_ceil\"")
  when nearest_mode == "floor" and coordinate_transformation_mode != "asymmetric"
    => refuse("Resize gives wrong results where 'nearest_mode' is \"floor\", and 'coordinate_transformation_mode' is not \"asymmetric\"")
  when dtype(X) == u8 and mode == "linear"
    => refuse("Resize gives wrong results where the element type of 'X' is u8, and 'mode' is \"linear\"")
  when nearest_mode == "round_prefer_floor" and mode != "linear" and maybe(not grows_by_whole_factors(X, y, scales))
    => refuse("Resize gives wrong results where 'nearest_mode' is \"round_prefer_floor\", and 'mode' is not \"linear\", and it does not grow by whole factors")
  when coordinate_transformation_mode == "half_pixel" and not spells_a_default(y)
    => refuse("Resize fails where 'coordinate_transformation_mode' is \"half_pixel\", and it states no attribute's default")
  when shape(y)[:2] != shape(X)[:2]
    => refuse("Resize gives wrong results where the shape of its result before position 2 is not the shape of 'X' before position 2")
  when coordinate_transformation_mode == "half_pixel_symmetric" and mode == "linear"
    => refuse("Resize gives wrong results where 'coordinate_transformation_mode' is \"half_pixel_symmetric\", and 'mode' is \"linear\"")
  when not spells_a_default(y) and mode != "linear"
    => refuse("Resize fails where it states no attribute's default, and 'mode' is not \"linear\"")
}

illegal measured_scatter_elements {
  match ScatterElements(data=data, axis=axis, reduction=reduction, **rest)
  when reduction not in ["add", "max", "min", "mul", "none"]
    => refuse("ScatterElements was not seen to work where 'reduction' is none of \"add\", \"max\", \"min\", \"mul\", \"none\"")
  when axis < 0
    => refuse("ScatterElements fails where 'axis' is below 0")
  when rank(data) == 1
    => refuse("ScatterElements fails where the rank of 'data' is 1")
}

illegal measured_scatter_nd {
  match ScatterND(updates=updates, reduction=reduction, **rest)
  when reduction not in ["add", "max", "min", "mul", "none"]
    => refuse("ScatterND was not seen to work where 'reduction' is none of \"add\", \"max\", \"min\", \"mul\", \"none\"")
  when rank(updates) == 1
    => refuse("ScatterND fails where the rank of 'updates' is 1")
}

illegal measured_slice {
  match Slice(data=data, starts=starts, ends=ends, axes=axes?, steps=steps?, **rest)
  when not is_const(starts)
    => refuse("Slice was not seen to work where 'starts' is not constant")
  when not is_const(ends)
    => refuse("Slice was not seen to work where 'ends' is not constant")
  when not is_const(axes)
    => refuse("Slice was not seen to work where 'axes' is not constant")
  when not is_const(steps)
    => refuse("Slice was not seen to work where 'steps' is not constant")
  when steps != none and maybe(any(array(steps) < 0)) and maybe(not is_past_an_end(data, starts, axes))
    => refuse("Slice fails where an element of 'steps' is below 0, and 'starts' lies within 'data'")
}

illegal measured_split {
  match *ys = Split(input=input, split=split?, axis=axis, **rest)
  when not is_const(split)
    => refuse("Split was not seen to work where 'split' is not constant")
  when dim(input, axis) % len(ys) != 0 and split == none
    => refuse("Split fails where dim 'axis' of 'input' modulo the number of outputs is not 0, and 'split' is left out")
}

illegal measured_squeeze {
  match Squeeze(data=data, axes=axes?, **rest)
  when not is_const(axes)
    => refuse("Squeeze was not seen to work where 'axes' is not constant")
  when axes == none and rank(data) > 2
    => refuse("Squeeze gives wrong results where 'axes' is left out, and the rank of 'data' is above 2")
  when axes != none and size(axes) == rank(data)
    => refuse("Squeeze fails where the number of elements in 'axes' is the rank of 'data'")
}

illegal measured_sub {
  match Sub(A=A, B=B, **rest)
  when 1 in [rank(A), rank(B)] and dim(A, -1) != 1 and size(B) != 1
    => refuse("Sub gives wrong results where the rank of 'A' or the rank of 'B' is 1, and dim -1 of 'A' is not 1, and 'B' does not have just one element")
}

illegal measured_sum {
  match y = Sum(*data_0, **rest)
  when shape(data_0[0]) != shape(y) and size(data_0[0]) != 1
    => refuse("Sum gives wrong results where the shape of the first of 'data_0' is not the shape of its result, and the first of 'data_0' does not have just one element")
  when shape(data_0[-1]) != shape(y)
    => refuse("Sum gives wrong results where the shape of the last of 'data_0' is not the shape of its result")
}

illegal measured_unsqueeze {
  match Unsqueeze(data=data, axes=axes, **rest)
  when not is_const(axes)
    => refuse("Unsqueeze was not seen to work where 'axes' is not constant")
  when rank(data) == 0
    => refuse("Unsqueeze fails where the rank of 'data' is 0")
  when size(axes) > 1
    => refuse("Unsqueeze fails where the number of elements in 'axes' is above 1")
}

illegal measured_where {
  match Where(condition=condition, X=X, Y=Y, **rest)
  when is_const(condition)
    => refuse("Where fails where 'condition' is constant")
  when rank(condition) == 1 and size(condition) != 1
    => refuse("Where fails where the rank of 'condition' is 1, and 'condition' does not have just one element")
  when dtype(X) == u8 and is_const(Y)
    => refuse("Where gives wrong results where the element type of 'X' is u8, and 'Y' is constant")
  when dtype(X) == bool
    => refuse("Where fails where the element type of 'X' is bool")
  when rank(X) == 1 and rank(condition) > 1
    => refuse("Where fails where the rank of 'X' is 1, and the rank of 'condition' is above 1")
}

illegal measured_together_the_bias_of_a_product {
  match Add(shared MatMul(a, const b), const c)
  when rank(c) > 2 and rank(a) < 3
    => refuse("the bias of a product fails where the rank of Add's 'B' is above 2, and the rank of MatMul's 'A' is below 3")
}
