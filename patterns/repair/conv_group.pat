repair conv_group {
  match Conv(x, w, B=b?, group=g, **rest)
  require g < 1 else "group is already positive"
  let channels = dim(x, 1)
  when channels % dim(w, 1) == 0 => Conv(x, w, b, group=channels // dim(w, 1), **rest)
  # The group divides both channel counts.
  when gcd(channels, dim(w, 0)) == 1 => Conv(x, w, b, group=1, **rest)
  check x: f32[1,3,10], w: f32[6,1,3] | f32[5,"c",3], g: -3
}
