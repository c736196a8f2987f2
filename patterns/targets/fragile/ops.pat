# Like forms.pat, but a user who asks for an opset gets its ops.

# onnxruntime's quantizer takes it for the Attention of its own domain, and writes a model that does not load.
illegal fragile_attention for A in Attention@23 | Attention@24 {
  match A(q, **_)
  => refuse("it is an Attention")
  check q: f32[1,1,2,2], K: f32[1,1,2,2], V: f32[1,1,2,2]
}
