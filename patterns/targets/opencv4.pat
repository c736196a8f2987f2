# What single nodes do not show. OpenCV 4 holds a vector as a matrix, at times a column and at times a row, so the
# next op sees other axes than the model has.
private family Binary = Add | Sub | Mul | Div | Pow | Max | Min | Mod | Equal | Less | Greater | LessOrEqual
  | GreaterOrEqual
private family Shaping = ArgMax | ArgMin | Expand | Flatten | Gather | GatherElements | LogSoftmax | MatMul | Pad
  | ReduceL1 | ReduceL2 | ReduceLogSum | ReduceLogSumExp | ReduceMax | ReduceMean | ReduceMin | ReduceProd | ReduceSum
  | ReduceSumSquare | Softmax | Squeeze | Unsqueeze

private define is_vector(x) {
  => rank(x) == 1 and size(x) > 1
}

illegal opencv_vector_operand for R in Binary {
  match R(a, b, **_)
  when is_vector(a) or is_vector(b) => refuse("a vector does not broadcast along the last axis")
}

illegal opencv_vector_choice {
  match Where(c, a, b)
  when is_vector(c) or is_vector(a) or is_vector(b) => refuse("a vector does not broadcast along the last axis")
}

illegal opencv_few_axes for R in Shaping {
  match y = R(x, **_)
  when rank(x) < 2 or rank(y) < 2 => refuse("a tensor has at least two axes, which moves the axes of ", R)
}
