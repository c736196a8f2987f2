# What the CPU kernels of this release and all older ones reject or compute wrongly.

illegal onnxruntime_eight_bits {
  match com.microsoft.MatMulNBits(a, bits=8, **_)
  => refuse("MatMulNBits does not take 8 bits")
}
