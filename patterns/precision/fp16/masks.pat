# A mask that float16 cannot hold would keep each attention in float32, between Casts. Each rule is tried once for a
# node, and the mask that it leaves may be cast to float16 whatever it holds.
from "onnxc/legalize/decompose/attention.pat" import bias_of
from onnxc.patterns.precision.fp16.mask_fills import has_huge_fill, may_be_huge, with_modest_fill
from onnxc.patterns.simplify.fuse.mask_bounds import lowest, rows_reach_above

family MaskedAttention = Attention@23 | Attention@24

# A higher fill hides a key just as well. But it no longer swallows the scores, so a query that sees no key gets their
# Softmax, and not the mean.
rewrite raise_attention_fill for A in MaskedAttention {
  match *ys = A(q, k, v, mask, **rest)
  require len(ys) < 4 else "the scores are read"
  require has_huge_fill(mask) and (assume("unread-masked-rows") or assume("unmasked-rows"))
  => A(q, k, v, with_modest_fill(mask), **rest)
  check q: f32[1,1,2,2], k: f32[1,1,2,2], v: f32[1,1,2,2], ys: 1, assume: "unread-masked-rows",
    mask: [[0.0, -1e9], [0.0, 0.0]] | Where(input([[true, false], [true, true]]), const f32[2,2], -inf)
    | Mul(Cast(input([[false, true], [false, false]]), to=f32), -3e38)
}

# The queries times a factor for each row of the mask.
define scaled_by_row(q, factors, heads) {
  let by_query = Transpose(factors, perm=[0,2,1,3] if rank(factors) == 4 else [1,0,2])
  when rank(q) == 4 or rank(factors) < 3 => Mul(q, factors)
  when dim(factors, -3) == 1 => Mul(q, Squeeze(factors, axes=[-3]))
  => Reshape(Mul(Reshape(q, [0, 0, heads, dim(q, -1) // heads]), by_query), [0, 0, dim(q, -1)])
}

# Softmax ignores what is added to a whole row. Once each row peaks at 0, an element that overflows to -inf had no weight.
# A row of the lowest number stays as it is, and gives zeros.
define levelled(bias) {
  let peak = ReduceMax(bias, axes=[-1])
  when rows_reach_above(bias, lowest(f32)) => Sub(bias, peak)
  => Sub(bias, Where(Greater(peak, lowest(f32)), peak, 0.0))
}

# In float32, a sum this large moves in steps of 8.
define swallowing() {
  => 67108864.0
}

rewrite level_attention_mask for A in MaskedAttention {
  match *ys = A(q, k, v, mask, past_k?, past_v?, q_num_heads=heads?, kv_num_heads=kv_heads?,
    scale=scale?, softcap=cap, softmax_precision=precision?, qk_matmul_output_mode=_)
  require len(ys) < 4 else "the scores are read"
  require may_be_huge(mask) and rank(mask) > 0
  require rows_reach_above(mask, -swallowing()) or assume("unmasked-rows") or assume("unread-masked-rows")
  => A(q, k, v, levelled(mask), past_k, past_v, q_num_heads=heads,
    kv_num_heads=kv_heads, scale=scale, softcap=cap, softmax_precision=precision)
  check q: f32[1,2,2,2], k: f32[1,2,2,2], v: f32[1,2,2,2], ys: 1, cap: 0.0 | 2.0, mask: [[0.0, -1e9], [-2.0, -1.0]]
  check q: f32[1,2,2,2], k: f32[1,2,2,2], v: f32[1,2,2,2], ys: 1, cap: 0.0 | 2.0,
    mask: input([[0.0, -1e9], [1.0, 2.0]]), assume: "unmasked-rows"
}

# In a row that is masked throughout, float32 rounds the scores away, and a query of zeros does the same. That holds only
# for scores far below the fill, so the pass leaves out a node whose scores were measured to be huge.
repair level_mask_and_clear_queries for A in MaskedAttention {
  match *ys = A(q, k, v, mask, past_k?, past_v?, is_causal=causal, q_num_heads=heads?, kv_num_heads=kv_heads?,
    scale=scale?, softcap=cap, softmax_precision=precision?, qk_matmul_output_mode=_)
  require len(ys) < 4 else "the scores are read"
  require may_be_huge(mask) and rank(mask) > 0 and known(rank(q))
  let bias = bias_of(mask, q, k, past_k, none, causal, -1, -1) if causal else mask
  let sees_a_key = Cast(Less(Abs(ReduceMax(bias, axes=[-1])), swallowing()), to=f32)
  => A(scaled_by_row(q, sees_a_key, heads), k, v, levelled(bias), past_k, past_v, q_num_heads=heads,
    kv_num_heads=kv_heads, scale=scale, softcap=cap, softmax_precision=precision)
  check q: f32[1,1,2,1], k: f32[1,1,2,1], v: input([[[[1.0], [3.0]]]]), ys: 1, causal: 0 | 1,
    cap: 0.0, mask: input([[0.0, -1e9], [-1e9, -1e9]]), expect: [[[[1], [2]]]]
  check q: f32[1,2,2], k: f32[1,2,2], v: input([[[1.0, 1.0], [3.0, 3.0]]]), ys: 1, causal: 0, heads: 2, kv_heads: 2,
    cap: 0.0, mask: input([[[[0.0, -1e9], [-1e9, -1e9]]]]), expect: [[[1, 1], [2, 2]]]
  check q: f32[1,2,2], k: f32[1,2,2], v: input([[[1.0, 1.0], [3.0, 3.0]]]), ys: 1, causal: 0, heads: 2, kv_heads: 2,
    cap: 0.0, mask: input([[[0.0, -1e9], [-1e9, -1e9]], [[-1e9, -1e9], [-1e9, 0.0]]]), expect: [[[1, 2], [2, 3]]]
}
