# What the CPU kernels of this release and all older ones reject or compute wrongly.
from onnxc.patterns.simplify.fuse.mask_bounds import keeps_a_key

illegal onnxruntime_query_without_keys for A in Attention@23 | Attention@24 {
  match A(q, k, v, mask, is_causal=causal, **_)
  when causal or maybe(not (is_float(mask) and keeps_a_key(mask)))
    => refuse("Attention does not give zeros for a query that sees no key")
}

illegal onnxruntime_key_lengths {
  match Attention@24(q, nonpad_kv_seqlen=lengths, **_)
  => refuse("Attention misreads the lengths of the keys")
}

illegal onnxruntime_unwritten_sequence {
  match ReverseSequence(x, lengths, **_)
  when maybe(0 in elements(lengths)) => refuse("ReverseSequence leaves a sequence of length 0 unwritten")
}
