# Products that share an input become one and a Split, where that leaves fewer nodes.
from "../linear.pat" import linear, product
from onnxc.patterns.common.neighbours import is_read_only_by

rewrite merge_linears {
  match ys = [linear(x, w, b) for w, b in ws, bs]
  replace *ys
  require len(ys) > 1
  => Split(Add(MatMul(x, Concat(*ws, axis=1)), Concat(*bs, axis=0)), [dim(w, 1) for w in ws], axis=-1)
  check x: f32[2,3,4], ws: [f32[4,2], f32[4,5]], bs: [f32[2], f32[5]]
}

rewrite merge_products {
  match ys = [product(x, w) for w in ws]
  replace *ys
  require len(ys) > 2
  prefer not all([is_read_only_by(y, "Add") for y in ys]) else "their biases can be merged too"
  => Split(MatMul(x, Concat(*ws, axis=1)), [dim(w, 1) for w in ws], axis=-1)
  check x: f32[2,3,4] | f32[4], ws: [f32[4,6], f32[4,2], f32[4,2]]
}
