# tract casts to int64 as it does for dims. Later ops take such a tensor, but it cannot be handed back.
private from onnxc.patterns.helpers.forms import is_output

illegal tract_cast_to_an_int64_output {
  match y = Cast(x, to=i64, **_)
  when is_output(y) => refuse("the result of a Cast to i64 cannot be an output")
}
