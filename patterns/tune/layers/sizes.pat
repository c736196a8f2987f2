# Sizes are computed on the host. Arithmetic that mixes one with a tensor would copy it to the device on every run, which
# a CUDA graph cannot capture. Range is the way round: it reads its operands on the host, and writes on the device.
from onnxc.patterns.simplify.fuse.producers import is_on_device, is_size

family Binary = Add | Sub | Mul | Div | Mod | Pow | Min | Max | Equal | Less | Greater | LessOrEqual
  | GreaterOrEqual

rewrite shift_range {
  match Add(Range(start, limit, delta), offset)
  require is_size(offset) and rank(offset) == 0
  => Range(Add(start, offset), Add(limit, offset), delta)
  check start: 1, limit: input(4), delta: 1 | 2, offset: Gather(Shape(f32["n",2]), 0)
}

define on_device(x, other) {
  let first = x if rank(x) == 0 else Squeeze(x)
  when dtype(x) in [i32, i64] and size(x) == 1 and rank(x) <= rank(other) and rank(other) > 0 =>
    Range(first, Add(first, 1), 1)
}

rewrite make_size_on_device for B in Binary {
  match B(a, b, **rest)
  when is_size(a) and is_on_device(b) => B(on_device(a, b), b, **rest)
  when is_size(b) and is_on_device(a) => B(a, on_device(b, a), **rest)
  check a: within(i64[2,3], 1, 9), b: Gather(Shape(f32["n",2]), 0) | Gather(Shape(f32["n",2]), [0])
  check b: within(i64[2,3], 1, 9), a: Gather(Shape(f32["n",2]), 0)
}

rewrite make_index_on_device {
  match Gather(x, index, axis=axis)
  require is_size(index) and is_on_device(x)
  when rank(index) == 0 => Squeeze(Gather(x, on_device(index, x), axis=axis), axes=[axis])
  => Gather(x, on_device(index, x), axis=axis)
  check x: f32[2,"n",3], axis: 1, index: Sub(Gather(Shape(f32["n",2]), 0), 1) | Sub(Gather(Shape(f32["n",2]), 0), 3)
  check x: f32[2,3,4], axis: 1 | -1, index: Gather(Shape(f32["n",2]), 0) | Gather(Shape(f32["n",2]), [0])
}

define any_on_device(xs) {
  => any([is_on_device(x) for x in xs if x != none])
}

family Mixing = Binary | And | Or | Xor | Sum | Mean | Where | Concat | Gather | GatherElements | GatherND
  | ScatterElements | ScatterND | MatMul | Einsum

illegal copied_size for M in Mixing {
  match M(*xs, **_)
  when any([is_size(x) for x in xs if x != none]) and any_on_device(xs) =>
    refuse("this node reads sizes from the host, so a CUDA graph cannot capture the model")
  check M: "Add" | "Sub" | "Mul" | "Div" | "Mod" | "Pow" | "Min" | "Max" | "Equal" | "Less" | "Greater" | "LessOrEqual"
    | "GreaterOrEqual" | "Concat" | "Gather" | "GatherElements" | "MatMul" | "Einsum",
    xs: [Shape(f32["n",2]), Abs(within(i64[2], 1, 1))], axis: 0, equation: "i,i->i"
  check M: "And" | "Or" | "Xor", xs: [Cast(Shape(f32["n"]), to=bool), Not(bool[1])]
  check M: "Sum" | "Mean", xs: [Cast(Shape(f32["n"]), to=f32), Abs(f32[1])]
  check M: "Where", xs: [Not(bool[1]), Shape(f32["n"]), Shape(f32["n"])]
  check M: "GatherND", xs: [Shape(f32["n"]), Abs(input([0]))]
  check M: "ScatterElements", xs: [Shape(f32["n"]), Abs(input([0])), i64([1])]
  check M: "ScatterND", xs: [Shape(f32["n"]), Abs(input([0])), i64(1)]
}

# The kernels of these read all inputs, or all but the first, on the host.
family Generator = Range | ConstantOfShape
family Shaping = Reshape | Expand | Slice | Tile | Pad | Resize | Split | Squeeze | Unsqueeze | TopK | Trilu
  | CumSum | ReduceL1 | ReduceL2 | ReduceLogSum | ReduceLogSumExp | ReduceMax | ReduceMean | ReduceMin | ReduceProd
  | ReduceSum | ReduceSumSquare

illegal size_from_data for G in Generator {
  match G(*sizes, **_)
  when any_on_device(sizes) => refuse("this node reads data on the host, so a CUDA graph cannot capture the model")
  check G: "ConstantOfShape", sizes: [Abs(input([2]))]
  check G: "Range", sizes: [i64(0), Abs(input(2)), i64(1)]
}

illegal shape_from_data for S in Shaping {
  match S(x, *sizes, **_)
  when any_on_device(sizes) => refuse("this node reads data on the host, so a CUDA graph cannot capture the model")
  check x: f32[1,1], sizes: [Abs(input([1]))]
  check S: "Tile", x: f32[1,1], sizes: [Abs(input([1,1]))]
  check S: "Slice", x: f32[1,1], sizes: [i64([0]), Abs(input([1]))]
  check S: "Pad", x: f32[1,1], sizes: [Abs(input([0,0,0,1]))]
  check S: "Resize", x: f32[1,1], sizes: [none, Abs(input([1.0,2.0]))]
  check S: "Trilu" | "CumSum", x: f32[1,1], sizes: [Abs(input(1))]
}

illegal depth_from_data {
  match OneHot(indices, depth, **_)
  when is_on_device(depth) => refuse("this node reads data on the host, so a CUDA graph cannot capture the model")
  check indices: [1], depth: Abs(input(3)), values: [0,1]
  allow indices: [1], depth: 3, values: [0,1]
}

illegal count_from_data for C in NonZero | Compress | NonMaxSuppression {
  match C(x, **_)
  when is_on_device(x) => refuse("the host must count this node's results, so a CUDA graph cannot capture the model")
  check x: Abs(f32[1,1,4]), condition: [true], scores: f32[1,1,1]
}
