# Written by `python -m tools.targets openvino@2023.3`. Do not edit.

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
  match Cast(input=input, to=to, **rest)
  when to == 9 and dtype(input) != u8 and rank(input) != 0
    => refuse("Cast gives wrong results where 'to' is 9, and the element type of 'input' is not u8, and the rank of 'input' is not 0")
}

illegal measured_celu {
  match Celu(X=X, **rest)
  when rank(X) == 0
    => refuse("Celu gives wrong results where the rank of 'X' is 0")
}

illegal measured_constant {
  match y = Constant(**rest)
  when is_output(y)
    => refuse("Constant fails where it gives an output of the model")
}

illegal measured_conv_transpose {
  match y = ConvTranspose(auto_pad=auto_pad, output_padding=output_padding?, output_shape=output_shape?, pads=pads?,
    **rest)
  when maybe(is_padded(y)) and pads == none
    => refuse("ConvTranspose gives wrong results where it pads, and 'pads' is left out")
  when output_padding != none and auto_pad == "NOTSET" and output_shape != none
    => refuse("ConvTranspose gives wrong results where 'output_padding' is given, and 'auto_pad' is \"NOTSET\", and 'output_shape' is given")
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
  when maybe(any(array(indices) < 0))
    => refuse("GatherElements gives wrong results where an element of 'indices' is below 0")
}

illegal measured_gather_nd {
  match GatherND(indices=indices, **rest)
  when maybe(any(array(indices) < 0))
    => refuse("GatherND gives wrong results where an element of 'indices' is below 0")
}

illegal measured_global_lp_pool {
  match GlobalLpPool(X=X, **rest)
  when not is_static(shape(X))
    => refuse("GlobalLpPool fails where the shape of 'X' is dynamic")
}

illegal measured_grid_sample {
  match GridSample@16(X=X, mode=mode, **rest)
  when mode not in ["bicubic", "bilinear", "nearest"]
    => refuse("GridSample was not seen to work where 'mode' is none of \"bicubic\", \"bilinear\", \"nearest\"")
  when rank(X) > 4
    => refuse("GridSample fails where the rank of 'X' is above 4")
}

illegal measured_lstm {
  match LSTM(sequence_lens=sequence_lens?, P=P?, activation_alpha=activation_alpha?, activation_beta=activation_beta?,
    activations=activations?, input_forget=input_forget, layout=layout, **rest)
  when not is_const(sequence_lens)
    => refuse("LSTM was not seen to work where 'sequence_lens' is not constant")
  when P != none
    => refuse("LSTM fails where 'P' is given")
  when activation_alpha != none
    => refuse("LSTM was not seen to work where 'activation_alpha' is given")
  when activation_beta != none
    => refuse("LSTM was not seen to work where 'activation_beta' is given")
  when activations not in [["Sigmoid", "Tanh", "Relu"], ["Sigmoid", "Tanh", "Tanh"], none]
    => refuse("LSTM was not seen to work where 'activations' is none of [\"Sigmoid\", \"Tanh\", \"Relu\"], [\"Sigmoid\", \"Tanh\", \"Tanh\"], left out")
  when input_forget != 0
    => refuse("LSTM fails where 'input_forget' is not 0")
  when layout != 0
    => refuse("LSTM was not seen to work where 'layout' is not 0")
}

illegal measured_layer_normalization {
  match LayerNormalization(stash_type=stash_type, **rest)
  when stash_type != 1
    => refuse("LayerNormalization was not seen to work where 'stash_type' is not 1")
}

illegal measured_leaky_relu {
  match LeakyRelu(X=X, **rest)
  when rank(X) == 0
    => refuse("LeakyRelu fails where the rank of 'X' is 0")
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

illegal measured_one_hot {
  match y = OneHot(indices=indices, values=values, axis=axis, **rest)
  when axis > 0
    => refuse("OneHot gives wrong results where 'axis' is above 0")
  when dtype(values) == f16
    => refuse("OneHot gives wrong results where the element type of 'values' is f16")
  when maybe(any(array(values) > 1)) and omits_a_default(y)
    => refuse("OneHot gives wrong results where an element of 'values' is above 1, and it leaves an attribute to its default")
  when rank(indices) == 1 and dtype(values) == f32
    => refuse("OneHot gives wrong results where the rank of 'indices' is 1, and the element type of 'values' is f32")
  when dtype(values) == f32 and size(indices) == 6 and omits_a_default(y)
    => refuse("OneHot gives wrong results where the element type of 'values' is f32, and the number of elements in 'indices' is 6, and it leaves an attribute to its default")
}

illegal measured_pad {
  match Pad(constant_value=constant_value?, mode=mode, **rest)
  when not is_const(constant_value)
    => refuse("Pad was not seen to work where 'constant_value' is not constant")
  when mode not in ["constant", "edge", "reflect"]
    => refuse("Pad was not seen to work where 'mode' is none of \"constant\", \"edge\", \"reflect\"")
}

illegal measured_quantize_linear {
  match y = QuantizeLinear(x=x, y_scale=y_scale, axis=axis, **rest)
  when axis == 2
    => refuse("QuantizeLinear gives wrong results where 'axis' is 2")
  when axis > 3
    => refuse("QuantizeLinear gives wrong results where 'axis' is above 3")
  when rank(x) == 3 and omits_a_default(y)
    => refuse("QuantizeLinear gives wrong results where the rank of 'x' is 3, and it leaves an attribute to its default")
  when dim(x, 0) == 1
    => refuse("QuantizeLinear gives wrong results where dim 0 of 'x' is 1")
  when rank(x) == 4 and dim(x, 0) != 1 and is_const(y_scale)
    => refuse("QuantizeLinear gives wrong results where the rank of 'x' is 4, and dim 0 of 'x' is not 1, and 'y_scale' is constant")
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

illegal measured_reshape {
  match y = Reshape(**rest)
  when rank(y) == 0
    => refuse("Reshape fails where the rank of its result is 0")
}

illegal measured_resize {
  match y = Resize(X=X, roi=roi?, scales=scales?, sizes=sizes?,
    coordinate_transformation_mode=coordinate_transformation_mode, exclude_outside=exclude_outside,
    extrapolation_value=extrapolation_value, mode=mode, **rest)
  when not is_const(roi)
    => refuse("Resize was not seen to work where 'roi' is not constant")
  when coordinate_transformation_mode not in ["align_corners", "asymmetric", "half_pixel", "pytorch_half_pixel"]
    => refuse("Resize was not seen to work where 'coordinate_transformation_mode' is none of \"align_corners\", \"asymmetric\", \"half_pixel\", \"pytorch_half_pixel\"")
  when exclude_outside != 0
    => refuse("Resize gives wrong results where 'exclude_outside' is not 0")
  when extrapolation_value != 0
    => refuse("Resize was not seen to work where 'extrapolation_value' is not 0")
  when rank(X) == 3
    => refuse("Resize fails where the rank of 'X' is 3")
  when shape(y)[:2] != shape(X)[:2] and rank(X) > 2
    => refuse("Resize fails where the shape of its result before position 2 is not the shape of 'X' before position 2, and the rank of 'X' is above 2")
  when not is_const(sizes) and rank(X) == 4
    => refuse("Resize fails where 'sizes' is not constant, and the rank of 'X' is 4")
  when dtype(X) == u8 and mode != "nearest"
    => refuse("Resize gives wrong results where the element type of 'X' is u8, and 'mode' is not \"nearest\"")
  when not is_const(scales)
    => refuse("Resize gives wrong results where 'scales' is not constant")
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
  when reduction != "none"
    => refuse("ScatterND was not seen to work where 'reduction' is not \"none\"")
}

illegal measured_shape {
  match Shape(end=end?, start=start, **rest)
  when end != none and end < 9
    => refuse("Shape gives wrong results where 'end' is below 9")
  when start > 0
    => refuse("Shape gives wrong results where 'start' is above 0")
  when start == -1
    => refuse("Shape gives wrong results where 'start' is -1")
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

illegal measured_transpose {
  match Transpose(data=data, **rest)
  when rank(data) == 1 and dtype(data) == f32
    => refuse("Transpose gives wrong results where the rank of 'data' is 1, and the element type of 'data' is f32")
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
