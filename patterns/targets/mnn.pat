# What single nodes do not show.

# The converter takes such a pair for the edge of a quantized network, and mixes up the axes of the Conv behind it.
illegal mnn_quantized_edge {
  match DequantizeLinear(shared QuantizeLinear(x, **_), **_)
  => refuse("a DequantizeLinear cannot follow a QuantizeLinear")
}
