# These take one direction with time first, which the rules under legalize/attributes/ provide.
from onnxc.patterns.legalize.decompose.recurrent import step_by_step
from "onnxc/legalize/attributes/recurrent.pat" import Recurrent, gates

# Each step takes up to 20 nodes, so a long sequence is better off as a Loop.
adapt recurrent_unrolled for C in Recurrent {
  match C(x, direction=direction, layout=0, **rest)
  require direction != "bidirectional" and is_static(dim(x, 0)) and 0 < dim(x, 0) <= 1024
  => *step_by_step(C, x, rest, is_reversed=direction == "reverse", unrolls=true)
  check x: f32[3,2,2], W: f32[1,gates(C) * 2,2], R: f32[1,gates(C) * 2,2], hidden_size: 2,
    direction: "forward" | "reverse", outputs: 2
}

adapt recurrent_by_loop for C in Recurrent {
  match C(x, direction=direction, layout=0, **rest)
  require direction != "bidirectional"
  => *step_by_step(C, x, rest, is_reversed=direction == "reverse", unrolls=false)
  check x: f32["t",2,2], W: f32[1,gates(C) * 2,2], R: f32[1,gates(C) * 2,2],
    hidden_size: 2, direction: "forward" | "reverse", outputs: 2
}
