# What this release computes wrongly.

illegal onnxruntime_empty_sequence {
  match ReverseSequence(x, lengths, **_)
  when maybe(0 in elements(lengths)) => refuse("ReverseSequence gives zeros for a sequence of length 0")
  check x: f32[3,2], lengths: [0,2] | input([1,2])
  allow x: f32[3,2], lengths: [1,2]
}
