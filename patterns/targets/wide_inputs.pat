# For toolchains in which a Cast sees all 64 bits of an input, and other ops only 32.
from onnxc.patterns.common.neighbours import is_input

define magnitude(c) {
  => 0 if c == none else max([0, *[abs(each) for each in elements(c)]])
}

# Beyond the limit, every input compares as the limit does. Float16 holds the limit, so it may do the test.
rewrite compare_after_saturating for R in Equal | Greater | GreaterOrEqual | Less | LessOrEqual {
  match shifted = Add(x, const added) | Sub(x, const taken) | Sub(const whole, x) | x
  match R(shifted, const right) | R(const left, shifted)
  require dtype(x) == i64 and is_input(x) and not is_within(x, -2**30, 2**30)
  let limit = 60000
  require sum([magnitude(c) for c in [added, taken, whole, left, right]]) < limit - 100
  let real = Cast(x, to=f32)
  let near = Where(Less(Abs(real), limit), Cast(x, to=i32), Where(Less(real, 0), i32(-limit), i32(limit)))
  let side = Add(near, i32(added)) if added != none else Sub(near, i32(taken)) if taken != none
    else Sub(i32(whole), near) if whole != none else near
  => R(side, i32(right)) if right != none else R(i32(left), side)
  check x: input([-3, 3, 5, 7, 59999, 4294967301, -4294967291]), added: 2, taken: 2, whole: 12, left: 5, right: [5]
}
