from onnxc.patterns.helpers.containers import element_dtype, is_optional, is_returned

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
