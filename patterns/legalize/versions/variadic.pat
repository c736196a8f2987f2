from onnxc.patterns.common.variadic import folded, have_one_shape, broadcast_together

adapt variadic_without_broadcasting for R in Max | Min | Sum | Mean {
  match R@8(*xs)
  when have_one_shape(xs) => R@6(*xs)
  when R == "Sum" => folded("Add", xs)
  when R == "Mean" => Div(folded("Add", xs), len(xs))
  => R@6(*broadcast_together(xs))
  check xs: [f32[2,3]] | [f32["n",3], f32["n",3]] | [f32[2,1], f32[3], f32[]] | [f32["n",1], f32[1,"m"]]
}
