# A mask that float16 cannot hold would keep each attention in float32, between Casts. A higher fill hides a key just as
# well. But it no longer swallows the scores, so a query that sees no key gets their Softmax, and not the mean.
private from onnxc.patterns.helpers.fills import has_huge_fill, with_modest_fill

private define narrow(mask) {
  require dtype(mask) == f32 and has_huge_fill(mask) and (assume("unread-masked-rows") or assume("unmasked-rows"))
  => with_modest_fill(mask)
}

rewrite raise_attention_fill for A in Attention@23 | Attention@24 {
  match A(q, k, v, mask, **rest)
  => A(q, k, v, narrow(mask), **rest)
  check q: f32[1,1,2,2], k: f32[1,1,2,2], v: f32[1,1,2,2], assume: "unread-masked-rows",
    mask: [[0.0, -1e9], [0.0, 0.0]] | Where(input([[true, false], [true, true]]), f32[2,2], -inf)
      | Mul(Cast(input([[false, true], [false, false]]), to=f32), -3e38)
}

rewrite raise_softmax_fill {
  match Softmax(scores, axis=-1)
  => Softmax(narrow(scores), axis=-1)
  check scores: Add(f32[2,2], [[0.0, -1e9], [0.0, 0.0]]), assume: "unread-masked-rows"
}
