# Runtimes would otherwise dequantize the whole table on each run.
rewrite look_up_levels {
  match Gather(shared DequantizeLinear(const table, const scale, const zero, axis=0), ids)
  require dtype(table) in [i8, i16] and rank(table) == 2 and shape(scale) == [dim(table, 0)] and is_filled(zero, 0)
  => Mul(Cast(Gather(table, ids), to=dtype(scale)), Gather(Unsqueeze(scale, axes=[1]), ids))
  check table: i8[3,4], scale: f32[3], zero: i8([0, 0, 0]), ids: within(i64[2,3], -3, 2)
}
