# Written by `python -m tools.targets opencv@5.1`. Do not edit.

illegal measured_average_pool {
  match y = AveragePool(auto_pad=auto_pad, dilations=dilations?, **rest)
  when dilations != none and auto_pad != "NOTSET" and maybe(is_padded(y))
    => refuse("AveragePool gives wrong results where 'dilations' is given, and 'auto_pad' is not \"NOTSET\", and it pads")
}

illegal measured_batch_normalization {
  match *ys = BatchNormalization(training_mode=training_mode, **rest)
  when training_mode != 0
    => refuse("BatchNormalization was not seen to work where 'training_mode' is not 0")
  when len(ys) > 1
    => refuse("BatchNormalization was not seen to work where the number of outputs is above 1")
}

illegal measured_bit_shift {
  match BitShift(X=X, Y=Y, **rest)
  when rank(X) == 0
    => refuse("BitShift gives wrong results where the rank of 'X' is 0")
  when shape(X) != shape(Y) and size(Y) != 1
    => refuse("BitShift fails where the shape of 'X' is not the shape of 'Y', and 'Y' does not have just one element")
}

illegal measured_cast {
  match Cast(saturate=saturate, **rest)
  when saturate != 1
    => refuse("Cast was not seen to work where 'saturate' is not 1")
}

illegal measured_clip {
  match Clip(min=min?, max=max?, **rest)
  when max != none and min != none and maybe(not any(array(max) > 1)) and maybe(any(array(min) > 1))
    => refuse("Clip fails where no element of 'max' is above 1, and an element of 'min' is above 1")
}

illegal measured_dequantize_linear {
  match DequantizeLinear(block_size=block_size, **rest)
  when block_size != 0
    => refuse("DequantizeLinear was not seen to work where 'block_size' is not 0")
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
    "i,j->ij", "ij,jk->ik"]
    => refuse("Einsum was not seen to work where 'equation' is none of \"bchw,dc->bdhw\", \"bhid,bhjd->bhij\", \"bhij,bhjd->bhid\", \"bid,bjd->bij\", \"bij,bjk->bik\", \"i,j->ij\", \"ij,jk->ik\"")
}

illegal measured_gru {
  match GRU(sequence_lens=sequence_lens?, activation_alpha=activation_alpha?, activation_beta=activation_beta?,
    activations=activations?, direction=direction, layout=layout, **rest)
  when not is_const(sequence_lens)
    => refuse("GRU was not seen to work where 'sequence_lens' is not constant")
  when activation_alpha != none
    => refuse("GRU was not seen to work where 'activation_alpha' is given")
  when activation_beta != none
    => refuse("GRU was not seen to work where 'activation_beta' is given")
  when activations not in [["Sigmoid", "Tanh"], none]
    => refuse("GRU was not seen to work where 'activations' is none of [\"Sigmoid\", \"Tanh\"], left out")
  when direction not in ["bidirectional", "forward", "reverse"]
    => refuse("GRU was not seen to work where 'direction' is none of \"bidirectional\", \"forward\", \"reverse\"")
  when layout != 0
    => refuse("GRU was not seen to work where 'layout' is not 0")
}

illegal measured_gather_elements {
  match GatherElements(data=data, indices=indices, axis=axis, **rest)
  when size(indices) * dim(data, axis) != size(data) * dim(indices, axis)
    => refuse("GatherElements fails where the number of elements in 'indices' times dim 'axis' of 'data' is not the number of elements in 'data' times dim 'axis' of 'indices'")
}

illegal measured_gather_nd {
  match GatherND(indices=indices, **rest)
  when maybe(any(array(indices) < 0))
    => refuse("GatherND gives wrong results where an element of 'indices' is below 0")
}

illegal measured_grid_sample {
  match GridSample(mode=mode, **rest)
  when mode not in ["cubic", "linear", "nearest"]
    => refuse("GridSample was not seen to work where 'mode' is none of \"cubic\", \"linear\", \"nearest\"")
}

illegal measured_group_normalization {
  match GroupNormalization(stash_type=stash_type, **rest)
  when stash_type != 1
    => refuse("GroupNormalization was not seen to work where 'stash_type' is not 1")
}

illegal measured_lstm {
  match LSTM(sequence_lens=sequence_lens?, P=P?, activation_alpha=activation_alpha?, activation_beta=activation_beta?,
    activations=activations?, clip=clip?, input_forget=input_forget, layout=layout, **rest)
  when sequence_lens != none
    => refuse("LSTM gives wrong results where 'sequence_lens' is given")
  when not is_const(P)
    => refuse("LSTM was not seen to work where 'P' is not constant")
  when activation_alpha != none
    => refuse("LSTM was not seen to work where 'activation_alpha' is given")
  when activation_beta != none
    => refuse("LSTM was not seen to work where 'activation_beta' is given")
  when activations not in [["Sigmoid", "Tanh", "Tanh"], none]
    => refuse("LSTM was not seen to work where 'activations' is none of [\"Sigmoid\", \"Tanh\", \"Tanh\"], left out")
  when clip != none
    => refuse("LSTM gives wrong results where 'clip' is given")
  when input_forget != 0
    => refuse("LSTM gives wrong results where 'input_forget' is not 0")
  when layout != 0
    => refuse("LSTM was not seen to work where 'layout' is not 0")
}

illegal measured_layer_normalization {
  match LayerNormalization(X=X, Scale=Scale, axis=axis, stash_type=stash_type, **rest)
  when stash_type != 1
    => refuse("LayerNormalization was not seen to work where 'stash_type' is not 1")
  when shape(X)[axis:] != shape(Scale)
    => refuse("LayerNormalization fails where the shape of 'X' from position 'axis' is not the shape of 'Scale'")
  when dtype(X) == f16
    => refuse("LayerNormalization fails where the element type of 'X' is f16")
}

illegal measured_log_softmax {
  match LogSoftmax(input=input, axis=axis, **rest)
  when dim(input, -1) != 1
    => refuse("LogSoftmax gives wrong results where dim -1 of 'input' is not 1")
  when maybe(rank(input) - 1 not in elements(array(axis) % rank(input)))
    => refuse("LogSoftmax gives wrong results where 'axis' does not name the last axis")
}

illegal measured_lp_pool {
  match LpPool(auto_pad=auto_pad, dilations=dilations?, **rest)
  when dilations != none and auto_pad != "NOTSET"
    => refuse("LpPool gives wrong results where 'dilations' is given, and 'auto_pad' is not \"NOTSET\"")
}

illegal measured_mat_mul {
  match MatMul(A=A, B=B, **rest)
  when dtype(A) == f64 and rank(B) == 1
    => refuse("MatMul fails where the element type of 'A' is f64, and the rank of 'B' is 1")
  when dtype(A) == f64 and rank(A) == 1
    => refuse("MatMul fails where the element type of 'A' is f64, and the rank of 'A' is 1")
}

illegal measured_max_pool {
  match *ys = MaxPool(X=X, auto_pad=auto_pad, dilations=dilations?, **rest)
  when len(ys) != 1 and rank(X) != 4
    => refuse("MaxPool fails where the number of outputs is not 1, and the rank of 'X' is not 4")
  when auto_pad != "NOTSET" and dilations != none
    => refuse("MaxPool gives wrong results where 'auto_pad' is not \"NOTSET\", and 'dilations' is given")
  when auto_pad == "SAME_LOWER" and len(ys) != 1
    => refuse("MaxPool gives wrong results where 'auto_pad' is \"SAME_LOWER\", and the number of outputs is not 1")
}

illegal measured_pad {
  match Pad(data=data, pads=pads, axes=axes?, mode=mode, **rest)
  when not is_const(axes)
    => refuse("Pad was not seen to work where 'axes' is not constant")
  when rank(data) > 5
    => refuse("Pad fails where the rank of 'data' is above 5")
  when mode == "wrap" and maybe(any(array(pads) < 0))
    => refuse("Pad gives wrong results where 'mode' is \"wrap\", and an element of 'pads' is below 0")
}

illegal measured_quantize_linear {
  match QuantizeLinear(block_size=block_size, output_dtype=output_dtype, saturate=saturate, **rest)
  when block_size != 0
    => refuse("QuantizeLinear was not seen to work where 'block_size' is not 0")
  when output_dtype != 0
    => refuse("QuantizeLinear was not seen to work where 'output_dtype' is not 0")
  when saturate != 1
    => refuse("QuantizeLinear was not seen to work where 'saturate' is not 1")
}

illegal measured_rnn {
  match RNN(sequence_lens=sequence_lens?, activation_alpha=activation_alpha?, activation_beta=activation_beta?,
    activations=activations, layout=layout, **rest)
  when not is_const(sequence_lens)
    => refuse("RNN was not seen to work where 'sequence_lens' is not constant")
  when activation_alpha != none
    => refuse("RNN was not seen to work where 'activation_alpha' is given")
  when activation_beta != none
    => refuse("RNN was not seen to work where 'activation_beta' is given")
  when activations not in [["Relu"], ["Tanh", "Tanh"], ["Tanh"]]
    => refuse("RNN was not seen to work where 'activations' is none of [\"Relu\"], [\"Tanh\", \"Tanh\"], [\"Tanh\"]")
  when layout != 0
    => refuse("RNN was not seen to work where 'layout' is not 0")
}

illegal measured_reduce_l1 {
  match ReduceL1(noop_with_empty_axes=noop_with_empty_axes, **rest)
  when noop_with_empty_axes != 0
    => refuse("ReduceL1 gives wrong results where 'noop_with_empty_axes' is not 0")
}

illegal measured_reduce_l2 {
  match ReduceL2(noop_with_empty_axes=noop_with_empty_axes, **rest)
  when noop_with_empty_axes != 0
    => refuse("ReduceL2 gives wrong results where 'noop_with_empty_axes' is not 0")
}

illegal measured_reduce_log_sum {
  match ReduceLogSum(noop_with_empty_axes=noop_with_empty_axes, **rest)
  when noop_with_empty_axes != 0
    => refuse("ReduceLogSum gives wrong results where 'noop_with_empty_axes' is not 0")
}

illegal measured_reduce_mean {
  match y = ReduceMean(data=data, axes=axes?, **rest)
  when axes != none and not is_float(data) and size(axes) == 1
    => refuse("ReduceMean gives wrong results where 'data' holds no floats, and 'axes' has one element")
  when rank(y) == 0
    => refuse("ReduceMean gives wrong results where the rank of its result is 0")
  when axes != none and size(axes) == 3 and dtype(data) == i32 and is_const(axes)
    => refuse("ReduceMean gives wrong results where the number of elements in 'axes' is 3, and the element type of 'data' is i32, and 'axes' is constant")
  when axes != none and not is_float(data) and size(y) != size(data)
    and maybe(1 not in elements(array(axes) % rank(data)))
    => refuse("ReduceMean gives wrong results where 'data' holds no floats, and the number of elements in its result is not the number of elements in 'data', and 'axes' does not name axis 1")
  when not is_const(axes) and size(axes) > 1 and dim(data, 0) != 1
    => refuse("ReduceMean gives wrong results where 'axes' is not constant, and the number of elements in 'axes' is above 1, and dim 0 of 'data' is not 1")
}

illegal measured_reduce_sum_square {
  match ReduceSumSquare(noop_with_empty_axes=noop_with_empty_axes, **rest)
  when noop_with_empty_axes != 0
    => refuse("ReduceSumSquare gives wrong results where 'noop_with_empty_axes' is not 0")
}

illegal measured_resize {
  match y = Resize(X=X, roi=roi?, axes=axes?, coordinate_transformation_mode=coordinate_transformation_mode,
    extrapolation_value=extrapolation_value, keep_aspect_ratio_policy=keep_aspect_ratio_policy, mode=mode, **rest)
  when not is_const(roi)
    => refuse("Resize was not seen to work where 'roi' is not constant")
  when axes != none
    => refuse("Resize fails where 'axes' is given")
  when coordinate_transformation_mode not in ["align_corners", "asymmetric", "half_pixel", "half_pixel_symmetric",
    "pytorch_half_pixel"]
    => refuse("Resize was not seen to work where 'coordinate_transformation_mode' is none of \"align_corners\", \"asymmetric\", \"half_pixel\", \"half_pixel_symmetric\", \"pytorch_half_pixel\"")
  when extrapolation_value != 0
    => refuse("Resize was not seen to work where 'extrapolation_value' is not 0")
  when keep_aspect_ratio_policy != "stretch"
    => refuse("Resize was not seen to work where 'keep_aspect_ratio_policy' is not \"stretch\"")
  when rank(X) < 4
    => refuse("Resize fails where the rank of 'X' is below 4")
  when rank(X) > 4
    => refuse("Resize fails where the rank of 'X' is above 4")
  when dtype(X) == u8 and mode == "linear"
    => refuse("Resize gives wrong results where the element type of 'X' is u8, and 'mode' is \"linear\"")
  when shape(y)[:2] != shape(X)[:2]
    => refuse("Resize gives wrong results where the shape of its result before position 2 is not the shape of 'X' before position 2")
  when not spells_a_default(y) and mode == "nearest"
    => refuse("Resize fails where it states no attribute's default, and 'mode' is \"nearest\"")
}

illegal measured_scatter_elements {
  match ScatterElements(axis=axis, reduction=reduction, **rest)
  when reduction not in ["add", "max", "min", "mul", "none"]
    => refuse("ScatterElements was not seen to work where 'reduction' is none of \"add\", \"max\", \"min\", \"mul\", \"none\"")
  when axis < 0
    => refuse("ScatterElements fails where 'axis' is below 0")
}

illegal measured_scatter_nd {
  match ScatterND(reduction=reduction, **rest)
  when reduction not in ["add", "max", "min", "mul", "none"]
    => refuse("ScatterND was not seen to work where 'reduction' is none of \"add\", \"max\", \"min\", \"mul\", \"none\"")
}

illegal measured_slice {
  match Slice(axes=axes?, **rest)
  when not is_const(axes)
    => refuse("Slice was not seen to work where 'axes' is not constant")
}

illegal measured_split {
  match *ys = Split(input=input, **rest)
  let y = ys[0]
  when omits_a_default(y) and len(ys) != 1 and rank(input) != 1
    => refuse("Split gives wrong results where it leaves an attribute to its default, and the number of outputs is not 1, and the rank of 'input' is not 1")
}

illegal measured_top_k {
  match TopK(sorted=sorted, **rest)
  when sorted != 1
    => refuse("TopK was not seen to work where 'sorted' is not 1")
}

illegal measured_trilu {
  match Trilu(input=input, **rest)
  when dim(input, -1) == 1
    => refuse("Trilu gives wrong results where dim -1 of 'input' is 1")
  when rank(input) == 5
    => refuse("Trilu gives wrong results where the rank of 'input' is 5")
}

illegal measured_together_a_projection_split_into_heads {
  match y = Reshape(shared Add(shared MatMul(x, const w), const bias), const sizes, **_)
  require rank(y) == 4 and is_static(shape(y)[2:])
  when maybe(-1 in elements(sizes)[2:])
    => refuse("a projection split into heads fails where -1 is in Reshape's 'shape' from position 2")
}

illegal measured_together_the_bias_of_a_product {
  match Add(shared MatMul(a, const b), const c)
  when rank(c) > 2
    => refuse("the bias of a product fails where the rank of Add's 'B' is above 2")
}

illegal measured_together_a_prelu_behind_a_conv {
  match PRelu(x, const c)
  when (not (size(c) == 1 or (rank(c) >= rank(x) - 1 and size(c) == dim(c, 1 - rank(x)))))
    => refuse("a prelu behind a conv gives wrong results in some forms")
}

illegal measured_together_an_instance_norm_behind_a_conv {
  match InstanceNormalization(x, **_)
  when rank(x) != 4
    => refuse("an instance norm behind a conv fails where the rank of InstanceNormalization's 'input' is not 4")
}

illegal measured_together_a_group_norm_behind_a_conv {
  match GroupNormalization(x, **_)
  when rank(x) != 4
    => refuse("a group norm behind a conv fails where the rank of GroupNormalization's 'X' is not 4")
}

illegal measured_together_a_reshape_behind_a_conv {
  match Reshape(x, const sizes, allowzero=0)
  require rank(x) > 2
  when maybe(elements(sizes)[1:2] == [0]) and len(sizes) > 3 and len(sizes) < 5
    => refuse("a reshape behind a conv fails where Reshape's 'shape' from position 1 before position 2 is [0], and the length of Reshape's 'shape' is above 3, and the length of Reshape's 'shape' is below 5")
}

illegal measured_together_a_quantized_conv {
  match Conv(shared DequantizeLinear(x, const x_scale, **_), shared DequantizeLinear(w, const w_scale, **_),
    shared DequantizeLinear(b, const b_scale, b_zero?, **_), **_)
  require is_const(b) and dtype(b) == i32 and rank(b) == 1 and dtype(b_scale) == f32
  require size(x_scale) == 1 and size(w_scale) in [1, size(b)]
  when maybe(any(abs(item(x_scale) * array(elements(w_scale)) - array(b_scale)) > 1e-6 * abs(array(b_scale))))
    => refuse("a quantized conv gives wrong results in some forms")
}

illegal measured_together_a_quantized_gemm {
  match Gemm(shared DequantizeLinear(x, const x_scale, **_), shared DequantizeLinear(w, const w_scale, **_),
    shared DequantizeLinear(b, const b_scale, b_zero?, **_), transB=transB, **_)
  require is_const(b) and dtype(b) == i32 and rank(b) == 1 and dtype(b_scale) == f32
  require size(x_scale) == 1 and size(w_scale) in [1, size(b)]
  => refuse("a quantized gemm fails")
}
