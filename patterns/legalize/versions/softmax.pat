# Before opset 13 these work on all axes from `axis` on; since then, on that axis alone.
from onnxc.patterns.legalize.versions.axis_lists import swapped
from "shape_math.pat" import extent, shaped_like, size_after, size_before

family Normalizer = Softmax | LogSoftmax | Hardmax

adapt softmax_up for R in Normalizer {
  match R@11(x, axis=a)
  when a == -1 or prod(shape(x)[a:][1:]) == 1 => R@13(x, axis=a)
  => shaped_like(R@13(Flatten(x, axis=a), axis=-1), x)
  check x: f32[2,3] | f32["n",3,4] | f32[2,3,0] | unranked(f32[2,3,4]), a: 1 | -1
}

adapt softmax_down for R in Normalizer {
  match R@13(x, axis=a)
  let perm = swapped(rank(x), a, -1)
  let blocks = Reshape(x, Concat(size_before(x, a), extent(x, a), size_after(x, a), axis=0), allowzero=1)
  when a == -1 or prod(shape(x)[a:][1:]) == 1 => R@11(x, axis=a)
  when known(perm) => Transpose(R@11(Transpose(x, perm=perm), axis=rank(x) - 1), perm=perm)
  => shaped_like(Transpose(R@11(Transpose(blocks, perm=[0,2,1]), axis=2), perm=[0,2,1]), x)
  check x: f32[2,3] | f32["n",3,4] | unranked(f32[2,3,4]), a: 1 | -2
}
