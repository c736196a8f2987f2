# For the nodes that fix-fp16 has just moved to float32.
from onnxc.patterns.simplify.fuse.mask_bounds import lowest, rows_reach_above

# In float16, kernels give zeros for a row of the lowest number. In float32 that number is nothing special.
repair fp16_lifted_mask for A in Attention@23 | Attention@24 {
  match A(q, k, v, mask, qk_matmul_output_mode=mode, **rest)
  require dtype(mask) == f32 and mode != 2 and not rows_reach_above(mask, lowest(f16))
  => A(q, k, v, Where(LessOrEqual(mask, lowest(f16)), -inf, mask), qk_matmul_output_mode=mode, **rest)
  check q: f32[1,1,2,1], k: f32[1,1,2,1], v: input([[[[1.0], [1.0]]]]), mode: 0,
    mask: input([[0.0, -65504.0], [-65504.0, -65504.0]]), expect: [[[[1], [0]]]]
}
