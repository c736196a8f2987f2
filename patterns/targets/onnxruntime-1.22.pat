# What the CPU kernels of this release and all older ones reject or compute wrongly.

illegal onnxruntime_eight_bits {
  match com.microsoft.MatMulNBits(a, bits=8, **_)
  => refuse("MatMulNBits does not take 8 bits")
  check a: f32[1,16], B: const u8[1,1,16], scales: const f32[1], K: 16, N: 1, block_size: 16
}
