# Written by `python -m tools.targets mnn@3.6`. Do not edit.

illegal measured_arg_max {
  match ArgMax(select_last_index=select_last_index, **rest)
  when select_last_index != 0
    => refuse("ArgMax gives wrong results where 'select_last_index' is not 0")
}

illegal measured_arg_min {
  match ArgMin(select_last_index=select_last_index, **rest)
  when select_last_index != 0
    => refuse("ArgMin gives wrong results where 'select_last_index' is not 0")
}

illegal measured_average_pool {
  match AveragePool(X=X, auto_pad=auto_pad, strides=strides?, **rest)
  when auto_pad not in ["NOTSET", "SAME_UPPER"]
    => refuse("AveragePool was not seen to work where 'auto_pad' is none of \"NOTSET\", \"SAME_UPPER\"")
  when rank(X) > 4
    => refuse("AveragePool gives wrong results where the rank of 'X' is above 4")
  when strides == none
    => refuse("AveragePool fails where 'strides' is left out")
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

illegal measured_bit_shift {
  match BitShift(Y=Y, **rest)
  when is_const(Y)
    => refuse("BitShift gives wrong results where 'Y' is constant")
}

illegal measured_cast {
  match Cast(input=input, to=to, **rest)
  when is_float(input) and is_int(dtype(to)) and not is_whole(input) and to < 3
    => refuse("Cast fails where 'input' holds floats, and the element type of 'to' holds integers, and 'input' may hold fractions, and 'to' is below 3")
}

illegal measured_clip {
  match Clip(min=min?, **rest)
  when min != none and dtype(min) == i8
    => refuse("Clip fails where the element type of 'min' is i8")
  when min != none and maybe(any(array(min) > 1)) and is_const(min)
    => refuse("Clip gives wrong results where an element of 'min' is above 1, and 'min' is constant")
}

illegal measured_constant_of_shape {
  match ConstantOfShape(value=value?, **rest)
  when value == none
    => refuse("ConstantOfShape gives wrong results where 'value' is left out")
}

illegal measured_conv {
  match y = Conv(X=X, B=B?, auto_pad=auto_pad, **rest)
  when not is_const(B)
    => refuse("Conv was not seen to work where 'B' is not constant")
  when rank(X) != 4
    => refuse("Conv gives wrong results where the rank of 'X' is not 4")
  when auto_pad == "SAME_LOWER" and maybe(is_padded_unevenly(y))
    => refuse("Conv gives wrong results where 'auto_pad' is \"SAME_LOWER\", and it pads the two ends unevenly")
}

illegal measured_conv_transpose {
  match y = ConvTranspose(X=X, B=B?, dilations=dilations?, group=group, output_shape=output_shape?, pads=pads?, **rest)
  when not is_const(B)
    => refuse("ConvTranspose was not seen to work where 'B' is not constant")
  when maybe(is_padded(y)) and pads == none
    => refuse("ConvTranspose gives wrong results where it pads, and 'pads' is left out")
  when output_shape != none and group != 1
    => refuse("ConvTranspose gives wrong results where 'output_shape' is given, and 'group' is not 1")
  when rank(X) != 4
    => refuse("ConvTranspose gives wrong results where the rank of 'X' is not 4")
  when dilations != none and output_shape != none and maybe(any(array(dilations) > 1))
    => refuse("ConvTranspose gives wrong results where 'output_shape' is given, and an element of 'dilations' is above 1")
}

illegal measured_div {
  match Div(A=A, **rest)
  when dtype(A) == u8
    => refuse("Div gives wrong results where the element type of 'A' is u8")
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
  match *ys = GRU(X=X, W=W, B=B?, sequence_lens=sequence_lens?, activation_alpha=activation_alpha?,
    activation_beta=activation_beta?, activations=activations?, clip=clip?, direction=direction, layout=layout,
    linear_before_reset=linear_before_reset, **rest)
  when not is_const(B)
    => refuse("GRU was not seen to work where 'B' is not constant")
  when sequence_lens != none
    => refuse("GRU gives wrong results where 'sequence_lens' is given")
  when activation_alpha != none
    => refuse("GRU was not seen to work where 'activation_alpha' is given")
  when activation_beta != none
    => refuse("GRU was not seen to work where 'activation_beta' is given")
  when activations not in [["Sigmoid", "Tanh"], none]
    => refuse("GRU was not seen to work where 'activations' is none of [\"Sigmoid\", \"Tanh\"], left out")
  when clip != none
    => refuse("GRU gives wrong results where 'clip' is given")
  when direction not in ["bidirectional", "forward", "reverse"]
    => refuse("GRU was not seen to work where 'direction' is none of \"bidirectional\", \"forward\", \"reverse\"")
  when layout != 0
    => refuse("GRU was not seen to work where 'layout' is not 0")
  when omits_an_output(ys)
    => refuse("GRU gives wrong results where it leaves an output out")
  when linear_before_reset == 0
    => refuse("GRU gives wrong results where 'linear_before_reset' is 0")
  when direction == "reverse"
    => refuse("GRU gives wrong results where 'direction' is \"reverse\"")
  when not is_static(shape(X)) and is_const(W)
    => refuse("GRU gives wrong results where the shape of 'X' is dynamic, and 'W' is constant")
}

illegal measured_gather_elements {
  match GatherElements(indices=indices, **rest)
  when maybe(any(array(indices) < 0)) and is_const(indices)
    => refuse("GatherElements gives wrong results where an element of 'indices' is below 0, and 'indices' is constant")
}

illegal measured_gather_nd {
  match GatherND(indices=indices, batch_dims=batch_dims, **rest)
  when batch_dims != 0 and dim(indices, -1) != 1
    => refuse("GatherND gives wrong results where 'batch_dims' is not 0, and dim -1 of 'indices' is not 1")
  when maybe(any(array(indices) < 0))
    => refuse("GatherND gives wrong results where an element of 'indices' is below 0")
}

illegal measured_gemm {
  match Gemm(A=A, transA=transA, **rest)
  when transA != 0 and dim(A, 1) != 1
    => refuse("Gemm gives wrong results where 'transA' is not 0, and dim 1 of 'A' is not 1")
}

illegal measured_global_average_pool {
  match GlobalAveragePool(X=X, **rest)
  when rank(X) > 4
    => refuse("GlobalAveragePool gives wrong results where the rank of 'X' is above 4")
}

illegal measured_global_lp_pool {
  match GlobalLpPool(X=X, **rest)
  when rank(X) > 4
    => refuse("GlobalLpPool gives wrong results where the rank of 'X' is above 4")
}

illegal measured_global_max_pool {
  match GlobalMaxPool(X=X, **rest)
  when rank(X) > 4
    => refuse("GlobalMaxPool gives wrong results where the rank of 'X' is above 4")
}

illegal measured_greater {
  match y = Greater(A=A, B=B, **rest)
  when shape(B) != shape(y) and shape(A) != shape(y)
    => refuse("Greater gives wrong results where the shape of 'B' is not the shape of its result, and the shape of 'A' is not the shape of its result")
  when not is_static(shape(A))
    => refuse("Greater gives wrong results where the shape of 'A' is dynamic")
}

illegal measured_greater_or_equal {
  match y = GreaterOrEqual(A=A, B=B, **rest)
  when shape(A) != shape(y) and shape(B) != shape(y)
    => refuse("GreaterOrEqual gives wrong results where the shape of 'A' is not the shape of its result, and the shape of 'B' is not the shape of its result")
}

illegal measured_grid_sample {
  match GridSample@16(mode=mode, padding_mode=padding_mode, **rest)
  when mode != "bilinear"
    => refuse("GridSample was not seen to work where 'mode' is not \"bilinear\"")
  when padding_mode not in ["border", "zeros"]
    => refuse("GridSample was not seen to work where 'padding_mode' is none of \"border\", \"zeros\"")
}

illegal measured_instance_normalization {
  match InstanceNormalization(input=input, **rest)
  when rank(input) < 4
    => refuse("InstanceNormalization gives wrong results where the rank of 'input' is below 4")
}

illegal measured_lstm {
  match *ys = LSTM(W=W, B=B?, sequence_lens=sequence_lens?, P=P?, activation_alpha=activation_alpha?,
    activation_beta=activation_beta?, activations=activations?, clip=clip?, direction=direction,
    input_forget=input_forget, layout=layout, **rest)
  when sequence_lens != none
    => refuse("LSTM gives wrong results where 'sequence_lens' is given")
  when P != none
    => refuse("LSTM fails where 'P' is given")
  when activation_alpha != none
    => refuse("LSTM was not seen to work where 'activation_alpha' is given")
  when activation_beta != none
    => refuse("LSTM was not seen to work where 'activation_beta' is given")
  when activations not in [["Sigmoid", "Tanh", "Relu"], ["Sigmoid", "Tanh", "Tanh", "Sigmoid", "Tanh", "Tanh"],
    ["Sigmoid", "Tanh", "Tanh"], none]
    => refuse("LSTM was not seen to work where 'activations' is none of [\"Sigmoid\", \"Tanh\", \"Relu\"], [\"Sigmoid\", \"Tanh\", \"Tanh\", \"Sigmoid\", \"Tanh\", \"Tanh\"], [\"Sigmoid\", \"Tanh\", \"Tanh\"], left out")
  when clip != none
    => refuse("LSTM gives wrong results where 'clip' is given")
  when direction not in ["bidirectional", "forward"]
    => refuse("LSTM was not seen to work where 'direction' is none of \"bidirectional\", \"forward\"")
  when input_forget != 0
    => refuse("LSTM gives wrong results where 'input_forget' is not 0")
  when layout != 0
    => refuse("LSTM was not seen to work where 'layout' is not 0")
  when len(ys) < 3
    => refuse("LSTM fails where the number of outputs is below 3")
  when not is_const(W) and activations != none
    => refuse("LSTM gives wrong results where 'W' is not constant, and 'activations' is given")
  when not is_const(B)
    => refuse("LSTM gives wrong results where 'B' is not constant")
}

illegal measured_layer_normalization {
  match *ys = LayerNormalization(X=X, Scale=Scale, axis=axis, stash_type=stash_type, **rest)
  when stash_type != 1
    => refuse("LayerNormalization was not seen to work where 'stash_type' is not 1")
  when axis == 0
    => refuse("LayerNormalization gives wrong results where 'axis' is 0")
  when shape(X)[axis:] != shape(Scale) and len(ys) == 1
    => refuse("LayerNormalization gives wrong results where the shape of 'X' from position 'axis' is not the shape of 'Scale', and the number of outputs is 1")
}

illegal measured_less_or_equal {
  match y = LessOrEqual(A=A, B=B, **rest)
  when rank(A) == 1 and not is_static(shape(A))
    => refuse("LessOrEqual gives wrong results where the rank of 'A' is 1, and the shape of 'A' is dynamic")
  when shape(A) != shape(y) and shape(B) != shape(y)
    => refuse("LessOrEqual gives wrong results where the shape of 'A' is not the shape of its result, and the shape of 'B' is not the shape of its result")
}

illegal measured_log_softmax {
  match y = LogSoftmax(**rest)
  when omits_a_default(y)
    => refuse("LogSoftmax fails where it leaves an attribute to its default")
}

illegal measured_loop {
  match *ys = Loop(M?, cond?, *v_initial, **rest)
  when len(ys) > len(v_initial)
    => refuse("Loop fails where the number of outputs is above the length of 'v_initial'")
}

illegal measured_lp_pool {
  match y = LpPool(X=X, auto_pad=auto_pad, strides=strides?, **rest)
  when auto_pad not in ["NOTSET", "SAME_UPPER"]
    => refuse("LpPool was not seen to work where 'auto_pad' is none of \"NOTSET\", \"SAME_UPPER\"")
  when rank(X) > 4
    => refuse("LpPool fails where the rank of 'X' is above 4")
  when strides == none
    => refuse("LpPool fails where 'strides' is left out")
  when maybe(is_padded_unevenly(y))
    => refuse("LpPool gives wrong results where it pads the two ends unevenly")
}

illegal measured_mat_mul {
  match y = MatMul(B=B, **rest)
  when rank(y) == 0
    => refuse("MatMul fails where the rank of its result is 0")
  when rank(B) == 1 and is_const(B)
    => refuse("MatMul gives wrong results where the rank of 'B' is 1, and 'B' is constant")
}

illegal measured_max {
  match Max(*data_0, **rest)
  when len(data_0) != 2
    => refuse("Max gives wrong results where the length of 'data_0' is not 2")
}

illegal measured_max_pool {
  match *ys = MaxPool(X=X, auto_pad=auto_pad, ceil_mode=ceil_mode, dilations=dilations?, kernel_shape=kernel_shape,
    pads=pads?, storage_order=storage_order, strides=strides?, **rest)
  when storage_order != 0
    => refuse("MaxPool was not seen to work where 'storage_order' is not 0")
  when len(ys) > 1
    => refuse("MaxPool was not seen to work where the number of outputs is above 1")
  when rank(X) > 4
    => refuse("MaxPool fails where the rank of 'X' is above 4")
  when strides == none
    => refuse("MaxPool gives wrong results where 'strides' is left out")
  when len(ys) != 1
    => refuse("MaxPool gives wrong results where the number of outputs is not 1")
  when dilations != none and maybe(any(array(dilations) > 1)) and maybe(any(array(kernel_shape) > 1))
    => refuse("MaxPool gives wrong results where an element of 'dilations' is above 1, and an element of 'kernel_shape' is above 1")
  when auto_pad != "NOTSET" and auto_pad != "SAME_UPPER"
    => refuse("MaxPool gives wrong results where 'auto_pad' is not \"NOTSET\", and 'auto_pad' is not \"SAME_UPPER\"")
  when pads != none and ceil_mode != 0
    => refuse("MaxPool gives wrong results where 'pads' is given, and 'ceil_mode' is not 0")
}

illegal measured_min {
  match Min(*data_0, **rest)
  when len(data_0) == 1
    => refuse("Min fails where the length of 'data_0' is 1")
}

illegal measured_non_max_suppression {
  match NonMaxSuppression(boxes=boxes, center_point_box=center_point_box, **rest)
  when center_point_box != 0
    => refuse("NonMaxSuppression gives wrong results where 'center_point_box' is not 0")
  when not is_static(shape(boxes))
    => refuse("NonMaxSuppression gives wrong results where the shape of 'boxes' is dynamic")
}

illegal measured_one_hot {
  match OneHot(indices=indices, values=values, axis=axis, **rest)
  when axis == -1
    => refuse("OneHot gives wrong results where 'axis' is -1")
  when not is_const(values)
    => refuse("OneHot gives wrong results where 'values' is not constant")
  when dtype(values) == i64
    => refuse("OneHot gives wrong results where the element type of 'values' is i64")
  when size(indices) == 6 and dtype(values) == f32 and is_const(values)
    => refuse("OneHot gives wrong results where the number of elements in 'indices' is 6, and the element type of 'values' is f32, and 'values' is constant")
}

illegal measured_prelu {
  match PRelu(slope=slope, **rest)
  when rank(slope) == 1 and dim(slope, -1) != 1 and is_const(slope)
    => refuse("PRelu gives wrong results where the rank of 'slope' is 1, and dim -1 of 'slope' is not 1, and 'slope' is constant")
}

illegal measured_pad {
  match y = Pad(data=data, pads=pads, mode=mode, **rest)
  when mode not in ["constant", "edge", "reflect"]
    => refuse("Pad was not seen to work where 'mode' is none of \"constant\", \"edge\", \"reflect\"")
  when maybe(any(array(pads) < 0)) and not spells_a_default(y) and dtype(data) != i8
    => refuse("Pad gives wrong results where an element of 'pads' is below 0, and it states no attribute's default, and the element type of 'data' is not i8")
  when maybe(any(array(pads) < 0)) and is_const(pads)
    => refuse("Pad gives wrong results where an element of 'pads' is below 0, and 'pads' is constant")
}

illegal measured_pow {
  match Pow(X=X, Y=Y, **rest)
  when dtype(X) != dtype(Y) and dtype(X) != i64
    => refuse("Pow gives wrong results where the element type of 'X' is not the element type of 'Y', and the element type of 'X' is not i64")
}

illegal measured_rnn {
  match *ys = RNN(sequence_lens=sequence_lens?, activation_alpha=activation_alpha?, activation_beta=activation_beta?,
    activations=activations, clip=clip?, direction=direction, layout=layout, **rest)
  when sequence_lens != none
    => refuse("RNN gives wrong results where 'sequence_lens' is given")
  when activation_alpha != none
    => refuse("RNN was not seen to work where 'activation_alpha' is given")
  when activation_beta != none
    => refuse("RNN was not seen to work where 'activation_beta' is given")
  when activations not in [["Tanh", "Tanh"], ["Tanh"]]
    => refuse("RNN was not seen to work where 'activations' is none of [\"Tanh\", \"Tanh\"], [\"Tanh\"]")
  when clip != none
    => refuse("RNN gives wrong results where 'clip' is given")
  when direction not in ["bidirectional", "forward"]
    => refuse("RNN was not seen to work where 'direction' is none of \"bidirectional\", \"forward\"")
  when layout != 0
    => refuse("RNN was not seen to work where 'layout' is not 0")
  when omits_an_output(ys)
    => refuse("RNN gives wrong results where it leaves an output out")
}

illegal measured_reduce_l1 {
  match ReduceL1(keepdims=keepdims, **rest)
  when keepdims != 0
    => refuse("ReduceL1 gives wrong results where 'keepdims' is not 0")
}

illegal measured_reduce_l2 {
  match ReduceL2(keepdims=keepdims, **rest)
  when keepdims != 0
    => refuse("ReduceL2 gives wrong results where 'keepdims' is not 0")
}

illegal measured_reduce_log_sum {
  match ReduceLogSum(keepdims=keepdims, **rest)
  when keepdims != 0
    => refuse("ReduceLogSum gives wrong results where 'keepdims' is not 0")
}

illegal measured_reduce_sum {
  match ReduceSum(axes=axes?, noop_with_empty_axes=noop_with_empty_axes, **rest)
  when noop_with_empty_axes != 0
    => refuse("ReduceSum gives wrong results where 'noop_with_empty_axes' is not 0")
  when axes != none and size(axes) == 0
    => refuse("ReduceSum gives wrong results where 'axes' is empty")
}

illegal measured_reduce_sum_square {
  match ReduceSumSquare(keepdims=keepdims, **rest)
  when keepdims != 0
    => refuse("ReduceSumSquare gives wrong results where 'keepdims' is not 0")
}

illegal measured_resize {
  match y = Resize(X=X, roi=roi?, scales=scales?, sizes=sizes?,
    coordinate_transformation_mode=coordinate_transformation_mode, cubic_coeff_a=cubic_coeff_a,
    exclude_outside=exclude_outside, extrapolation_value=extrapolation_value, mode=mode, nearest_mode=nearest_mode,
    **rest)
  when not is_const(roi)
    => refuse("Resize was not seen to work where 'roi' is not constant")
  when coordinate_transformation_mode not in ["align_corners", "asymmetric", "half_pixel", "half_pixel_symmetric",
    "pytorch_half_pixel"]
    => refuse("Resize was not seen to work where 'coordinate_transformation_mode' is none of \"align_corners\", \"asymmetric\", \"half_pixel\", \"half_pixel_symmetric\", \"pytorch_half_pixel\"")
  when cubic_coeff_a != -0.75
    => refuse("Resize gives wrong results where 'cubic_coeff_a' is not -0.75")
  when exclude_outside != 0
    => refuse("Resize gives wrong results where 'exclude_outside' is not 0")
  when extrapolation_value != 0
    => refuse("Resize was not seen to work where 'extrapolation_value' is not 0")
  when nearest_mode not in ["floor", "round_prefer_ceil", "round_prefer_floor"]
    => refuse("Resize was not seen to work where 'nearest_mode' is none of \"floor\", \"round_prefer_ceil\", \"round_prefer_floor\"")
  when dtype(X) != f32 and maybe(shrinks(X, y, scales))
    => refuse("Resize gives wrong results where the element type of 'X' is not f32, and it shrinks an axis")
  when mode == "cubic" and coordinate_transformation_mode != "asymmetric"
    and coordinate_transformation_mode != "align_corners"
    => refuse("Resize gives wrong results where 'mode' is \"cubic\", and 'coordinate_transformation_mode' is not \"asymmetric\", and 'coordinate_transformation_mode' is not \"align_corners\"")
  when shape(y)[:2] != shape(X)[:2] and mode != "nearest" and rank(X) > 2
    => refuse("Resize gives wrong results where the shape of its result before position 2 is not the shape of 'X' before position 2, and 'mode' is not \"nearest\", and the rank of 'X' is above 2")
  when nearest_mode == "round_prefer_ceil" and maybe(not grows_by_whole_factors(X, y, scales))
    and coordinate_transformation_mode != "half_pixel_symmetric"
    => refuse("Resize gives wrong results where 'nearest_mode' is \"round_prefer_ceil\", and it does not grow by whole factors, and 'coordinate_transformation_mode' is not \"half_pixel_symmetric\"")
  when nearest_mode == "round_prefer_ceil" and coordinate_transformation_mode == "asymmetric"
    and maybe(grows_by_whole_factors(X, y, scales))
    => refuse("Resize gives wrong results where 'nearest_mode' is \"round_prefer_ceil\", and 'coordinate_transformation_mode' is \"asymmetric\", and it grows by whole factors")
  when not spells_a_default(y) and mode == "nearest"
    => refuse("Resize gives wrong results where it states no attribute's default, and 'mode' is \"nearest\"")
  when dtype(X) == u8 and mode != "nearest"
    => refuse("Resize gives wrong results where the element type of 'X' is u8, and 'mode' is not \"nearest\"")
  when not is_const(scales) and mode == "linear" and coordinate_transformation_mode != "align_corners"
    => refuse("Resize gives wrong results where 'scales' is not constant, and 'mode' is \"linear\", and 'coordinate_transformation_mode' is not \"align_corners\"")
  when not is_const(sizes) and mode == "linear"
    => refuse("Resize gives wrong results where 'sizes' is not constant, and 'mode' is \"linear\"")
  when coordinate_transformation_mode == "pytorch_half_pixel" and not is_const(scales) and rank(X) > 3
    => refuse("Resize gives wrong results where 'coordinate_transformation_mode' is \"pytorch_half_pixel\", and 'scales' is not constant, and the rank of 'X' is above 3")
  when coordinate_transformation_mode == "pytorch_half_pixel" and shape(y)[:2] != shape(X)[:2] and rank(X) > 3
    => refuse("Resize gives wrong results where 'coordinate_transformation_mode' is \"pytorch_half_pixel\", and the shape of its result before position 2 is not the shape of 'X' before position 2, and the rank of 'X' is above 3")
  when rank(X) > 4
    => refuse("Resize gives wrong results where the rank of 'X' is above 4")
  when coordinate_transformation_mode == "half_pixel_symmetric"
    => refuse("Resize gives wrong results where 'coordinate_transformation_mode' is \"half_pixel_symmetric\"")
}

illegal measured_reverse_sequence {
  match ReverseSequence(sequence_lens=sequence_lens, **rest)
  when maybe(0 in elements(sequence_lens))
    => refuse("ReverseSequence gives wrong results where 0 is in 'sequence_lens'")
}

illegal measured_roi_align {
  match RoiAlign(mode=mode, **rest)
  when mode != "avg"
    => refuse("RoiAlign was not seen to work where 'mode' is not \"avg\"")
}

illegal measured_scatter_elements {
  match ScatterElements(indices=indices, reduction=reduction, **rest)
  when reduction != "none"
    => refuse("ScatterElements was not seen to work where 'reduction' is not \"none\"")
  when maybe(any(array(indices) < 0)) and is_const(indices)
    => refuse("ScatterElements gives wrong results where an element of 'indices' is below 0, and 'indices' is constant")
}

illegal measured_scatter_nd {
  match ScatterND(data=data, reduction=reduction, **rest)
  when reduction not in ["max", "none"]
    => refuse("ScatterND was not seen to work where 'reduction' is none of \"max\", \"none\"")
  when rank(data) > 2
    => refuse("ScatterND gives wrong results where the rank of 'data' is above 2")
  when reduction == "max"
    => refuse("ScatterND gives wrong results where 'reduction' is \"max\"")
}

illegal measured_slice {
  match Slice(axes=axes?, **rest)
  when not is_const(axes)
    => refuse("Slice was not seen to work where 'axes' is not constant")
}

illegal measured_softmax {
  match Softmax(input=input, axis=axis, **rest)
  when axis < -3
    => refuse("Softmax gives wrong results where 'axis' is below -3")
  when axis == 0 and rank(input) != 1
    => refuse("Softmax gives wrong results where 'axis' is 0, and the rank of 'input' is not 1")
  when maybe(1 in elements(array(axis) % rank(input))) and rank(input) > 3 and dim(input, -1) != 1
    => refuse("Softmax gives wrong results where 'axis' names axis 1, and the rank of 'input' is above 3, and dim -1 of 'input' is not 1")
}

illegal measured_sum {
  match Sum(*data_0, **rest)
  when len(data_0) == 1
    => refuse("Sum fails where the length of 'data_0' is 1")
}

illegal measured_top_k {
  match TopK(X=X, K=K, axis=axis, sorted=sorted, **rest)
  when sorted != 1
    => refuse("TopK was not seen to work where 'sorted' is not 1")
  when maybe(any(array(K) > 1)) and axis > 1
    => refuse("TopK gives wrong results where an element of 'K' is above 1, and 'axis' is above 1")
  when axis == 1 and rank(X) > 3
    => refuse("TopK gives wrong results where 'axis' is 1, and the rank of 'X' is above 3")
}

illegal measured_unique {
  match *ys = Unique(sorted=sorted, **rest)
  let y = ys[0]
  when rank(y) != 1
    => refuse("Unique gives wrong results where the rank of its result is not 1")
  when sorted == 0
    => refuse("Unique gives wrong results where 'sorted' is 0")
  when len(ys) == 2
    => refuse("Unique gives wrong results where the number of outputs is 2")
}

illegal measured_where {
  match y = Where(X=X, Y=Y, **rest)
  when (not (shape(Y) == shape(y) or size(Y) == 1))
    => refuse("Where gives wrong results where the shape of 'Y' is not the shape of its result and 'Y' does not have just one element")
  when dtype(X) == u8 and is_const(Y)
    => refuse("Where gives wrong results where the element type of 'X' is u8, and 'Y' is constant")
}

illegal measured_together_a_max_pool_of_bytes {
  match MaxPool(x, **_)
  require dtype(x) in [u8, i8]
  when dtype(x) == u8
    => refuse("a max pool of bytes gives wrong results where the element type of MaxPool's 'X' is u8")
}

illegal measured_together_a_maximum_of_bytes {
  match ReduceMax(x, **_)
  require dtype(x) in [u8, i8]
  => refuse("a maximum of bytes gives wrong results")
}

illegal measured_together_a_gelu {
  match Mul(shared Mul(x, shared Add(shared Erf(scaled), 1.0)), 0.5)
  => refuse("a gelu gives wrong results")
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
