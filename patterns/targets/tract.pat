# tract casts to int64 as it does for dims. Later ops keep that type, and it cannot be handed back. Only Abs ends it.
from onnxc.patterns.common.neighbours import keeps_type_to_an_output

illegal tract_cast_to_an_int64_output {
  match y = Cast(x, to=i64, **_)
  when keeps_type_to_an_output(y, ["Abs", "Shape", "Size"]) =>
    refuse("the result of a Cast to i64 cannot reach an output")
  check x: i32[2]
}

adapt tract_cast_through_abs {
  match Cast(x, to=i64, **_)
  let dims = Cast(x, to=i64)
  => Sub(Abs(Max(dims, 0)), Abs(Min(dims, 0)))
  check x: i32[2,3] | bool[4] | within(f32[8], -20, 20)
}
