# Written by `python -m tools.targets tract@0.23`. Do not edit.

illegal measured_average_pool {
  match AveragePool(X=X, auto_pad=auto_pad, ceil_mode=ceil_mode, dilations=dilations?, kernel_shape=kernel_shape,
    **rest)
  when auto_pad != "NOTSET" and ceil_mode != 0 and rank(X) > 3
    => refuse("AveragePool gives wrong results where auto_pad != \"NOTSET\" and ceil_mode != 0 and rank(X) > 3")
  when auto_pad == "SAME_UPPER" and maybe(any(array(kernel_shape) > 1)) and dilations != none
    => refuse("AveragePool gives wrong results where auto_pad == \"SAME_UPPER\" and maybe(any(array(kernel_shape) > 1)) and dilations != none")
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
  match Cast(saturate=saturate, **rest)
  when saturate != 1
    => refuse("Cast was not seen to work where saturate != 1")
}

illegal measured_celu {
  match Celu(alpha=alpha, **rest)
  when alpha != 1
    => refuse("Celu gives wrong results where alpha != 1")
}

illegal measured_concat {
  match Concat(*inputs, **rest)
  when not is_static(shape(inputs[0]))
    => refuse("Concat fails where not is_static(shape(inputs[0]))")
  when is_const(inputs[0])
    => refuse("Concat fails where is_const(inputs[0])")
}

illegal measured_conv_transpose {
  match ConvTranspose(auto_pad=auto_pad, output_shape=output_shape?, strides=strides?, **rest)
  when output_shape != none
    => refuse("ConvTranspose gives wrong results where output_shape != none")
  when strides != none and auto_pad == "SAME_UPPER" and maybe(any(array(strides) > 1))
    => refuse("ConvTranspose gives wrong results where strides != none and auto_pad == \"SAME_UPPER\" and maybe(any(array(strides) > 1))")
}

illegal measured_cum_sum {
  match CumSum(axis=axis, **rest)
  when not is_const(axis)
    => refuse("CumSum was not seen to work where not is_const(axis)")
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
  match Einsum(*Inputs, equation=equation, **rest)
  when equation not in ["bchw,dc->bdhw", "bhid,bhjd->bhij", "bhij,bhjd->bhid", "bid,bjd->bij", "bij,bjk->bik",
    "i,j->ij", "ij,jk->ik"]
    => refuse("Einsum was not seen to work where equation not in [\"bchw,dc->bdhw\", \"bhid,bhjd->bhij\", \"bhij,bhjd->bhid\", \"bid,bjd->bij\", \"bij,bjk->bik\", \"i,j->ij\", \"ij,jk->ik\"]")
  when not is_static(shape(Inputs[0])) and rank(Inputs[0]) > 2
    => refuse("Einsum fails where not is_static(shape(Inputs[0])) and rank(Inputs[0]) > 2")
}

illegal measured_expand {
  match Expand(shape=shape, **rest)
  when not is_const(shape)
    => refuse("Expand was not seen to work where not is_const(shape)")
}

illegal measured_gru {
  match GRU(sequence_lens=sequence_lens?, activation_alpha=activation_alpha?, activation_beta=activation_beta?,
    activations=activations?, clip=clip?, direction=direction, layout=layout, **rest)
  when not is_const(sequence_lens)
    => refuse("GRU was not seen to work where not is_const(sequence_lens)")
  when activation_alpha != none
    => refuse("GRU was not seen to work where activation_alpha != none")
  when activation_beta != none
    => refuse("GRU was not seen to work where activation_beta != none")
  when activations not in [["Sigmoid", "Tanh"], none]
    => refuse("GRU was not seen to work where activations not in [[\"Sigmoid\", \"Tanh\"], none]")
  when clip != none
    => refuse("GRU gives wrong results where clip != none")
  when direction not in ["bidirectional", "forward"]
    => refuse("GRU was not seen to work where direction not in [\"bidirectional\", \"forward\"]")
  when layout != 0
    => refuse("GRU was not seen to work where layout != 0")
  when sequence_lens != none and maybe(any(array(sequence_lens) > 1))
    => refuse("GRU fails where sequence_lens != none and maybe(any(array(sequence_lens) > 1))")
}

illegal measured_gather_nd {
  match GatherND(indices=indices, **rest)
  when maybe(any(array(indices) < 0))
    => refuse("GatherND fails where maybe(any(array(indices) < 0))")
}

illegal measured_grid_sample {
  match GridSample(X=X, mode=mode, **rest)
  when mode not in ["cubic", "linear", "nearest"]
    => refuse("GridSample was not seen to work where mode not in [\"cubic\", \"linear\", \"nearest\"]")
  when not is_static(shape(X))
    => refuse("GridSample fails where not is_static(shape(X))")
}

illegal measured_group_normalization {
  match GroupNormalization(stash_type=stash_type, **rest)
  when stash_type != 1
    => refuse("GroupNormalization was not seen to work where stash_type != 1")
}

illegal measured_lstm {
  match LSTM(X=X, sequence_lens=sequence_lens?, P=P?, activation_alpha=activation_alpha?,
    activation_beta=activation_beta?, activations=activations?, clip=clip?, layout=layout, **rest)
  when not is_const(sequence_lens)
    => refuse("LSTM was not seen to work where not is_const(sequence_lens)")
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
  when layout != 0
    => refuse("LSTM was not seen to work where layout != 0")
  when dim(X, 0) != 1
    => refuse("LSTM fails where dim(X, 0) != 1")
  when not is_static(shape(X))
    => refuse("LSTM fails where not is_static(shape(X))")
  when dtype(X) != f32
    => refuse("LSTM fails where dtype(X) != f32")
}

illegal measured_layer_normalization {
  match LayerNormalization(stash_type=stash_type, **rest)
  when stash_type != 1
    => refuse("LayerNormalization was not seen to work where stash_type != 1")
}

illegal measured_log_softmax {
  match LogSoftmax(input=input, axis=axis, **rest)
  when dim(input, -1) != 1
    => refuse("LogSoftmax gives wrong results where dim(input, -1) != 1")
  when maybe(rank(input) - 1 not in elements(array(axis) % rank(input))) and rank(input) > 3
    => refuse("LogSoftmax gives wrong results where maybe(rank(input) - 1 not in elements(array(axis) % rank(input))) and rank(input) > 3")
}

illegal measured_mat_mul {
  match y = MatMul(A=A, B=B, **rest)
  when rank(y) == 0
    => refuse("MatMul fails where rank(y) == 0")
  when is_const(A) and rank(A) == rank(B) and dim(A, 0) != 1
    => refuse("MatMul fails where is_const(A) and rank(A) == rank(B) and dim(A, 0) != 1")
  when not is_static(shape(A))
    => refuse("MatMul fails where not is_static(shape(A))")
}

illegal measured_max_pool {
  match MaxPool(X=X, auto_pad=auto_pad, ceil_mode=ceil_mode, dilations=dilations?, **rest)
  when auto_pad != "NOTSET" and dilations != none
    => refuse("MaxPool gives wrong results where auto_pad != \"NOTSET\" and dilations != none")
  when ceil_mode != 0 and auto_pad != "NOTSET"
    => refuse("MaxPool gives wrong results where ceil_mode != 0 and auto_pad != \"NOTSET\"")
  when dtype(X) == u8
    => refuse("MaxPool gives wrong results where dtype(X) == u8")
}

illegal measured_mean {
  match y = Mean(*data_0, **rest)
  when shape(data_0[0]) != shape(y) and rank(data_0[0]) < 4
    => refuse("Mean fails where shape(data_0[0]) != shape(y) and rank(data_0[0]) < 4")
}

illegal measured_mod {
  match y = Mod(A=A, **rest)
  when shape(A) != shape(y) and is_static(shape(A))
    => refuse("Mod gives wrong results where shape(A) != shape(y) and is_static(shape(A))")
}

illegal measured_non_max_suppression {
  match NonMaxSuppression(boxes=boxes, max_output_boxes_per_class=max_output_boxes_per_class?, **rest)
  when max_output_boxes_per_class != none and rank(max_output_boxes_per_class) == 0
    => refuse("NonMaxSuppression fails where max_output_boxes_per_class != none and rank(max_output_boxes_per_class) == 0")
  when not is_static(shape(boxes))
    => refuse("NonMaxSuppression fails where not is_static(shape(boxes))")
}

illegal measured_one_hot {
  match y = OneHot(indices=indices, depth=depth, values=values, **rest)
  when not is_const(depth)
    => refuse("OneHot was not seen to work where not is_const(depth)")
  when not is_const(values)
    => refuse("OneHot was not seen to work where not is_const(values)")
  when maybe(0 not in elements(values))
    => refuse("OneHot fails where maybe(0 not in elements(values))")
  when dtype(values) == f16
    => refuse("OneHot fails where dtype(values) == f16")
  when size(indices) == 3
    => refuse("OneHot fails where size(indices) == 3")
  when size(indices) == 6 and dtype(values) == f32 and omits_a_default(y)
    => refuse("OneHot fails where size(indices) == 6 and dtype(values) == f32 and omits_a_default(y)")
}

illegal measured_pad {
  match Pad(pads=pads, constant_value=constant_value?, axes=axes?, mode=mode, **rest)
  when not is_const(pads)
    => refuse("Pad was not seen to work where not is_const(pads)")
  when not is_const(constant_value)
    => refuse("Pad was not seen to work where not is_const(constant_value)")
  when not is_const(axes)
    => refuse("Pad was not seen to work where not is_const(axes)")
  when mode not in ["constant", "edge", "reflect"]
    => refuse("Pad was not seen to work where mode not in [\"constant\", \"edge\", \"reflect\"]")
  when mode == "reflect" and constant_value != none
    => refuse("Pad gives wrong results where mode == \"reflect\" and constant_value != none")
  when maybe(any(array(pads) < 0))
    => refuse("Pad fails where maybe(any(array(pads) < 0))")
}

illegal measured_quantize_linear {
  match QuantizeLinear(y_scale=y_scale, y_zero_point=y_zero_point?, block_size=block_size, output_dtype=output_dtype,
    saturate=saturate, **rest)
  when not is_const(y_scale)
    => refuse("QuantizeLinear was not seen to work where not is_const(y_scale)")
  when not is_const(y_zero_point)
    => refuse("QuantizeLinear was not seen to work where not is_const(y_zero_point)")
  when block_size != 0
    => refuse("QuantizeLinear was not seen to work where block_size != 0")
  when output_dtype != 0
    => refuse("QuantizeLinear was not seen to work where output_dtype != 0")
  when saturate != 1
    => refuse("QuantizeLinear was not seen to work where saturate != 1")
}

illegal measured_rnn {
  match RNN(sequence_lens=sequence_lens?, activation_alpha=activation_alpha?, activation_beta=activation_beta?,
    activations=activations, clip=clip?, direction=direction, layout=layout, **rest)
  when sequence_lens != none
    => refuse("RNN fails where sequence_lens != none")
  when activation_alpha != none
    => refuse("RNN was not seen to work where activation_alpha != none")
  when activation_beta != none
    => refuse("RNN was not seen to work where activation_beta != none")
  when activations not in [["Tanh", "Tanh"], ["Tanh"]]
    => refuse("RNN was not seen to work where activations not in [[\"Tanh\", \"Tanh\"], [\"Tanh\"]]")
  when clip != none
    => refuse("RNN gives wrong results where clip != none")
  when direction not in ["bidirectional", "forward"]
    => refuse("RNN was not seen to work where direction not in [\"bidirectional\", \"forward\"]")
  when layout != 0
    => refuse("RNN was not seen to work where layout != 0")
}

illegal measured_reduce_l1 {
  match ReduceL1(axes=axes?, **rest)
  when not is_const(axes)
    => refuse("ReduceL1 was not seen to work where not is_const(axes)")
}

illegal measured_reduce_l2 {
  match ReduceL2(axes=axes?, **rest)
  when not is_const(axes)
    => refuse("ReduceL2 was not seen to work where not is_const(axes)")
}

illegal measured_reduce_log_sum {
  match ReduceLogSum(axes=axes?, **rest)
  when not is_const(axes)
    => refuse("ReduceLogSum was not seen to work where not is_const(axes)")
}

illegal measured_reduce_max {
  match ReduceMax(axes=axes?, **rest)
  when not is_const(axes)
    => refuse("ReduceMax was not seen to work where not is_const(axes)")
}

illegal measured_reduce_mean {
  match ReduceMean(axes=axes?, **rest)
  when not is_const(axes)
    => refuse("ReduceMean was not seen to work where not is_const(axes)")
}

illegal measured_reduce_min {
  match ReduceMin(axes=axes?, **rest)
  when not is_const(axes)
    => refuse("ReduceMin was not seen to work where not is_const(axes)")
}

illegal measured_reduce_prod {
  match ReduceProd(axes=axes?, **rest)
  when not is_const(axes)
    => refuse("ReduceProd was not seen to work where not is_const(axes)")
}

illegal measured_reduce_sum {
  match ReduceSum(axes=axes?, **rest)
  when not is_const(axes)
    => refuse("ReduceSum was not seen to work where not is_const(axes)")
}

illegal measured_reduce_sum_square {
  match ReduceSumSquare(axes=axes?, **rest)
  when not is_const(axes)
    => refuse("ReduceSumSquare was not seen to work where not is_const(axes)")
}

illegal measured_reshape {
  match y = Reshape(data=data, shape=shape, **rest)
  when not is_const(shape) and rank(y) != 0
    => refuse("Reshape fails where not is_const(shape) and rank(y) != 0")
  when not is_static(shape(data))
    => refuse("Reshape fails where not is_static(shape(data))")
}

illegal measured_resize {
  match y = Resize(X=X, roi=roi?, scales=scales?, sizes=sizes?, axes=axes?,
    coordinate_transformation_mode=coordinate_transformation_mode, keep_aspect_ratio_policy=keep_aspect_ratio_policy,
    mode=mode, nearest_mode=nearest_mode, **rest)
  when not is_const(roi)
    => refuse("Resize was not seen to work where not is_const(roi)")
  when not is_const(scales)
    => refuse("Resize was not seen to work where not is_const(scales)")
  when not is_const(sizes)
    => refuse("Resize was not seen to work where not is_const(sizes)")
  when coordinate_transformation_mode not in ["align_corners", "asymmetric", "half_pixel", "half_pixel_symmetric",
    "pytorch_half_pixel", "tf_crop_and_resize"]
    => refuse("Resize was not seen to work where coordinate_transformation_mode not in [\"align_corners\", \"asymmetric\", \"half_pixel\", \"half_pixel_symmetric\", \"pytorch_half_pixel\", \"tf_crop_and_resize\"]")
  when keep_aspect_ratio_policy != "stretch" and maybe(shrinks(X, y, scales))
    => refuse("Resize gives wrong results where keep_aspect_ratio_policy != \"stretch\" and maybe(shrinks(X, y, scales))")
  when maybe(rounds_sizes(X, y, scales)) and maybe(not rounds_sizes(X, y, scales))
    => refuse("Resize gives wrong results where maybe(rounds_sizes(X, y, scales)) and maybe(not rounds_sizes(X, y, scales))")
  when dtype(X) == u8 and coordinate_transformation_mode == "align_corners" and mode == "linear"
    => refuse("Resize gives wrong results where dtype(X) == u8 and coordinate_transformation_mode == \"align_corners\" and mode == \"linear\"")
  when 1 in shape(y)[2:] and coordinate_transformation_mode == "pytorch_half_pixel" and mode == "cubic"
    => refuse("Resize gives wrong results where 1 in shape(y)[2:] and coordinate_transformation_mode == \"pytorch_half_pixel\" and mode == \"cubic\"")
  when maybe(rounds_sizes(X, y, scales)) and coordinate_transformation_mode == "align_corners"
    => refuse("Resize gives wrong results where maybe(rounds_sizes(X, y, scales)) and coordinate_transformation_mode == \"align_corners\"")
  when sizes != none and size(sizes) < 4 and not is_static(shape(X))
    => refuse("Resize fails where sizes != none and size(sizes) < 4 and not is_static(shape(X))")
  when rank(X) < 3 and axes != none and nearest_mode == "floor"
    => refuse("Resize fails where rank(X) < 3 and axes != none and nearest_mode == \"floor\"")
  when keep_aspect_ratio_policy != "stretch" and maybe(not grows_by_whole_factors(X, y, scales))
    and coordinate_transformation_mode == "align_corners"
    => refuse("Resize gives wrong results where keep_aspect_ratio_policy != \"stretch\" and maybe(not grows_by_whole_factors(X, y, scales)) and coordinate_transformation_mode == \"align_corners\"")
  when axes != none and maybe(0 in elements(axes)) and mode != "nearest"
    => refuse("Resize gives wrong results where axes != none and maybe(0 in elements(axes)) and mode != \"nearest\"")
  when dtype(X) == u8 and coordinate_transformation_mode == "half_pixel" and axes != none
    => refuse("Resize gives wrong results where dtype(X) == u8 and coordinate_transformation_mode == \"half_pixel\" and axes != none")
}

illegal measured_scan {
  match Scan(*initial_state_and_scan_inputs, **rest)
  when not is_static(shape(initial_state_and_scan_inputs[0]))
    => refuse("Scan fails where not is_static(shape(initial_state_and_scan_inputs[0]))")
}

illegal measured_scatter_elements {
  match ScatterElements(reduction=reduction, **rest)
  when reduction not in ["add", "max", "min", "mul", "none"]
    => refuse("ScatterElements was not seen to work where reduction not in [\"add\", \"max\", \"min\", \"mul\", \"none\"]")
}

illegal measured_scatter_nd {
  match ScatterND(indices=indices, reduction=reduction, **rest)
  when reduction not in ["add", "max", "min", "mul", "none"]
    => refuse("ScatterND was not seen to work where reduction not in [\"add\", \"max\", \"min\", \"mul\", \"none\"]")
  when maybe(any(array(indices) < 0)) and is_const(indices)
    => refuse("ScatterND fails where maybe(any(array(indices) < 0)) and is_const(indices)")
}

illegal measured_slice {
  match Slice(starts=starts, ends=ends, axes=axes?, steps=steps?, **rest)
  when not is_const(starts)
    => refuse("Slice was not seen to work where not is_const(starts)")
  when not is_const(ends)
    => refuse("Slice was not seen to work where not is_const(ends)")
  when not is_const(axes)
    => refuse("Slice was not seen to work where not is_const(axes)")
  when not is_const(steps)
    => refuse("Slice was not seen to work where not is_const(steps)")
}

illegal measured_split {
  match Split(split=split?, **rest)
  when not is_const(split)
    => refuse("Split was not seen to work where not is_const(split)")
}

illegal measured_squeeze {
  match Squeeze(data=data, axes=axes?, **rest)
  when not is_const(axes)
    => refuse("Squeeze was not seen to work where not is_const(axes)")
  when axes != none and maybe(elements(axes) != sorted(elements(axes)))
    => refuse("Squeeze fails where axes != none and maybe(elements(axes) != sorted(elements(axes)))")
  when axes != none and not is_static(shape(data)) and maybe(0 in elements(axes))
    => refuse("Squeeze fails where axes != none and not is_static(shape(data)) and maybe(0 in elements(axes))")
  when rank(data) == 1
    => refuse("Squeeze gives wrong results where rank(data) == 1")
}

illegal measured_tile {
  match Tile(repeats=repeats, **rest)
  when not is_const(repeats)
    => refuse("Tile was not seen to work where not is_const(repeats)")
}

illegal measured_top_k {
  match TopK(sorted=sorted, **rest)
  when sorted != 1
    => refuse("TopK was not seen to work where sorted != 1")
}

illegal measured_unsqueeze {
  match Unsqueeze(axes=axes, **rest)
  when not is_const(axes)
    => refuse("Unsqueeze was not seen to work where not is_const(axes)")
}
