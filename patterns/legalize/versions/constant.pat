from onnxc.patterns.legalize.versions.tensor_data import sparse

adapt constant_as_tensor {
  match y = Constant@12(**rest)
  => Constant@11(value=y)
  check value_ints: [1,2] | []
  check value_float: 0.5
  check value_strings: ["a"]
}

adapt constant_as_dense {
  match Constant@11(sparse_value=s)
  => Constant@9(value=s)
  check s: sparse([0.0, 2.0, 0.0]), expect: [0, 2, 0]
}
