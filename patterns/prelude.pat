# Every .pat file sees these without an import. A file's own definition or import of the same name wins.

from "decompose/precision.pat" import as_type, rounded_like, widened
from onnxc.patterns.helpers.indices import iota, take
from onnxc.patterns.helpers.operands import broadcasts_into, has_op, is_filled, is_one_number, is_only_output,
  is_private, same_shape
