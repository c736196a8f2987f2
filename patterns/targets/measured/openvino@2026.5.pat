# Written by `python -m tools.targets openvino@2026.5`. Do not edit.

illegal measured_average_pool {
  match y = AveragePool(dilations=dilations?, **rest)
  when dilations != none and maybe(is_padded(y))
    => refuse("AveragePool gives wrong results where 'dilations' is given, and it pads")
}

illegal measured_batch_normalization {
  match *ys = BatchNormalization(training_mode=training_mode, **rest)
  when training_mode != 0
    => refuse("BatchNormalization was not seen to work where 'training_mode' is not 0")
  when len(ys) > 1
    => refuse("BatchNormalization was not seen to work where the number of outputs is above 1")
}

illegal measured_bit_shift {
  match y = BitShift(**rest)
  when rank(y) == 0
    => refuse("BitShift gives wrong results where the rank of its result is 0")
}

illegal measured_cast {
  match Cast(saturate=saturate, **rest)
  when saturate != 1
    => refuse("Cast was not seen to work where 'saturate' is not 1")
}

illegal measured_conv_transpose {
  match y = ConvTranspose(X=X, auto_pad=auto_pad, group=group, output_shape=output_shape?, **rest)
  when dtype(X) == f64
    => refuse("ConvTranspose gives wrong results where the element type of 'X' is f64")
  when not is_static(shape(X)) and output_shape != none
    => refuse("ConvTranspose gives wrong results where the shape of 'X' is dynamic, and 'output_shape' is given")
  when maybe(is_padded_unevenly(y)) and group != 1
    => refuse("ConvTranspose gives wrong results where it pads the two ends unevenly, and 'group' is not 1")
  when auto_pad == "SAME_UPPER" and maybe(is_padded_unevenly(y)) and output_shape != none
    => refuse("ConvTranspose gives wrong results where 'auto_pad' is \"SAME_UPPER\", and it pads the two ends unevenly, and 'output_shape' is given")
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
  when activations not in [["Sigmoid", "Relu"], ["Sigmoid", "Tanh"], none]
    => refuse("GRU was not seen to work where 'activations' is none of [\"Sigmoid\", \"Relu\"], [\"Sigmoid\", \"Tanh\"], left out")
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

illegal measured_global_lp_pool {
  match GlobalLpPool(X=X, **rest)
  when not is_static(shape(X))
    => refuse("GlobalLpPool fails where the shape of 'X' is dynamic")
}

illegal measured_grid_sample {
  match GridSample(X=X, mode=mode, **rest)
  when mode not in ["cubic", "linear", "nearest"]
    => refuse("GridSample was not seen to work where 'mode' is none of \"cubic\", \"linear\", \"nearest\"")
  when rank(X) > 4
    => refuse("GridSample fails where the rank of 'X' is above 4")
}

illegal measured_group_normalization {
  match GroupNormalization(stash_type=stash_type, **rest)
  when stash_type != 1
    => refuse("GroupNormalization was not seen to work where 'stash_type' is not 1")
}

illegal measured_lstm {
  match LSTM(sequence_lens=sequence_lens?, P=P?, activation_alpha=activation_alpha?, activation_beta=activation_beta?,
    activations=activations?, input_forget=input_forget, layout=layout, **rest)
  when not is_const(sequence_lens)
    => refuse("LSTM was not seen to work where 'sequence_lens' is not constant")
  when P != none
    => refuse("LSTM gives wrong results where 'P' is given")
  when activation_alpha != none
    => refuse("LSTM was not seen to work where 'activation_alpha' is given")
  when activation_beta != none
    => refuse("LSTM was not seen to work where 'activation_beta' is given")
  when activations not in [["Sigmoid", "Tanh", "Relu"], ["Sigmoid", "Tanh", "Tanh"], none]
    => refuse("LSTM was not seen to work where 'activations' is none of [\"Sigmoid\", \"Tanh\", \"Relu\"], [\"Sigmoid\", \"Tanh\", \"Tanh\"], left out")
  when input_forget != 0
    => refuse("LSTM gives wrong results where 'input_forget' is not 0")
  when layout != 0
    => refuse("LSTM was not seen to work where 'layout' is not 0")
}

illegal measured_layer_normalization {
  match LayerNormalization(stash_type=stash_type, **rest)
  when stash_type != 1
    => refuse("LayerNormalization was not seen to work where 'stash_type' is not 1")
}

illegal measured_lp_pool {
  match LpPool(auto_pad=auto_pad, dilations=dilations?, strides=strides?, **rest)
  when strides != none and maybe(any(array(strides) > 1)) and auto_pad != "SAME_LOWER"
    => refuse("LpPool gives wrong results where an element of 'strides' is above 1, and 'auto_pad' is not \"SAME_LOWER\"")
  when auto_pad == "SAME_UPPER" and dilations != none
    => refuse("LpPool gives wrong results where 'auto_pad' is \"SAME_UPPER\", and 'dilations' is given")
}

illegal measured_max_pool {
  match y = MaxPool(dilations=dilations?, kernel_shape=kernel_shape, storage_order=storage_order, strides=strides?,
    **rest)
  when storage_order != 0
    => refuse("MaxPool gives wrong results where 'storage_order' is not 0")
  when maybe(is_padded(y)) and strides != none
    => refuse("MaxPool gives wrong results where it pads, and 'strides' is given")
  when dilations != none and maybe(is_padded(y))
    => refuse("MaxPool gives wrong results where 'dilations' is given, and it pads")
  when strides != none and maybe(not any(array(kernel_shape) > 1)) and size(strides) != 1
    => refuse("MaxPool gives wrong results where no element of 'kernel_shape' is above 1, and 'strides' does not have just one element")
}

illegal measured_non_max_suppression {
  match NonMaxSuppression(iou_threshold=iou_threshold?, **rest)
  when iou_threshold != none and maybe(not any(array(iou_threshold))) and is_const(iou_threshold)
    => refuse("NonMaxSuppression gives wrong results where no element of 'iou_threshold' is nonzero, and 'iou_threshold' is constant")
  when iou_threshold == none
    => refuse("NonMaxSuppression gives wrong results where 'iou_threshold' is left out")
}

illegal measured_pad {
  match Pad(constant_value=constant_value?, axes=axes?, mode=mode, **rest)
  when not is_const(constant_value)
    => refuse("Pad was not seen to work where 'constant_value' is not constant")
  when not is_const(axes)
    => refuse("Pad was not seen to work where 'axes' is not constant")
  when mode not in ["constant", "edge", "reflect"]
    => refuse("Pad was not seen to work where 'mode' is none of \"constant\", \"edge\", \"reflect\"")
}

illegal measured_quantize_linear {
  match y = QuantizeLinear(x=x, y_scale=y_scale, y_zero_point=y_zero_point?, axis=axis, block_size=block_size,
    output_dtype=output_dtype, saturate=saturate, **rest)
  when block_size != 0
    => refuse("QuantizeLinear was not seen to work where 'block_size' is not 0")
  when output_dtype != 0
    => refuse("QuantizeLinear was not seen to work where 'output_dtype' is not 0")
  when saturate != 1
    => refuse("QuantizeLinear was not seen to work where 'saturate' is not 1")
  when axis < 1
    => refuse("QuantizeLinear gives wrong results where 'axis' is below 1")
  when y_zero_point != none and rank(y_zero_point) != 0 and rank(x) != 4
    => refuse("QuantizeLinear gives wrong results where the rank of 'y_zero_point' is not 0, and the rank of 'x' is not 4")
  when not is_const(y_scale) and spells_a_default(y)
    => refuse("QuantizeLinear gives wrong results where 'y_scale' is not constant, and it states an attribute's default")
  when y_zero_point != none and rank(x) == 3 and is_const(y_zero_point)
    => refuse("QuantizeLinear gives wrong results where the rank of 'x' is 3, and 'y_zero_point' is constant")
  when y_zero_point != none and rank(x) == 4 and rank(y_zero_point) == 0
    => refuse("QuantizeLinear gives wrong results where the rank of 'x' is 4, and the rank of 'y_zero_point' is 0")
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
  match ReduceLogSum(axes=axes?, keepdims=keepdims, noop_with_empty_axes=noop_with_empty_axes, **rest)
  when noop_with_empty_axes != 0
    => refuse("ReduceLogSum gives wrong results where 'noop_with_empty_axes' is not 0")
  when axes != none and keepdims == 0 and size(axes) > 1
    => refuse("ReduceLogSum fails where 'keepdims' is 0, and the number of elements in 'axes' is above 1")
}

illegal measured_resize {
  match y = Resize(X=X, roi=roi?, scales=scales?, sizes=sizes?, antialias=antialias, axes=axes?,
    coordinate_transformation_mode=coordinate_transformation_mode, exclude_outside=exclude_outside,
    extrapolation_value=extrapolation_value, keep_aspect_ratio_policy=keep_aspect_ratio_policy, mode=mode,
    nearest_mode=nearest_mode, **rest)
  when not is_const(roi)
    => refuse("Resize was not seen to work where 'roi' is not constant")
  when antialias != 0
    => refuse("Resize gives wrong results where 'antialias' is not 0")
  when coordinate_transformation_mode not in ["align_corners", "asymmetric", "half_pixel", "pytorch_half_pixel"]
    => refuse("Resize was not seen to work where 'coordinate_transformation_mode' is none of \"align_corners\", \"asymmetric\", \"half_pixel\", \"pytorch_half_pixel\"")
  when exclude_outside != 0
    => refuse("Resize gives wrong results where 'exclude_outside' is not 0")
  when extrapolation_value != 0
    => refuse("Resize was not seen to work where 'extrapolation_value' is not 0")
  when keep_aspect_ratio_policy not in ["not_smaller", "stretch"]
    => refuse("Resize was not seen to work where 'keep_aspect_ratio_policy' is none of \"not_smaller\", \"stretch\"")
  when rank(X) > 4 and shape(y)[:2] != shape(X)[:2] and axes == none
    => refuse("Resize gives wrong results where the rank of 'X' is above 4, and the shape of its result before position 2 is not the shape of 'X' before position 2, and 'axes' is left out")
  when mode == "cubic" and shape(y)[:2] != shape(X)[:2] and axes == none
    => refuse("Resize gives wrong results where 'mode' is \"cubic\", and the shape of its result before position 2 is not the shape of 'X' before position 2, and 'axes' is left out")
  when size(scales) > 4 and not is_const(scales)
    => refuse("Resize gives wrong results where the number of elements in 'scales' is above 4, and 'scales' is not constant")
  when not is_const(sizes) and nearest_mode == "round_prefer_floor" and coordinate_transformation_mode != "asymmetric"
    => refuse("Resize gives wrong results where 'sizes' is not constant, and 'nearest_mode' is \"round_prefer_floor\", and 'coordinate_transformation_mode' is not \"asymmetric\"")
  when dtype(X) == u8 and mode != "nearest"
    => refuse("Resize gives wrong results where the element type of 'X' is u8, and 'mode' is not \"nearest\"")
  when keep_aspect_ratio_policy == "not_smaller" and is_static(shape(X))
    => refuse("Resize gives wrong results where 'keep_aspect_ratio_policy' is \"not_smaller\", and the shape of 'X' is static")
  when mode == "cubic" and not is_const(scales) and size(scales) > 2
    => refuse("Resize gives wrong results where 'mode' is \"cubic\", and 'scales' is not constant, and the number of elements in 'scales' is above 2")
  when not is_const(sizes) and rank(X) > 4 and roi == none
    => refuse("Resize gives wrong results where 'sizes' is not constant, and the rank of 'X' is above 4, and 'roi' is left out")
}

illegal measured_roi_align {
  match RoiAlign(mode=mode, sampling_ratio=sampling_ratio, **rest)
  when mode != "avg"
    => refuse("RoiAlign was not seen to work where 'mode' is not \"avg\"")
  when sampling_ratio == 0
    => refuse("RoiAlign gives wrong results where 'sampling_ratio' is 0")
}

illegal measured_scatter_elements {
  match ScatterElements(reduction=reduction, **rest)
  when reduction not in ["add", "max", "min", "mul", "none"]
    => refuse("ScatterElements was not seen to work where 'reduction' is none of \"add\", \"max\", \"min\", \"mul\", \"none\"")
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

illegal measured_top_k {
  match TopK(K=K, sorted=sorted, **rest)
  when not is_const(K)
    => refuse("TopK was not seen to work where 'K' is not constant")
  when sorted != 1
    => refuse("TopK was not seen to work where 'sorted' is not 1")
}

illegal measured_unique {
  match Unique(sorted=sorted, **rest)
  when sorted != 1
    => refuse("Unique was not seen to work where 'sorted' is not 1")
  when sorted == 0
    => refuse("Unique gives wrong results where 'sorted' is 0")
}

illegal measured_unsqueeze {
  match Unsqueeze(axes=axes, **rest)
  when not is_const(axes)
    => refuse("Unsqueeze was not seen to work where 'axes' is not constant")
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
