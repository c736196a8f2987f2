# Ops that move elements to other places.
from "onnxc/legalize/versions/shape_math.pat" import dims, shaped_like, typed
from onnxc.patterns.legalize.decompose.col2im import fold_columns
from onnxc.patterns.common.indices import extent

adapt col2im_as_gather {
  match Col2Im(x, image, block, strides=strides?, dilations=dilations?, pads=pads?)
  require is_static(len(image)) else "the number of image dims is not known"
  => fold_columns(x, image, block, strides or [1] * len(image), dilations or [1] * len(image),
    pads or [0, 0] * len(image))
  check x: f32["n",12,6], image: [4,5] | input([4,5]), block: [2,3] | input([2,3]), strides: [2,1], dilations: [1,2],
    pads: [1,0,0,2], target: 9 | 17
  check x: f32[1,4,8], image: [2,3,3], block: [1,2,2], target: 13
}

define positive(x) {
  => Mul(x, Cast(Greater(x, 0), to=i64))
}

adapt center_crop_pad {
  match CenterCropPad(x, given, axes=axes?)
  let sizes = typed(given, i64)
  let growth = Sub(sizes, Gather(dims(x), axes) if axes else dims(x))
  let half = Div(growth, 2)
  let starts = positive(Neg(half))
  let cropped = Slice(x, starts, Add(starts, sizes), axes)
  when min(growth) >= 0 => Pad(x, Concat(half, Sub(growth, half), axis=0), axes=axes)
  when max(growth) <= 0 => cropped
  => Pad(cropped, positive(Concat(half, Sub(growth, half), axis=0)), axes=axes)
  check x: f32[5,4], given: [8,7] | [2,1] | input([2,9]), axes: none | [-1,0], target: 13
  check x: i64["n",4], given: [6,1], target: 9
}

adapt reverse_sequence {
  match ReverseSequence(x, lengths, time_axis=time, batch_axis=batch)
  let steps = Unsqueeze(iota(extent(x, time)), axes=[batch])
  let ends = Unsqueeze(lengths, axes=[time])
  let sources = Where(Less(steps, ends), Sub(Sub(ends, 1), steps), steps)
  let members = Unsqueeze(iota(extent(x, batch)), axes=[time])
  let rows = Add(Mul(sources, extent(x, 1)), members) if time == 0 else Add(Mul(members, extent(x, 1)), sources)
  => shaped_like(take(Flatten(x, axis=2), rows), x)
  check x: f32[4,3] | i32["n",3,2,2], lengths: input([3,0,2]), time: 0, batch: 1, target: 9
  check x: f32[2,5,"m"], lengths: input([5,2]), time: 1, batch: 0, target: 7
}

adapt max_unpool {
  match MaxUnpool(x, indices, given?, kernel_shape=kernel, strides=strides?, pads=pads?)
  let trimmed = array(kernel) - (array(pads[:len(kernel)]) + array(pads[len(kernel):]) if pads else 0)
  let sizes = given or Add(Mul(Sub(dims(x), 1), [1, 1] + (strides or [1] * len(kernel))), [1, 1] + elements(trimmed))
  let zeros = ConstantOfShape(ReduceProd(sizes), value=like(x, [0]))
  => Reshape(ScatterElements(zeros, Reshape(indices, [-1]), Reshape(x, [-1])), sizes, allowzero=1)
  check x: f32[1,1,2,2], indices: input([[[[1,2],[6,8]]]]), given: none | input([1,1,5,5]), kernel: [2,2],
    strides: [2,2], pads: none | [0,1,1,0], target: 8
}

adapt split_as_slices {
  match *ys = Split(x, axis=axis, **_)
  let sizes = [dim(y, axis) for y in ys]
  require is_static(sizes) else "the sizes of its parts are not known"
  => *[Slice(x, [sum(sizes[:i])], [sum(sizes[:i + 1])], [axis]) for i in range(len(sizes))]
  check x: f32["n",7], axis: 1 | -1, split: [2,0,5], ys: 3, opset: 13 | 18
  check x: f32[2,7], axis: 1, num_outputs: 3, ys: 3, opset: 18
}
