# Before opset 7, the second operand was aligned to an axis of the first. Now the last axes are aligned.
define aligned(a, b, axis) {
  let missing = rank(a) - axis % rank(a) - rank(b)
  when size(b) == 1 and rank(b) <= rank(a) => b
  when missing <= 0 => b
  => Unsqueeze(b, axes=range(rank(b), rank(b) + missing))
}

define second(a, b, broadcast, axis) {
  when broadcast and axis != none => aligned(a, b, axis)
  => b
}

adapt arithmetic_broadcast for R in Add | Sub | Mul | Div {
  match R@6(a, b, broadcast=on, axis=axis?)
  => R@7(a, second(a, b, on, axis))
  check a: input([[4.0, 4.0], [4.0, 4.0]]), b: [1.0, 2.0], on: 1, axis: 0,
    expect: [[5,5], [6,6]] if R == "Add" else [[3,3], [2,2]] if R == "Sub" else [[4,4], [8,8]] if R == "Mul"
    else [[4,4], [2,2]]
}

adapt power_broadcast {
  match Pow@1(a, b, broadcast=on, axis=axis?)
  => Pow@7(a, second(a, b, on, axis))
  check a: input([[2.0, 2.0], [2.0, 2.0]]), b: [1.0, 2.0], on: 1, axis: 0, expect: [[2,2], [4,4]]
  check a: input([[2.0, 2.0], [2.0, 2.0]]), b: [1.0, 2.0], on: 1, axis: none | 1, expect: [[2,4], [2,4]]
  check a: input([[2.0, 3.0]]), b: [2.0], on: 1, axis: 0, expect: [[4,9]]
}

adapt comparison_broadcast for R in Greater | Less {
  match R@1(a, b, broadcast=on, axis=axis?)
  => R@7(a, second(a, b, on, axis))
  check a: input([[2.0, 2.0], [2.0, 2.0]]), b: [1.0, 3.0], on: 1, axis: 0,
    expect: [[R == "Greater"] * 2, [R == "Less"] * 2]
}

adapt logic_broadcast for R in And | Or | Xor | Equal {
  match R@1(a, b, broadcast=on, axis=axis?)
  => R@7(a, second(a, b, on, axis))
  check a: input([[true, false], [true, false]]), b: [true, false], on: 1, axis: 0,
    expect: [[R != "Xor", R in ["Or", "Xor"]], [R in ["Or", "Xor"], R == "Equal"]]
}

# A 1-D slope was one for each channel.
adapt prelu_channel_slope {
  match PRelu@6(x, slope)
  when rank(slope) != 1 or size(slope) == 1 or len(slope) != dim(x, 1) or rank(x) < 2 => PRelu@7(x, slope)
  => PRelu@7(x, aligned(x, slope, 1))
  check x: input([[[-1.0, -1.0], [-1.0, 1.0]]]), slope: [2.0, 3.0], expect: [[[-2,-2], [-3,1]]]
  check x: input([[[-1.0, 1.0]]]), slope: [2.0], expect: [[[-2,1]]]
}
