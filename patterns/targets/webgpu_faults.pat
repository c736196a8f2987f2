# Nodes that onnxruntime-web's WebGPU backend takes, and then fails on. They come from its source, and none was run.
from onnxc.patterns.common.pool_windows import floor_pads, is_dilated, setting

illegal webgpu_pool for P in AveragePool | MaxPool {
  match *ys = P(x, kernel_shape=kernel, **rest)
  when setting(rest, "ceil_mode") => refuse(P, " has no ceil_mode")
  when len(kernel) > 2 => refuse(P, " takes at most two spatial axes")
  when is_dilated(rest) or len(ys) > 1 or setting(rest, "storage_order") => refuse(P, " has no dilations or indices")
  check x: f32[1,1,3,3], kernel: [2,2], ceil_mode: 1, ys: 1
  check x: f32[1,1,3,3,3], kernel: [2,2,2], ys: 1
  check x: f32[1,1,3,3], kernel: [2,2], dilations: [2,2], ys: 1
  allow x: f32[1,1,3,3], kernel: [2,2], ys: 1
}

# Otherwise it would be cast to a type that takes it off the GPU.
adapt webgpu_max_pool_rounding_down {
  match *ys = MaxPool(x, **rest)
  require setting(rest, "ceil_mode") and len(ys) == 1 and not is_dilated(rest)
  => MaxPool(x, pads=floor_pads(x, rest), ceil_mode=none, auto_pad=none, **rest)
  check x: f32[1,2,5,6], kernel_shape: [2,3], strides: [2,2], pads: none | [1,1,1,0], ceil_mode: 1, ys: 1, opset: 22
}

illegal webgpu_conv_transpose {
  match ConvTranspose(x, **_)
  when rank(x) > 4 => refuse("ConvTranspose takes at most two spatial axes")
  check x: f32[1,1,2,2,2], W: f32[1,1,1,1,1]
  allow x: f32[1,1,2,2], W: f32[1,1,1,1]
}

illegal webgpu_resize for R in Resize | Resize@11 {
  match y = R(x, roi?, scales?, sizes?, coordinate_transformation_mode=coordinates, **rest)
  when setting(rest, "antialias") => refuse("Resize has no antialias")
  when coordinates == "align_corners" and shrinks(x, y, scales) => refuse("Resize cannot shrink with align_corners")
  check R: "Resize@11", x: f32[1,1,4,4], roi: f32([]), scales: [1.0,1.0,0.5,0.5], mode: "linear",
    coordinates: "align_corners"
  check R: "Resize", x: f32[1,1,4,4], scales: [1.0,1.0,0.5,0.5], mode: "linear", coordinates: "align_corners",
    antialias: 0 | 1
  allow R: "Resize", x: f32[1,1,4,4], scales: [1.0,1.0,2.0,2.0], mode: "linear", coordinates: "align_corners"
}

illegal webgpu_batch_norm_in_training for N in BatchNormalization | BatchNormalization@9 {
  match *ys = N(x, **_)
  when len(ys) > 1 => refuse("BatchNormalization has no training mode")
  check N: "BatchNormalization", x: f32[2,1], scale: f32[1], B: f32[1], input_mean: f32[1], input_var: [1.0],
    training_mode: 1, ys: 3
  check N: "BatchNormalization@9", x: f32[2,1], scale: f32[1], B: f32[1], mean: f32[1], var: [1.0], ys: 5, expect: none
}

illegal webgpu_scatter_nd {
  match ScatterND(x, reduction=reduction, **_)
  when reduction != "none" and dtype(x) == f16 => refuse("ScatterND does not reduce f16")
  check x: f16[2], indices: [[0]], updates: f16[1], reduction: "add"
  allow x: f32[2], indices: [[0]], updates: f32[1], reduction: "add"
}

illegal webgpu_attention {
  match com.microsoft.Attention(x, mask_index=mask?, past=past?, **_)
  when mask != none or past != none => refuse("Attention takes no mask_index and no past")
  check x: f32[1,2,4], weights: f32[4,12], bias: f32[12], num_heads: 2, mask: i32([2])
  allow x: f32[1,2,4], weights: f32[4,12], bias: f32[12], num_heads: 2
}

illegal webgpu_multi_head_attention {
  match com.microsoft.MultiHeadAttention(q, k?, v?, key_padding_mask=mask?, **_)
  when mask != none => refuse("MultiHeadAttention takes no key_padding_mask")
  when k == none or v == none => refuse("MultiHeadAttention takes no packed inputs")
  check q: f32[1,2,4], k: f32[1,2,4], v: f32[1,2,4], mask: i32([2]), num_heads: 2
  check q: f32[1,2,2,3,2], k: none, v: none, mask: none, num_heads: 2, expect: none
  allow q: f32[1,2,4], k: f32[1,2,4], v: f32[1,2,4], mask: none, num_heads: 2
}

illegal webgpu_group_query_attention {
  match com.microsoft.GroupQueryAttention(q, local_window_size=window, **rest)
  when window != -1 or setting(rest, "softcap") or setting(rest, "rotary_interleaved") or
    setting(rest, "smooth_softmax") == 1 =>
    refuse("GroupQueryAttention has no window, soft cap, interleaved rotation or smooth Softmax")
  check q: f32[1,2,8], key: f32[1,2,8], value: f32[1,2,8], num_heads: 1, kv_num_heads: 1, outputs: 3,
    seqlens_k: i32([1]), total_sequence_length: i32(2), window: 1
  allow q: f32[1,2,8], key: f32[1,2,8], value: f32[1,2,8], num_heads: 1, kv_num_heads: 1, outputs: 3,
    seqlens_k: i32([1]), total_sequence_length: i32(2), window: -1
}

illegal webgpu_packed_product {
  match com.microsoft.MatMulNBits(a, g_idx=order?, bias=bias?, bits=bits, **_)
  when bits == 8 => refuse("MatMulNBits unpacks only 2 or 4 bits")
  when order != none or bias != none => refuse("MatMulNBits takes no g_idx or bias")
  check a: f32[1,16], B: const u8[1,1,16], scales: const f32[1], K: 16, N: 1, block_size: 16, bits: 8
  check a: f32[1,16], B: const u8[1,1,8], scales: const f32[1], bias: f32[1], K: 16, N: 1, block_size: 16, bits: 4
  allow a: f32[1,16], B: const u8[1,1,8], scales: const f32[1], K: 16, N: 1, block_size: 16, bits: 4
}

illegal webgpu_packed_table {
  match com.microsoft.GatherBlockQuantized(table, **_)
  when dtype(table) == u8 => refuse("GatherBlockQuantized takes only the types of 4 bits")
  check table: const u8[2,8], indices: input([1]), scales: const f32[2,1], block_size: 16
}
