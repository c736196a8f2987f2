# What the CPU kernels of this release and all older ones reject or compute wrongly.
from onnxc.patterns.testing.input_conditions import mean_dwarfs_deviation

illegal onnxruntime_cap_after_the_mask for A in Attention@23 | Attention@24 {
  match A(q, k, v, mask?, softcap=cap, is_causal=causal, qk_matmul_output_mode=mode, **_)
  when cap > 0 and (mask != none or causal) =>
    refuse("Attention caps the scores after it adds the mask, which unmasks the keys")
  when mode == 1 => refuse("Attention gives its masked scores in place of the capped ones")
  check q: f32[1,1,2,2], k: f32[1,1,2,2], v: f32[1,1,2,2], cap: 2.0, causal: 1, mode: 0
  check q: f32[1,1,2,2], k: f32[1,1,2,2], v: f32[1,1,2,2], cap: 2.0, causal: 0, mode: 1
  allow q: f32[1,1,2,2], k: f32[1,1,2,2], v: f32[1,1,2,2], cap: 2.0, causal: 0, mode: 0
}

illegal onnxruntime_layer_norm_variance {
  match LayerNormalization(x, axis=axis, **_)
  when dtype(x) != f64 and maybe(mean_dwarfs_deviation(x, prod(shape(x)[:axis])))
    => refuse("LayerNormalization takes a variance as E[x²] - E[x]², which cancels")
  check x: f32[2,3], Scale: f32[3], axis: -1
  allow x: f64[2,3], Scale: f64[3], axis: -1
}

illegal onnxruntime_two_bits_with_float_zeros {
  match com.microsoft.MatMulNBits(a, b, scales, zeros, bits=2, **_)
  when is_float(zeros) => refuse("MatMulNBits takes no float zero points with 2 bits")
  check a: f32[1,16], b: const u8[1,1,4], scales: const f32[1], zeros: const f32[1], K: 16, N: 1, block_size: 16
  allow a: f32[1,16], b: const u8[1,1,4], scales: const f32[1], zeros: const u8[1], K: 16, N: 1, block_size: 16
}
