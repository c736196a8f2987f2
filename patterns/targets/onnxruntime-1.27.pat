# What the CPU kernels of this release and all older ones reject or compute wrongly.
from onnxc.patterns.simplify.fuse.mask_bounds import keeps_a_key

illegal onnxruntime_query_without_keys for A in Attention@23 | Attention@24 {
  match A(q, k, v, mask, is_causal=causal, **_)
  when causal or maybe(not (is_float(mask) and keeps_a_key(mask)))
    => refuse("Attention does not give zeros for a query that sees no key")
  check q: f32[1,1,2,2], k: f32[1,1,2,2], v: f32[1,1,2,2], mask: bool[2,2], causal: 0
  allow q: f32[1,1,2,2], k: f32[1,1,2,2], v: f32[1,1,2,2], mask: const f32[2,2], causal: 0
}

illegal onnxruntime_key_lengths {
  match Attention@24(q, nonpad_kv_seqlen=lengths, **_)
  => refuse("Attention misreads the lengths of the keys")
  check q: f32[1,1,2,2], K: f32[1,1,2,2], V: f32[1,1,2,2], lengths: [1]
}

illegal onnxruntime_unwritten_sequence {
  match ReverseSequence(x, lengths, **_)
  when maybe(0 in elements(lengths)) => refuse("ReverseSequence leaves a sequence of length 0 unwritten")
  check x: f32[3,2], lengths: [0,2]
  allow x: f32[3,2], lengths: [1,2]
}
