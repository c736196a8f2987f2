# A mask is given its last two dims in full, since kernels do not broadcast those.
from "onnxc/legalize/decompose/masking.pat" import as_attention_mask

from onnxc.patterns.simplify.fuse.broadcast_heads import are_namesakes, before_projection, with_batch_of,
  with_length_of
from onnxc.patterns.common.neighbours import is_input
from "onnxc/legalize/decompose/masking.pat" import total_keys
from onnxc.patterns.common.pool_windows import setting
from onnxc.patterns.simplify.fuse.finite_scores import has_finite_scores
from onnxc.patterns.simplify.fuse.causal_masks import is_causal_mask, is_throughout

family Attend = Attention@23 | Attention@24

pattern scaled(x, factor) {
  match Mul(x, const factor)
  require is_one_number(factor, x) and 0 < item(factor) < inf
}

pattern divided(x, divisor) {
  match Div(x, const divisor)
  require is_one_number(divisor, x) and 0 < item(divisor) < inf
}

define usable(mask, is_guarded) {
  => as_attention_mask(mask, is_guarded)
}

define widened(mask, q, kt) {
  when rank(mask) >= 2 and shape(mask)[-2:] == [dim(q, 2), dim(kt, 3)] => mask
  when dim(q, 2) == dim(kt, 3) == dim(before_projection(q), 1) =>
    Expand(mask, Gather(Shape(before_projection(q)), [1, 1]))
  when known(dim(q, 2)) and known(dim(kt, 3)) => Expand(mask, [dim(q, 2), dim(kt, 3)])
  => Expand(mask, Concat(Shape(q, start=2, end=3), Shape(kt, start=3), axis=0))
}

define capped(q, kt, v, mask, is_guarded, scale, cap) {
  require is_float(q) and dtype(q) != f64 else "the scale would be rounded to f32"
  require rank(q) == 4 and rank(kt) == 4 and rank(v) == 4 else "the operands are not split into heads"
  require dim(kt, 1) == dim(q, 1) == dim(v, 1) and are_namesakes(dim(kt, 0), dim(q, 0))
    and are_namesakes(dim(v, 0), dim(q, 0)) else "batches or heads broadcast"
  require nonempty(q, v) else "the kernel refuses empty tensors"
  require not is_guarded or has_finite_scores([q, kt], v) else "the model clears NaN, and Attention would not"
  let queries = with_batch_of(q, [kt, v, mask])
  let full = with_length_of(with_batch_of(kt, [q, v, mask, queries]), 3,
    [v] if are_namesakes(dim(kt, 3), dim(v, 2)) else [])
  let keys = Transpose(full, perm=[0,1,3,2])
  let values = with_batch_of(v, [q, kt, mask, queries])
  let bias = none if mask == none else widened(usable(mask, is_guarded), q, full)
  when opset() == 23 => Attention@23(queries, keys, values, bias, scale=scale, softcap=cap)
  => Attention@24(queries, keys, values, bias, scale=scale, softcap=cap)
}

define attend(q, kt, v, mask, is_guarded, scale) {
  => capped(q, kt, v, mask, is_guarded, scale, none)
}

# Where a row is masked throughout, Softmax gives NaN, which an exporter may turn into the zeros that Attention gives.
rewrite fuse_attention {
  match product = MatMul(q, scaled(kt, inner) | kt)
  match scores = scaled(product, times) | divided(product, over) | product
  match limited = scaled(Tanh(divided(scores, under) | scores), cap) | scores
  match p = Softmax(Add(limited, mask) | limited, axis=-1)
  match MatMul(p | Where(IsNaN(p), const fill, p), v)
  require has_op("Attention") else "the target has no Attention"
  require fill == none or (is_one_number(fill, p) and item(fill) == 0) else "NaN becomes something other than 0"
  require mask == none or broadcasts_into(mask, product)
    or (shape(p)[1:-1] == shape(product)[1:-1] and are_namesakes(dim(p, 0), dim(product, 0))
      and are_namesakes(dim(kt, 3), dim(v, 2))) else "the mask widens the scores"
  let scale = item(inner or 1.0) * item(times or 1.0) / item(over or 1.0) * item(cap or 1.0) / item(under or 1.0)
  => capped(q, kt, v, mask, fill != none, scale, cap and item(cap))
  check q: f32[2,2,3,4], kt: f32[2,2,4,5], v: f32[2,2,5,6], inner: 0.5, times: 0.7, over: 2.0, fill: 0.0,
    under: 3.0, cap: 2.0, mask: const f32[2,1,1,5], opset: 23, assume: "nonempty,finite-scores"
  check q: f32[1,1,3,2], kt: f32[1,1,2,2], v: f32[1,1,2,2], inner: 0.5, times: 0.7, over: 2.0, fill: 0.0, under: 3.0,
    cap: 2.0, mask: input([[0, -inf], [-inf, -inf], [-3.4028234663852886e38, -3.4028234663852886e38]]), opset: 24,
    assume: "finite-scores"
}

rewrite absorb_query_scale for A in Attend {
  match A(scaled(q, factor) | divided(q, divisor), k, v, scale=scale, **rest)
  require scale > 0 else "a scale of 0 stands for the default"
  => A(q, k, v, scale=scale * item(factor or 1.0) / item(divisor or 1.0), **rest)
  check q: f32[1,2,3,4], k: f32[1,2,5,4], v: f32[1,2,5,4], factor: 0.5, divisor: 3.0, scale: 0.7
}

rewrite absorb_key_scale for A in Attend {
  match *ys = A(q, scaled(k, factor), v, attn_mask=mask?, scale=scale, is_causal=causal)
  require len(ys) == 1 and scale > 0 else "the keys are returned, or the scale is the default"
  => A(q, k, v, mask, scale=scale * item(factor), is_causal=causal)
  check ys: 1, q: f32[1,2,3,4], k: f32[1,2,5,4], v: f32[1,2,5,4], factor: 0.5, scale: 0.7, causal: 0 | 1
}

# Each head of `x`, several times in a row.
pattern repeated_heads(x) {
  match wide = Expand(Unsqueeze(x, axes=[2]), copies)
  match y = Reshape(wide, merged, **rest)
  require rank(x) == 4 and rank(wide) == 5 and shape(wide)[:2] + shape(wide)[3:] == shape(x)
  require shape(y) == [dim(x, 0), dim(x, 1) * dim(wide, 2), dim(x, 2), dim(x, 3)]
}

rewrite share_key_heads for A in Attend {
  match *ys = A(q, repeated_heads(k), repeated_heads(v), attn_mask=mask?, scale=scale?, is_causal=causal,
    softcap=cap)
  require len(ys) == 1 and dim(k, 1) == dim(v, 1) else "the keys are returned, or are repeated unlike the values"
  => A(q, k, v, mask, scale=scale, is_causal=causal, softcap=cap)
  check ys: 1, cap: 0.0, q: f32[2,6,3,4], k: f32[2,2,5,4], v: f32[2,2,5,4], copies: [2,2,3,5,4], merged: [2,6,5,4],
    causal: 0
}

rewrite absorb_cache for A in Attend {
  match keys = Concat(past_k, k, axis=2)
  match values = Concat(past_v, v, axis=2)
  match y = A(q, keys, values, attn_mask=mask?, scale=scale?, softcap=softcap)
  replace y, keys, values
  require rank(q) == 4 and dim(k, 2) == dim(v, 2) else "the keys and the values grow by different amounts"
  require is_input(past_k) and is_input(past_v) else "they are no caches"
  require dim(k, 3) % 4 == 0 and dim(v, 3) % 4 == 0 else "CUDA's kernel copies a cache four elements at a time"
  require known(dim(k, 2) == dim(q, 2)) and dim(k, 2) == dim(q, 2) or nonempty([dim(k, 2)])
    else "the kernel refuses empty keys"
  let attended, present_k, present_v = A(q, k, v, mask, past_k, past_v, scale=scale, softcap=softcap)
  => attended, present_k, present_v
  check q: f32[2,4,3,4], k: f32[2,2,3,4], v: f32[2,2,3,4], past_k: f32[2,2,5,4], past_v: f32[2,2,5,4],
    mask: none | f32[3,8], softcap: 0.0 | 2.0
}

rewrite drop_idle_mask for A in Attend {
  match A(q, k, v, mask, past_k?, **rest)
  require is_throughout(mask, 1 if dtype(mask) == bool else 0) and dim(mask, -1) == total_keys(k, past_k)
  => A(q, k, v, none, past_k, **rest)
  check q: f32[1,2,2,4], k: f32[1,2,2,4], v: f32[1,2,2,4], mask: [[0.0, 0.0], [0.0, 0.0]] | [[true, true], [true, true]]
}

# Without a mask, CUDA can use its fastest kernel.
rewrite causal_from_mask for A in Attend {
  match A(q, k, v, mask, past_k?, past_v?, is_causal=_, qk_matmul_output_mode=0, **rest)
  require setting(rest, "nonpad_kv_seqlen") == none else "lengths would move the diagonal"
  require dim(q, -2) == dim(k, -2) and shape(mask)[-2:] == [dim(q, -2), total_keys(k, past_k)]
  require is_causal_mask(mask, past_k)
  => A(q, k, v, none, past_k, past_v, is_causal=1, **rest)
  check q: f32[1,2,2,4], k: f32[1,2,2,4], v: f32[1,2,2,4],
    mask: [[0.0, -inf], [0.0, 0.0]] | [[true, false], [true, true]]
  check q: f32[1,2,2,4], k: f32[1,2,2,4], v: f32[1,2,2,4], past_k: f32[1,2,1,4], past_v: f32[1,2,1,4],
    mask: [[true, true, false], [true, true, true]], outputs: 3
}

pattern by_head(x) {
  match Transpose(x, perm=[0,2,1,3])
  require is_static(shape(x)[2:]) and 0 not in shape(x)[2:]
}

define joined(x) {
  => Reshape(x, [0, 0, dim(x, 2) * dim(x, 3)])
}

# The Reshapes cancel against those that split and join the heads.
define split_again(y, perm, heads, width) {
  require perm in [[0,2,1,3], [2,0,1,3]] else "the heads are not simply joined"
  => Reshape(y if perm[0] == 0 else Transpose(y, perm=[1,0,2]), [0, 0, heads, width])
}

rewrite absorb_head_splits for A in Attend {
  match heads = A(by_head(q), by_head(k), by_head(v), attn_mask=mask?, scale=scale?, is_causal=causal, softcap=softcap)
  match Transpose(heads, perm=perm)
  require is_only_output(heads) else "the keys are returned"
  let y = A(joined(q), joined(k), joined(v), mask, q_num_heads=dim(q, 2), kv_num_heads=dim(k, 2), scale=scale,
    is_causal=causal, softcap=softcap)
  => split_again(y, perm, dim(q, 2), dim(v, 3))
  check q: f32[2,3,4,2], k: f32[2,5,2,2], v: f32[2,5,2,3], mask: none | f32[3,5], perm: [0,2,1,3] | [2,0,1,3],
    causal: 0 | 1, softcap: 0.0, opset: 23 | 24
}

rewrite absorb_head_splits_with_cache for A in Attend {
  match heads, keys, values = A(by_head(q), by_head(k), by_head(v), mask?, past_k, past_v, scale=scale?,
    is_causal=causal, softcap=softcap)
  match y = Transpose(heads, perm=perm)
  replace y, keys, values
  let attended, present_k, present_v = A(joined(q), joined(k), joined(v), mask, past_k, past_v, q_num_heads=dim(q, 2),
    kv_num_heads=dim(k, 2), scale=scale, is_causal=causal, softcap=softcap)
  => split_again(attended, perm, dim(q, 2), dim(v, 3)), present_k, present_v
  check q: f32[2,3,4,2], k: f32[2,3,2,2], v: f32[2,3,2,2], past_k: f32[2,2,5,2], past_v: f32[2,2,5,2], perm: [0,2,1,3],
    mask: none | f32[3,8], causal: 0 | 1, softcap: 0.0, opset: 23 | 24
}
