adapt dropout_test_flag {
  match Dropout@6(x, is_test=test, ratio=r)
  require test else "is_test=0 asks for training; set is_test=1 for inference"
  => Dropout@7(x, ratio=r)
  check x: input([1.0, 2.0]), test: 1, r: 0.5, expect: [1, 2]
}

adapt dropout_mask_to_bool {
  match y, mask = Dropout@7(x, **rest)
  let kept, flags = Dropout@10(x, **rest)
  when used(mask) => kept, Cast(flags, to=dtype(x))
  => Dropout@10(x, **rest)
  check x: f32[2,3], ratio: 0.25, mask: none
  check x: f32[2,3]
}

adapt dropout_mask_from_bool {
  match y, mask = Dropout@10(x, **rest)
  let kept, flags = Dropout@7(x, **rest)
  when used(mask) => kept, Cast(flags, to=bool)
  => Dropout@7(x, **rest)
  check x: f32[2,3], ratio: 0.25, mask: none
  check x: f32[2,3]
}

adapt dropout_ratio_to_input {
  match y, mask = Dropout@10(x, ratio=r)
  require not used(mask) else "the mask is used; before opset 12 it is undefined, and runtimes disagree on it"
  => Dropout@12(x, r)
  check x: f32[2,3] | f16[2], r: 0.25, mask: none
}

adapt dropout_ratio_to_attribute {
  match y, mask = Dropout@12(x, r?, training?, seed=_)
  require training == none or not item(training) or (r != none and item(r) == 0) else "training may be on"
  when used(mask) => x, Not(Less(x, x))
  => Dropout@10(x, ratio=r if is_const(r) else none)
  check x: f32[2,"n"], r: none | 0.25 | input(0.25), training: none | false, outputs: 1 | 2
  check x: f32[2,3], r: 0.0, training: true | input(true)
}
