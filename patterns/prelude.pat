# Every .pat file sees these without an import. A file's own definition or import of the same name wins.

from "legalize/decompose/precision.pat" import as_type, rounded_like, widened
from onnxc.patterns.common.indices import iota, take
from onnxc.patterns.common.operands import broadcasts_into, counting_limit, has_op, is_filled, is_one_number,
  is_only_output, is_private, same_shape
from onnxc.patterns.common.node_facts import grows_by_whole_factors, is_output, is_padded, is_padded_unevenly,
  is_past_an_end, is_whole, omits_a_default, omits_an_output, rounds_sizes, shrinks, spells_a_default, states
