from onnxc.patterns.legalize.versions.containers import element_dtype, is_optional, is_returned

adapt has_element_of_plain_value {
  match OptionalHasElement@18(x?)
  require x == none or not is_optional(x)
  => x != none
  check x: f32[2], target: 17
  check x: none, target: 17, expect: false
}

adapt get_element_of_plain_value {
  match OptionalGetElement@18(x)
  require not is_optional(x)
  => Identity(x)
  check x: f32[2], target: 17
}

adapt identity_of_sequence {
  match y = Identity@14(x)
  require known(element_dtype(x))
  # A graph's output needs a node of its own.
  => SequenceErase(SequenceInsert(x, like(element_dtype(x), []))) if is_returned(y) else x
  check x: sequence(f32[2], f32[3]), target: 13
}
