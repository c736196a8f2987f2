# Written by `python -m tools.targets opencv@5.1`. Do not edit.

illegal measured_average_pool {
  match y = AveragePool(auto_pad=auto_pad, dilations=dilations?, **rest)
  when dilations != none and auto_pad != "NOTSET" and maybe(is_padded(y))
    => refuse("AveragePool gives wrong results where dilations != none and auto_pad != \"NOTSET\" and maybe(is_padded(y))")
}

illegal measured_batch_normalization {
  match *ys = BatchNormalization(training_mode=training_mode, **rest)
  when training_mode != 0
    => refuse("BatchNormalization was not seen to work where training_mode != 0")
  when len(ys) > 1
    => refuse("BatchNormalization was not seen to work where len(ys) > 1")
}

illegal measured_bit_shift {
  match BitShift(X=X, Y=Y, **rest)
  when rank(X) == 0
    => refuse("BitShift gives wrong results where rank(X) == 0")
  when shape(X) != shape(Y) and size(Y) != 1
    => refuse("BitShift fails where shape(X) != shape(Y) and size(Y) != 1")
}

illegal measured_cast {
  match Cast(saturate=saturate, **rest)
  when saturate != 1
    => refuse("Cast was not seen to work where saturate != 1")
}

illegal measured_clip {
  match Clip(min=min?, max=max?, **rest)
  when max != none and min != none and maybe(not any(array(max) > 1)) and maybe(any(array(min) > 1))
    => refuse("Clip fails where max != none and min != none and maybe(not any(array(max) > 1)) and maybe(any(array(min) > 1))")
}

illegal measured_dequantize_linear {
  match DequantizeLinear(block_size=block_size, **rest)
  when block_size != 0
    => refuse("DequantizeLinear was not seen to work where block_size != 0")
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
    "i,j->ij", "ij,jk->ik"]
    => refuse("Einsum was not seen to work where equation not in [\"bchw,dc->bdhw\", \"bhid,bhjd->bhij\", \"bhij,bhjd->bhid\", \"bid,bjd->bij\", \"bij,bjk->bik\", \"i,j->ij\", \"ij,jk->ik\"]")
}

illegal measured_gru {
  match GRU(sequence_lens=sequence_lens?, activation_alpha=activation_alpha?, activation_beta=activation_beta?,
    activations=activations?, direction=direction, layout=layout, **rest)
  when not is_const(sequence_lens)
    => refuse("GRU was not seen to work where not is_const(sequence_lens)")
  when activation_alpha != none
    => refuse("GRU was not seen to work where activation_alpha != none")
  when activation_beta != none
    => refuse("GRU was not seen to work where activation_beta != none")
  when activations not in [["Sigmoid", "Tanh"], none]
    => refuse("GRU was not seen to work where activations not in [[\"Sigmoid\", \"Tanh\"], none]")
  when direction not in ["bidirectional", "forward", "reverse"]
    => refuse("GRU was not seen to work where direction not in [\"bidirectional\", \"forward\", \"reverse\"]")
  when layout != 0
    => refuse("GRU was not seen to work where layout != 0")
}

illegal measured_gather_elements {
  match GatherElements(data=data, indices=indices, axis=axis, **rest)
  when size(indices) * dim(data, axis) != size(data) * dim(indices, axis)
    => refuse("GatherElements fails where size(indices) * dim(data, axis) != size(data) * dim(indices, axis)")
}

illegal measured_gather_nd {
  match GatherND(indices=indices, **rest)
  when maybe(any(array(indices) < 0))
    => refuse("GatherND gives wrong results where maybe(any(array(indices) < 0))")
}

illegal measured_grid_sample {
  match GridSample(mode=mode, **rest)
  when mode not in ["cubic", "linear", "nearest"]
    => refuse("GridSample was not seen to work where mode not in [\"cubic\", \"linear\", \"nearest\"]")
}

illegal measured_group_normalization {
  match GroupNormalization(stash_type=stash_type, **rest)
  when stash_type != 1
    => refuse("GroupNormalization was not seen to work where stash_type != 1")
}

illegal measured_lstm {
  match LSTM(sequence_lens=sequence_lens?, P=P?, activation_alpha=activation_alpha?, activation_beta=activation_beta?,
    activations=activations?, clip=clip?, input_forget=input_forget, layout=layout, **rest)
  when sequence_lens != none
    => refuse("LSTM gives wrong results where sequence_lens != none")
  when not is_const(P)
    => refuse("LSTM was not seen to work where not is_const(P)")
  when activation_alpha != none
    => refuse("LSTM was not seen to work where activation_alpha != none")
  when activation_beta != none
    => refuse("LSTM was not seen to work where activation_beta != none")
  when activations not in [["Sigmoid", "Tanh", "Tanh"], none]
    => refuse("LSTM was not seen to work where activations not in [[\"Sigmoid\", \"Tanh\", \"Tanh\"], none]")
  when clip != none
    => refuse("LSTM gives wrong results where clip != none")
  when input_forget != 0
    => refuse("LSTM gives wrong results where input_forget != 0")
  when layout != 0
    => refuse("LSTM was not seen to work where layout != 0")
}

illegal measured_layer_normalization {
  match LayerNormalization(X=X, Scale=Scale, axis=axis, stash_type=stash_type, **rest)
  when stash_type != 1
    => refuse("LayerNormalization was not seen to work where stash_type != 1")
  when shape(X)[axis:] != shape(Scale)
    => refuse("LayerNormalization fails where shape(X)[axis:] != shape(Scale)")
  when dtype(X) == f16
    => refuse("LayerNormalization fails where dtype(X) == f16")
}

illegal measured_log_softmax {
  match LogSoftmax(input=input, axis=axis, **rest)
  when dim(input, -1) != 1
    => refuse("LogSoftmax gives wrong results where dim(input, -1) != 1")
  when maybe(rank(input) - 1 not in elements(array(axis) % rank(input)))
    => refuse("LogSoftmax gives wrong results where maybe(rank(input) - 1 not in elements(array(axis) % rank(input)))")
}

illegal measured_lp_pool {
  match LpPool(auto_pad=auto_pad, dilations=dilations?, **rest)
  when dilations != none and auto_pad != "NOTSET"
    => refuse("LpPool gives wrong results where dilations != none and auto_pad != \"NOTSET\"")
}

illegal measured_mat_mul {
  match MatMul(A=A, B=B, **rest)
  when dtype(A) == f64 and rank(B) == 1
    => refuse("MatMul fails where dtype(A) == f64 and rank(B) == 1")
  when dtype(A) == f64 and rank(A) == 1
    => refuse("MatMul fails where dtype(A) == f64 and rank(A) == 1")
}

illegal measured_max_pool {
  match *ys = MaxPool(X=X, auto_pad=auto_pad, dilations=dilations?, **rest)
  when len(ys) != 1 and rank(X) != 4
    => refuse("MaxPool fails where len(ys) != 1 and rank(X) != 4")
  when auto_pad != "NOTSET" and dilations != none
    => refuse("MaxPool gives wrong results where auto_pad != \"NOTSET\" and dilations != none")
  when auto_pad == "SAME_LOWER" and len(ys) != 1
    => refuse("MaxPool gives wrong results where auto_pad == \"SAME_LOWER\" and len(ys) != 1")
}

illegal measured_pad {
  match Pad(data=data, pads=pads, axes=axes?, mode=mode, **rest)
  when not is_const(axes)
    => refuse("Pad was not seen to work where not is_const(axes)")
  when rank(data) > 5
    => refuse("Pad fails where rank(data) > 5")
  when mode == "wrap" and maybe(any(array(pads) < 0))
    => refuse("Pad gives wrong results where mode == \"wrap\" and maybe(any(array(pads) < 0))")
}

illegal measured_quantize_linear {
  match QuantizeLinear(block_size=block_size, output_dtype=output_dtype, saturate=saturate, **rest)
  when block_size != 0
    => refuse("QuantizeLinear was not seen to work where block_size != 0")
  when output_dtype != 0
    => refuse("QuantizeLinear was not seen to work where output_dtype != 0")
  when saturate != 1
    => refuse("QuantizeLinear was not seen to work where saturate != 1")
}

illegal measured_rnn {
  match RNN(sequence_lens=sequence_lens?, activation_alpha=activation_alpha?, activation_beta=activation_beta?,
    activations=activations, layout=layout, **rest)
  when not is_const(sequence_lens)
    => refuse("RNN was not seen to work where not is_const(sequence_lens)")
  when activation_alpha != none
    => refuse("RNN was not seen to work where activation_alpha != none")
  when activation_beta != none
    => refuse("RNN was not seen to work where activation_beta != none")
  when activations not in [["Relu"], ["Tanh", "Tanh"], ["Tanh"]]
    => refuse("RNN was not seen to work where activations not in [[\"Relu\"], [\"Tanh\", \"Tanh\"], [\"Tanh\"]]")
  when layout != 0
    => refuse("RNN was not seen to work where layout != 0")
}

illegal measured_reduce_l1 {
  match ReduceL1(noop_with_empty_axes=noop_with_empty_axes, **rest)
  when noop_with_empty_axes != 0
    => refuse("ReduceL1 gives wrong results where noop_with_empty_axes != 0")
}

illegal measured_reduce_l2 {
  match ReduceL2(noop_with_empty_axes=noop_with_empty_axes, **rest)
  when noop_with_empty_axes != 0
    => refuse("ReduceL2 gives wrong results where noop_with_empty_axes != 0")
}

illegal measured_reduce_log_sum {
  match ReduceLogSum(noop_with_empty_axes=noop_with_empty_axes, **rest)
  when noop_with_empty_axes != 0
    => refuse("ReduceLogSum gives wrong results where noop_with_empty_axes != 0")
}

illegal measured_reduce_mean {
  match y = ReduceMean(data=data, axes=axes?, **rest)
  when axes != none and not is_float(data) and size(axes) == 1
    => refuse("ReduceMean gives wrong results where axes != none and not is_float(data) and size(axes) == 1")
  when rank(y) == 0
    => refuse("ReduceMean gives wrong results where rank(y) == 0")
  when axes != none and size(axes) == 3 and dtype(data) == i32 and is_const(axes)
    => refuse("ReduceMean gives wrong results where axes != none and size(axes) == 3 and dtype(data) == i32 and is_const(axes)")
  when axes != none and not is_float(data) and size(y) != size(data)
    and maybe(1 not in elements(array(axes) % rank(data)))
    => refuse("ReduceMean gives wrong results where axes != none and not is_float(data) and size(y) != size(data) and maybe(1 not in elements(array(axes) % rank(data)))")
  when not is_const(axes) and size(axes) > 1 and dim(data, 0) != 1
    => refuse("ReduceMean gives wrong results where not is_const(axes) and size(axes) > 1 and dim(data, 0) != 1")
}

illegal measured_reduce_sum_square {
  match ReduceSumSquare(noop_with_empty_axes=noop_with_empty_axes, **rest)
  when noop_with_empty_axes != 0
    => refuse("ReduceSumSquare gives wrong results where noop_with_empty_axes != 0")
}

illegal measured_resize {
  match y = Resize(X=X, roi=roi?, axes=axes?, coordinate_transformation_mode=coordinate_transformation_mode,
    extrapolation_value=extrapolation_value, keep_aspect_ratio_policy=keep_aspect_ratio_policy, mode=mode, **rest)
  when not is_const(roi)
    => refuse("Resize was not seen to work where not is_const(roi)")
  when axes != none
    => refuse("Resize fails where axes != none")
  when coordinate_transformation_mode not in ["align_corners", "asymmetric", "half_pixel", "half_pixel_symmetric",
    "pytorch_half_pixel"]
    => refuse("Resize was not seen to work where coordinate_transformation_mode not in [\"align_corners\", \"asymmetric\", \"half_pixel\", \"half_pixel_symmetric\", \"pytorch_half_pixel\"]")
  when extrapolation_value != 0
    => refuse("Resize was not seen to work where extrapolation_value != 0")
  when keep_aspect_ratio_policy != "stretch"
    => refuse("Resize was not seen to work where keep_aspect_ratio_policy != \"stretch\"")
  when rank(X) < 4
    => refuse("Resize fails where rank(X) < 4")
  when rank(X) > 4
    => refuse("Resize fails where rank(X) > 4")
  when dtype(X) == u8 and mode == "linear"
    => refuse("Resize gives wrong results where dtype(X) == u8 and mode == \"linear\"")
  when shape(y)[:2] != shape(X)[:2]
    => refuse("Resize gives wrong results where shape(y)[:2] != shape(X)[:2]")
  when not spells_a_default(y) and mode == "nearest"
    => refuse("Resize fails where not spells_a_default(y) and mode == \"nearest\"")
}

illegal measured_scatter_elements {
  match ScatterElements(axis=axis, reduction=reduction, **rest)
  when reduction not in ["add", "max", "min", "mul", "none"]
    => refuse("ScatterElements was not seen to work where reduction not in [\"add\", \"max\", \"min\", \"mul\", \"none\"]")
  when axis < 0
    => refuse("ScatterElements fails where axis < 0")
}

illegal measured_scatter_nd {
  match ScatterND(reduction=reduction, **rest)
  when reduction not in ["add", "max", "min", "mul", "none"]
    => refuse("ScatterND was not seen to work where reduction not in [\"add\", \"max\", \"min\", \"mul\", \"none\"]")
}

illegal measured_slice {
  match Slice(axes=axes?, **rest)
  when not is_const(axes)
    => refuse("Slice was not seen to work where not is_const(axes)")
}

illegal measured_split {
  match *ys = Split(input=input, **rest)
  let y = ys[0]
  when omits_a_default(y) and len(ys) != 1 and rank(input) != 1
    => refuse("Split gives wrong results where omits_a_default(y) and len(ys) != 1 and rank(input) != 1")
}

illegal measured_top_k {
  match TopK(sorted=sorted, **rest)
  when sorted != 1
    => refuse("TopK was not seen to work where sorted != 1")
}

illegal measured_trilu {
  match Trilu(input=input, **rest)
  when dim(input, -1) == 1
    => refuse("Trilu gives wrong results where dim(input, -1) == 1")
  when rank(input) == 5
    => refuse("Trilu gives wrong results where rank(input) == 5")
}

illegal measured_together_a_projection_split_into_heads {
  match y = Reshape(shared Add(shared MatMul(x, const w), const bias), const sizes, **_)
  require rank(y) == 4 and is_static(shape(y)[2:])
  when maybe(-1 in elements(sizes)[2:])
    => refuse("a projection split into heads fails where maybe(-1 in elements(sizes)[2:])")
}

illegal measured_together_the_bias_of_a_product {
  match Add(shared MatMul(a, const b), const c)
  when rank(c) > 2
    => refuse("the bias of a product fails where rank(c) > 2")
}

illegal measured_together_a_prelu_behind_a_conv {
  match PRelu(x, const c)
  when (not (size(c) == 1 or (rank(c) >= rank(x) - 1 and size(c) == dim(c, 1 - rank(x)))))
    => refuse("a prelu behind a conv gives wrong results where (not (size(c) == 1 or (rank(c) >= rank(x) - 1 and size(c) == dim(c, 1 - rank(x)))))")
}

illegal measured_together_an_instance_norm_behind_a_conv {
  match InstanceNormalization(x, **_)
  when rank(x) != 4
    => refuse("an instance norm behind a conv fails where rank(x) != 4")
}

illegal measured_together_a_group_norm_behind_a_conv {
  match GroupNormalization(x, **_)
  when rank(x) != 4
    => refuse("a group norm behind a conv fails where rank(x) != 4")
}

illegal measured_together_a_reshape_behind_a_conv {
  match Reshape(x, const sizes, allowzero=0)
  require rank(x) > 2
  when maybe(elements(sizes)[1:2] == [0]) and len(sizes) > 3 and len(sizes) < 5
    => refuse("a reshape behind a conv fails where maybe(elements(sizes)[1:2] == [0]) and len(sizes) > 3 and len(sizes) < 5")
}

illegal measured_together_a_quantized_conv {
  match Conv(shared DequantizeLinear(x, const x_scale, **_), shared DequantizeLinear(w, const w_scale, **_),
    shared DequantizeLinear(b, const b_scale, **_), **_)
  require is_const(b) and dtype(b) == i32 and rank(b) == 1 and dtype(b_scale) == f32
  require size(x_scale) == 1 and size(w_scale) in [1, size(b)]
  when maybe(any(abs(item(x_scale) * array(elements(w_scale)) - array(b_scale)) > 1e-6 * abs(array(b_scale))))
    => refuse("a quantized conv gives wrong results where maybe(any(abs(item(x_scale) * array(elements(w_scale)) - array(b_scale)) > 1e-6 * abs(array(b_scale))))")
}

illegal measured_together_a_quantized_gemm {
  match Gemm(shared DequantizeLinear(x, const x_scale, **_), shared DequantizeLinear(w, const w_scale, **_),
    shared DequantizeLinear(b, const b_scale, **_), transB=transB, **_)
  require is_const(b) and dtype(b) == i32 and rank(b) == 1 and dtype(b_scale) == f32
  require size(x_scale) == 1 and size(w_scale) in [1, size(b)]
  => refuse("a quantized gemm fails")
}
