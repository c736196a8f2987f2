# Written by `python -m tools.targets qnn@2.7`. Do not edit.

illegal measured_together_a_reshape_of_bytes {
  match Reshape(x, **_)
  require dtype(x) in [u8, i8]
  => refuse("a reshape of bytes gives wrong results")
}

illegal measured_together_a_slice_of_bytes {
  match Slice(x, **_)
  require dtype(x) in [u8, i8]
  => refuse("a slice of bytes gives wrong results")
}

illegal measured_together_an_average_pool_behind_a_pad {
  match AveragePool(shared Pad(x, mode=mode, **_), **_)
  when mode == "constant"
    => refuse("an average pool behind a pad gives wrong results where Pad's 'mode' is \"constant\"")
}

illegal measured_together_centring_by_a_mean {
  match Sub(x, shared ReduceMean(x, keepdims=keepdims, **_))
  require is_float(x)
  when keepdims == 0
    => refuse("centring by a mean gives wrong results where ReduceMean's 'keepdims' is 0")
}

illegal measured_together_dividing_by_a_deviation {
  match Div(x, shared Sqrt(shared Add(shared ReduceMean(squares, keepdims=keepdims, **_), epsilon)))
  when keepdims == 0
    => refuse("dividing by a deviation gives wrong results where ReduceMean's 'keepdims' is 0")
}
