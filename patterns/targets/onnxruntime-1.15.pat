# What this release computes wrongly.

illegal onnxruntime_empty_sequence {
  match ReverseSequence(x, lengths, **_)
  when maybe(0 in elements(lengths)) => refuse("ReverseSequence gives zeros for a sequence of length 0")
}
