# Written by `python -m tools.targets.kernels`. Do not edit.
from onnxc.patterns.helpers.forms import states

illegal GroupQueryAttention_until_1_19 {
  match y = com.microsoft.GroupQueryAttention(**rest)
  when states(y, "softcap")
    => refuse("GroupQueryAttention has no softcap")
}
