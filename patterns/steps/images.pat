# Steps for images. `axis` is that of the channels: 1 for NCHW, and 3 for NHWC.

define bgr_to_rgb(x, axis=1) {
  require maybe(dim(x, axis) == 3) else "the axis of the channels does not have 3"
  => take(x, [2, 1, 0], axis % rank(x))
}

# The dims of an image like `x`, but of that size.
private define sized(x, height, width, axis) {
  require rank(x) == 4 and axis in [1, 3, -1] else "it needs an image of rank 4, with its channels first or last"
  require axis != 1 or maybe(dim(x, 1) <= 4) or maybe(dim(x, 3) > 4) else "the channels seem to be last; give axis=3"
  when axis == 1 => [dim(x, 0), dim(x, 1), height, width]
  => [dim(x, 0), height, width, dim(x, 3)]
}

private define side(x, index, axis) {
  let found = dim(x, index + 1 + (axis == 1))
  require is_static(found) else "the model takes any size, so give the height and the width"
  => found
}

private define bilinear(x, dims) {
  when is_float(x) => Resize(x, sizes=dims, mode="linear")
  => Cast(Round(Resize(Cast(x, to=f32), sizes=dims, mode="linear")), to=dtype(x))
}

define resize(x, height=none, width=none, axis=1) {
  let image = taken_as(x, sized(x, "height", "width", axis))
  => bilinear(image, sized(image, height or side(x, 0, axis), width or side(x, 1, axis), axis))
}

# The length of a side, once it or the other side just fits its room.
private define fitted(length, room, other, other_room) {
  => max(1, min(room, (2 * length * other_room + other) // (2 * other)))
}

private define margins(top, left, axis) {
  => [0, 0, top, left] if axis == 1 else [0, top, left, 0]
}

define letterbox(x, height=none, width=none, fill=0, axis=1) {
  let image = taken_as(x, sized(x, "height", "width", axis))
  let rows, columns = [height or side(x, 0, axis), width or side(x, 1, axis)]
  let h, w = shape(image)[2:] if axis == 1 else shape(image)[1:3]
  let new_h, new_w = [fitted(h, rows, w, columns), fitted(w, columns, h, rows)]
  let top, left = [(rows - new_h) // 2, (columns - new_w) // 2]
  let pads = margins(top, left, axis) + margins(rows - new_h - top, columns - new_w - left, axis)
  => Pad(bilinear(image, sized(image, new_h, new_w, axis)), pads, fill)
}

# Takes boxes, which start each row as x1, y1, x2, y2, back to the pixels of the image that letterbox was given.
define unletterbox(x, image, height, width, axis=1) {
  require rank(image) == 4 and is_static(dim(x, -1)) and dim(x, -1) >= 4 else "it needs rows of boxes, and an image"
  let h, w = shape(image)[2:] if axis == 1 else shape(image)[1:3]
  let new_h, new_w = [fitted(h, height, w, width), fitted(w, width, h, height)]
  let rest = dim(x, -1) - 4
  let size = Cast(i64([w, h, w, h]), to=f32)
  let shifted = Sub(as_type(Slice(x, [0], [4], [-1]), f32), f32([(width - new_w) // 2, (height - new_h) // 2] * 2))
  let boxes = rounded_like(Min(Relu(Mul(shifted, Div(size, f32([new_w, new_h] * 2)))), size), x)
  when rest == 0 => boxes
  => Concat(boxes, Slice(x, [4], [4 + rest], [-1]), axis=-1)
}
