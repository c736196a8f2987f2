# A blanket conversion turned a mask's fill into infinity, and 0 * inf is NaN wherever nothing is masked.
repair fp16_infinite_fill {
  match Mul(mask, const fill)
  require dtype(fill) == f16 and size(fill) == 1 and rank(fill) <= rank(mask) else "it is no float16 number"
  require abs(item(fill)) > 65504 else "the fill is finite"
  => Cast(Mul(Cast(mask, to=f32), -3.4028235e38 if item(fill) < 0 else 3.4028235e38), to=f16)
  check mask: input(f16([0, 1])), fill: f16(-1e9) | f16([-1e9]), expect: f16([0, -1e9])
}
