# onnxruntime's Conv on a CPU does every product. Winograd's algorithm does a half to a quarter of them.
from onnxc.patterns.simplify.absorb.channel_weights import rounded
from onnxc.patterns.common.pool_windows import setting
from onnxc.patterns.simplify.fuse.producers import is_normalized
from onnxc.patterns.tune.winograd import tile_count, tile_inputs, tile_outputs, tile_shape
from onnxc.patterns.tune.winograd import has_result_of_padding, is_computed, transforms, weights_at_points

# Weights that are computed as the model loads, as quantized ones are, are transformed then too. The file stays small.
private define at_points(w, transform) {
  let taps = Reshape(Transpose(Reshape(w, [0, 0, -1])), [0, -1])
  when is_computed(w) => [Reshape(MatMul(like(w, row), taps), [dim(w, 1), dim(w, 0)]) for row in transform]
  => [rounded(weights, w) for weights in weights_at_points(array(w), transform)]
}

rewrite conv_by_winograd {
  match y = Conv(x, const w, bias?, group=1, auto_pad="NOTSET" | "VALID", **rest)
  let kernel = shape(w)[2:]
  let spans = [k for k in kernel if k > 1]
  require dtype(x) == f32 and spans in [[3], [4], [5], [6], [7], [3, 3]] and max(setting(rest, "strides") or [1]) == 1
  require is_static(shape(x)[1:]) and is_static(shape(y)[1:])
  prefer is_private(w) or is_computed(w)
  let sizes = shape(x)[2:]
  let results = shape(y)[2:]
  let tiles = tile_count(results, kernel, rest)
  let channels = dim(w, 1)
  let filters = dim(w, 0)
  require channels * filters > 0
  # The cost of the transforms grows with channels + filters, and the saving with channels * filters.
  prefer channels * filters >= 64 * (channels + filters)
  # The weights grow, so enough tiles must share them. Tiles that hang over an edge waste their products.
  prefer tiles >= 32 and tiles * prod(tile_shape(kernel)) <= 1.25 * prod(results)
  require not has_result_of_padding(kernel, rest)
  # Each result takes on the rounding error, and any NaN, of its whole tile. Normalized data is bounded by its own
  # spread, and has no exact zeros that a later op could count on.
  require (is_normalized(x) and is_finite(x)) or assume("even-neighbours")

  let to_points, of_kernel, from_points = transforms(kernel)
  let points = len(to_points)
  let table = tile_inputs(sizes, results, kernel, rest)
  let rows = Reshape(Transpose(x, perm=[0, *range(2, rank(x)), 1]), [0, prod(sizes), channels])
  let padded = Pad(rows, [0, 0, 0, 0, 1, 0]) if prod(sizes) in elements(table) else rows
  let tiled = Reshape(Gather(padded, table, axis=1), [0, points, tiles * channels])
  let spread = Reshape(MatMul(like(x, to_points), tiled), [0, points, tiles, channels])
  # One product for each point, since the session packs only matrices in advance.
  let products = [MatMul(Gather(spread, point, axis=1), weights)
    for point, weights in range(points), at_points(w, of_kernel)]
  let outputs = MatMul(like(x, from_points), Reshape(Concat(*products, axis=1), [0, points, tiles * filters]))
  let image = Gather(Reshape(outputs, [0, len(from_points) * tiles, filters]),
    tile_outputs(results, kernel, rest), axis=1)
  => Transpose(Add(image, bias) if bias else image, perm=[0, rank(x) - 1, *range(1, rank(x) - 1)])
  check x: within(f32[1,128,199], 0, 1), w: within(f32[128,128,3], 0, 1) | within(f32[128,128,7], 0, 1),
    bias: none | f32[128], pads: [3,1], dilations: [2], assume: "even-neighbours"
  check x: within(f32[1,128,24,23], 0, 1), w: within(f32[128,128,3,3], 0, 1), bias: none,
    pads: none | [1,1,1,1], assume: "even-neighbours"
  check x: within(f32[1,128,24,23], 0, 1), w: Abs(const within(f32[128,128,3,3], 0, 1)), bias: none,
    assume: "even-neighbours"
}
