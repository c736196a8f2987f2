# Written by `python -m tools.targets tract@0.23`. Do not edit.

illegal measured_average_pool {
  match AveragePool(X=X, auto_pad=auto_pad, ceil_mode=ceil_mode, dilations=dilations?, kernel_shape=kernel_shape,
    **rest)
  when auto_pad != "NOTSET" and ceil_mode != 0 and rank(X) > 3
    => refuse("AveragePool gives wrong results where 'auto_pad' is not \"NOTSET\", and 'ceil_mode' is not 0, and the rank of 'X' is above 3")
  when auto_pad == "SAME_UPPER" and maybe(any(array(kernel_shape) > 1)) and dilations != none
    => refuse("AveragePool gives wrong results where 'auto_pad' is \"SAME_UPPER\", and an element of 'kernel_shape' is above 1, and 'dilations' is given")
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
  match Cast(saturate=saturate, **rest)
  when saturate != 1
    => refuse("Cast was not seen to work where 'saturate' is not 1")
}

illegal measured_celu {
  match Celu(alpha=alpha, **rest)
  when alpha != 1
    => refuse("Celu gives wrong results where 'alpha' is not 1")
}

illegal measured_concat {
  match Concat(*inputs, **rest)
  when not is_static(shape(inputs[0]))
    => refuse("Concat fails where the shape of the first of 'inputs' is dynamic")
  when is_const(inputs[0])
    => refuse("Concat fails where the first of 'inputs' is constant")
}

illegal measured_conv_transpose {
  match ConvTranspose(auto_pad=auto_pad, output_shape=output_shape?, strides=strides?, **rest)
  when output_shape != none
    => refuse("ConvTranspose gives wrong results where 'output_shape' is given")
  when strides != none and auto_pad == "SAME_UPPER" and maybe(any(array(strides) > 1))
    => refuse("ConvTranspose gives wrong results where 'auto_pad' is \"SAME_UPPER\", and an element of 'strides' is above 1")
}

illegal measured_cum_sum {
  match CumSum(axis=axis, **rest)
  when not is_const(axis)
    => refuse("CumSum was not seen to work where 'axis' is not constant")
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
  match Einsum(*Inputs, equation=equation, **rest)
  when equation not in ["bchw,dc->bdhw", "bhid,bhjd->bhij", "bhij,bhjd->bhid", "bid,bjd->bij", "bij,bjk->bik",
    "i,j->ij", "ij,jk->ik"]
    => refuse("Einsum was not seen to work where 'equation' is none of \"bchw,dc->bdhw\", \"bhid,bhjd->bhij\", \"bhij,bhjd->bhid\", \"bid,bjd->bij\", \"bij,bjk->bik\", \"i,j->ij\", \"ij,jk->ik\"")
  when not is_static(shape(Inputs[0])) and rank(Inputs[0]) > 2
    => refuse("Einsum fails where the shape of the first of 'Inputs' is dynamic, and the rank of the first of 'Inputs' is above 2")
}

illegal measured_expand {
  match Expand(shape=shape, **rest)
  when not is_const(shape)
    => refuse("Expand was not seen to work where 'shape' is not constant")
}

illegal measured_gru {
  match GRU(sequence_lens=sequence_lens?, activation_alpha=activation_alpha?, activation_beta=activation_beta?,
    activations=activations?, clip=clip?, direction=direction, layout=layout, **rest)
  when not is_const(sequence_lens)
    => refuse("GRU was not seen to work where 'sequence_lens' is not constant")
  when activation_alpha != none
    => refuse("GRU was not seen to work where 'activation_alpha' is given")
  when activation_beta != none
    => refuse("GRU was not seen to work where 'activation_beta' is given")
  when activations not in [["Sigmoid", "Tanh"], none]
    => refuse("GRU was not seen to work where 'activations' is none of [\"Sigmoid\", \"Tanh\"], left out")
  when clip != none
    => refuse("GRU gives wrong results where 'clip' is given")
  when direction not in ["bidirectional", "forward"]
    => refuse("GRU was not seen to work where 'direction' is none of \"bidirectional\", \"forward\"")
  when layout != 0
    => refuse("GRU was not seen to work where 'layout' is not 0")
  when sequence_lens != none and maybe(any(array(sequence_lens) > 1))
    => refuse("GRU fails where an element of 'sequence_lens' is above 1")
}

illegal measured_gather_nd {
  match GatherND(indices=indices, **rest)
  when maybe(any(array(indices) < 0))
    => refuse("GatherND fails where an element of 'indices' is below 0")
}

illegal measured_grid_sample {
  match GridSample(X=X, mode=mode, **rest)
  when mode not in ["cubic", "linear", "nearest"]
    => refuse("GridSample was not seen to work where 'mode' is none of \"cubic\", \"linear\", \"nearest\"")
  when not is_static(shape(X))
    => refuse("GridSample fails where the shape of 'X' is dynamic")
}

illegal measured_group_normalization {
  match GroupNormalization(stash_type=stash_type, **rest)
  when stash_type != 1
    => refuse("GroupNormalization was not seen to work where 'stash_type' is not 1")
}

illegal measured_lstm {
  match LSTM(X=X, sequence_lens=sequence_lens?, P=P?, activation_alpha=activation_alpha?,
    activation_beta=activation_beta?, activations=activations?, clip=clip?, layout=layout, **rest)
  when not is_const(sequence_lens)
    => refuse("LSTM was not seen to work where 'sequence_lens' is not constant")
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
  when layout != 0
    => refuse("LSTM was not seen to work where 'layout' is not 0")
  when dim(X, 0) != 1
    => refuse("LSTM fails where dim 0 of 'X' is not 1")
  when not is_static(shape(X))
    => refuse("LSTM fails where the shape of 'X' is dynamic")
  when dtype(X) != f32
    => refuse("LSTM fails where the element type of 'X' is not f32")
}

illegal measured_layer_normalization {
  match LayerNormalization(stash_type=stash_type, **rest)
  when stash_type != 1
    => refuse("LayerNormalization was not seen to work where 'stash_type' is not 1")
}

illegal measured_log_softmax {
  match LogSoftmax(input=input, axis=axis, **rest)
  when dim(input, -1) != 1
    => refuse("LogSoftmax gives wrong results where dim -1 of 'input' is not 1")
  when maybe(rank(input) - 1 not in elements(array(axis) % rank(input))) and rank(input) > 3
    => refuse("LogSoftmax gives wrong results where 'axis' does not name the last axis, and the rank of 'input' is above 3")
}

illegal measured_mat_mul {
  match y = MatMul(A=A, B=B, **rest)
  when rank(y) == 0
    => refuse("MatMul fails where the rank of its result is 0")
  when is_const(A) and rank(A) == rank(B) and dim(A, 0) != 1
    => refuse("MatMul fails where 'A' is constant, and the rank of 'A' is the rank of 'B', and dim 0 of 'A' is not 1")
  when not is_static(shape(A))
    => refuse("MatMul fails where the shape of 'A' is dynamic")
}

illegal measured_max_pool {
  match MaxPool(X=X, auto_pad=auto_pad, ceil_mode=ceil_mode, dilations=dilations?, **rest)
  when auto_pad != "NOTSET" and dilations != none
    => refuse("MaxPool gives wrong results where 'auto_pad' is not \"NOTSET\", and 'dilations' is given")
  when ceil_mode != 0 and auto_pad != "NOTSET"
    => refuse("MaxPool gives wrong results where 'ceil_mode' is not 0, and 'auto_pad' is not \"NOTSET\"")
  when dtype(X) == u8
    => refuse("MaxPool gives wrong results where the element type of 'X' is u8")
}

illegal measured_mean {
  match y = Mean(*data_0, **rest)
  when shape(data_0[0]) != shape(y) and rank(data_0[0]) < 4
    => refuse("Mean fails where the shape of the first of 'data_0' is not the shape of its result, and the rank of the first of 'data_0' is below 4")
}

illegal measured_mod {
  match y = Mod(A=A, **rest)
  when shape(A) != shape(y) and is_static(shape(A))
    => refuse("Mod gives wrong results where the shape of 'A' is not the shape of its result, and the shape of 'A' is static")
}

illegal measured_non_max_suppression {
  match NonMaxSuppression(boxes=boxes, max_output_boxes_per_class=max_output_boxes_per_class?, **rest)
  when max_output_boxes_per_class != none and rank(max_output_boxes_per_class) == 0
    => refuse("NonMaxSuppression fails where the rank of 'max_output_boxes_per_class' is 0")
  when not is_static(shape(boxes))
    => refuse("NonMaxSuppression fails where the shape of 'boxes' is dynamic")
}

illegal measured_one_hot {
  match y = OneHot(indices=indices, depth=depth, values=values, **rest)
  when not is_const(depth)
    => refuse("OneHot was not seen to work where 'depth' is not constant")
  when not is_const(values)
    => refuse("OneHot was not seen to work where 'values' is not constant")
  when maybe(0 not in elements(values))
    => refuse("OneHot fails where 0 is not in 'values'")
  when dtype(values) == f16
    => refuse("OneHot fails where the element type of 'values' is f16")
  when size(indices) == 3
    => refuse("OneHot fails where the number of elements in 'indices' is 3")
  when size(indices) == 6 and dtype(values) == f32 and omits_a_default(y)
    => refuse("OneHot fails where the number of elements in 'indices' is 6, and the element type of 'values' is f32, and it leaves an attribute to its default")
}

illegal measured_pad {
  match Pad(pads=pads, constant_value=constant_value?, axes=axes?, mode=mode, **rest)
  when not is_const(pads)
    => refuse("Pad was not seen to work where 'pads' is not constant")
  when not is_const(constant_value)
    => refuse("Pad was not seen to work where 'constant_value' is not constant")
  when not is_const(axes)
    => refuse("Pad was not seen to work where 'axes' is not constant")
  when mode not in ["constant", "edge", "reflect"]
    => refuse("Pad was not seen to work where 'mode' is none of \"constant\", \"edge\", \"reflect\"")
  when mode == "reflect" and constant_value != none
    => refuse("Pad gives wrong results where 'mode' is \"reflect\", and 'constant_value' is given")
  when maybe(any(array(pads) < 0))
    => refuse("Pad fails where an element of 'pads' is below 0")
}

illegal measured_quantize_linear {
  match QuantizeLinear(y_scale=y_scale, y_zero_point=y_zero_point?, block_size=block_size, output_dtype=output_dtype,
    saturate=saturate, **rest)
  when not is_const(y_scale)
    => refuse("QuantizeLinear was not seen to work where 'y_scale' is not constant")
  when not is_const(y_zero_point)
    => refuse("QuantizeLinear was not seen to work where 'y_zero_point' is not constant")
  when block_size != 0
    => refuse("QuantizeLinear was not seen to work where 'block_size' is not 0")
  when output_dtype != 0
    => refuse("QuantizeLinear was not seen to work where 'output_dtype' is not 0")
  when saturate != 1
    => refuse("QuantizeLinear was not seen to work where 'saturate' is not 1")
}

illegal measured_rnn {
  match RNN(sequence_lens=sequence_lens?, activation_alpha=activation_alpha?, activation_beta=activation_beta?,
    activations=activations, clip=clip?, direction=direction, layout=layout, **rest)
  when sequence_lens != none
    => refuse("RNN fails where 'sequence_lens' is given")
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
}

illegal measured_reduce_l1 {
  match ReduceL1(axes=axes?, **rest)
  when not is_const(axes)
    => refuse("ReduceL1 was not seen to work where 'axes' is not constant")
}

illegal measured_reduce_l2 {
  match ReduceL2(axes=axes?, **rest)
  when not is_const(axes)
    => refuse("ReduceL2 was not seen to work where 'axes' is not constant")
}

illegal measured_reduce_log_sum {
  match ReduceLogSum(axes=axes?, **rest)
  when not is_const(axes)
    => refuse("ReduceLogSum was not seen to work where 'axes' is not constant")
}

illegal measured_reduce_max {
  match ReduceMax(axes=axes?, **rest)
  when not is_const(axes)
    => refuse("ReduceMax was not seen to work where 'axes' is not constant")
}

illegal measured_reduce_mean {
  match ReduceMean(axes=axes?, **rest)
  when not is_const(axes)
    => refuse("ReduceMean was not seen to work where 'axes' is not constant")
}

illegal measured_reduce_min {
  match ReduceMin(axes=axes?, **rest)
  when not is_const(axes)
    => refuse("ReduceMin was not seen to work where 'axes' is not constant")
}

illegal measured_reduce_prod {
  match ReduceProd(axes=axes?, **rest)
  when not is_const(axes)
    => refuse("ReduceProd was not seen to work where 'axes' is not constant")
}

illegal measured_reduce_sum {
  match ReduceSum(axes=axes?, **rest)
  when not is_const(axes)
    => refuse("ReduceSum was not seen to work where 'axes' is not constant")
}

illegal measured_reduce_sum_square {
  match ReduceSumSquare(axes=axes?, **rest)
  when not is_const(axes)
    => refuse("ReduceSumSquare was not seen to work where 'axes' is not constant")
}

illegal measured_reshape {
  match y = Reshape(data=data, shape=shape, **rest)
  when not is_const(shape) and rank(y) != 0
    => refuse("Reshape fails where 'shape' is not constant, and the rank of its result is not 0")
  when not is_static(shape(data))
    => refuse("Reshape fails where the shape of 'data' is dynamic")
}

illegal measured_resize {
  match y = Resize(X=X, roi=roi?, scales=scales?, sizes=sizes?, axes=axes?,
    coordinate_transformation_mode=coordinate_transformation_mode, keep_aspect_ratio_policy=keep_aspect_ratio_policy,
    mode=mode, nearest_mode=nearest_mode, **rest)
  when not is_const(roi)
    => refuse("Resize was not seen to work where 'roi' is not constant")
  when not is_const(scales)
    => refuse("Resize was not seen to work where 'scales' is not constant")
  when not is_const(sizes)
    => refuse("Resize was not seen to work where 'sizes' is not constant")
  when coordinate_transformation_mode not in ["align_corners", "asymmetric", "half_pixel", "half_pixel_symmetric",
    "pytorch_half_pixel", "tf_crop_and_resize"]
    => refuse("Resize was not seen to work where 'coordinate_transformation_mode' is none of \"align_corners\", \"asymmetric\", \"half_pixel\", \"half_pixel_symmetric\", \"pytorch_half_pixel\", \"tf_crop_and_resize\"")
  when keep_aspect_ratio_policy != "stretch" and maybe(shrinks(X, y, scales))
    => refuse("Resize gives wrong results where 'keep_aspect_ratio_policy' is not \"stretch\", and it shrinks an axis")
  when maybe(rounds_sizes(X, y, scales)) and maybe(not rounds_sizes(X, y, scales))
    => refuse("Resize gives wrong results where its new sizes are rounded, and its new sizes are exact")
  when dtype(X) == u8 and coordinate_transformation_mode == "align_corners" and mode == "linear"
    => refuse("Resize gives wrong results where the element type of 'X' is u8, and 'coordinate_transformation_mode' is \"align_corners\", and 'mode' is \"linear\"")
  when 1 in shape(y)[2:] and coordinate_transformation_mode == "pytorch_half_pixel" and mode == "cubic"
    => refuse("Resize gives wrong results where 1 is in the shape of its result from position 2, and 'coordinate_transformation_mode' is \"pytorch_half_pixel\", and 'mode' is \"cubic\"")
  when maybe(rounds_sizes(X, y, scales)) and coordinate_transformation_mode == "align_corners"
    => refuse("Resize gives wrong results where its new sizes are rounded, and 'coordinate_transformation_mode' is \"align_corners\"")
  when sizes != none and size(sizes) < 4 and not is_static(shape(X))
    => refuse("Resize fails where the number of elements in 'sizes' is below 4, and the shape of 'X' is dynamic")
  when rank(X) < 3 and axes != none and nearest_mode == "floor"
    => refuse("Resize fails where the rank of 'X' is below 3, and 'axes' is given, and 'nearest_mode' is \"floor\"")
  when keep_aspect_ratio_policy != "stretch" and maybe(not grows_by_whole_factors(X, y, scales))
    and coordinate_transformation_mode == "align_corners"
    => refuse("Resize gives wrong results where 'keep_aspect_ratio_policy' is not \"stretch\", and it does not grow by whole factors, and 'coordinate_transformation_mode' is \"align_corners\"")
  when axes != none and maybe(0 in elements(axes)) and mode != "nearest"
    => refuse("Resize gives wrong results where 0 is in 'axes', and 'mode' is not \"nearest\"")
  when dtype(X) == u8 and coordinate_transformation_mode == "half_pixel" and axes != none
    => refuse("Resize gives wrong results where the element type of 'X' is u8, and 'coordinate_transformation_mode' is \"half_pixel\", and 'axes' is given")
}

illegal measured_scan {
  match Scan(*initial_state_and_scan_inputs, **rest)
  when not is_static(shape(initial_state_and_scan_inputs[0]))
    => refuse("Scan fails where the shape of the first of 'initial_state_and_scan_inputs' is dynamic")
}

illegal measured_scatter_elements {
  match ScatterElements(reduction=reduction, **rest)
  when reduction not in ["add", "max", "min", "mul", "none"]
    => refuse("ScatterElements was not seen to work where 'reduction' is none of \"add\", \"max\", \"min\", \"mul\", \"none\"")
}

illegal measured_scatter_nd {
  match ScatterND(indices=indices, reduction=reduction, **rest)
  when reduction not in ["add", "max", "min", "mul", "none"]
    => refuse("ScatterND was not seen to work where 'reduction' is none of \"add\", \"max\", \"min\", \"mul\", \"none\"")
  when maybe(any(array(indices) < 0)) and is_const(indices)
    => refuse("ScatterND fails where an element of 'indices' is below 0, and 'indices' is constant")
}

illegal measured_slice {
  match Slice(starts=starts, ends=ends, axes=axes?, steps=steps?, **rest)
  when not is_const(starts)
    => refuse("Slice was not seen to work where 'starts' is not constant")
  when not is_const(ends)
    => refuse("Slice was not seen to work where 'ends' is not constant")
  when not is_const(axes)
    => refuse("Slice was not seen to work where 'axes' is not constant")
  when not is_const(steps)
    => refuse("Slice was not seen to work where 'steps' is not constant")
}

illegal measured_split {
  match Split(split=split?, **rest)
  when not is_const(split)
    => refuse("Split was not seen to work where 'split' is not constant")
}

illegal measured_squeeze {
  match Squeeze(data=data, axes=axes?, **rest)
  when not is_const(axes)
    => refuse("Squeeze was not seen to work where 'axes' is not constant")
  when axes != none and maybe(elements(axes) != sorted(elements(axes)))
    => refuse("Squeeze fails where 'axes' is not 'axes' in ascending order")
  when axes != none and not is_static(shape(data)) and maybe(0 in elements(axes))
    => refuse("Squeeze fails where the shape of 'data' is dynamic, and 0 is in 'axes'")
  when rank(data) == 1
    => refuse("Squeeze gives wrong results where the rank of 'data' is 1")
}

illegal measured_tile {
  match Tile(repeats=repeats, **rest)
  when not is_const(repeats)
    => refuse("Tile was not seen to work where 'repeats' is not constant")
}

illegal measured_top_k {
  match TopK(sorted=sorted, **rest)
  when sorted != 1
    => refuse("TopK was not seen to work where 'sorted' is not 1")
}

illegal measured_unsqueeze {
  match Unsqueeze(axes=axes, **rest)
  when not is_const(axes)
    => refuse("Unsqueeze was not seen to work where 'axes' is not constant")
}
