from onnxc.patterns.common.element_types import type_named

adapt cast_target_by_number {
  match Cast@1(x, to=name)
  => Cast@6(x, to=type_named(name))
  check x: input([2.5]), name: "INT64" | "int32", expect: [2]
}
