# For toolchains that hold integers as floats. Each rule ends in a Cast that has nothing left to round.

define truncated(x) {
  => Mul(Sign(x), Floor(Abs(x)))
}

adapt truncate_explicitly {
  match Cast(x, to=to)
  require is_float(x) and is_int(dtype(to))
  => Cast(x if is_whole(x) else truncated(x), to=to)
  check x: input([-2.5, -0.5, 0.0, 1.9]), to: i32 | i64
}
