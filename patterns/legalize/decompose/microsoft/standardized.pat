# Ops that onnxruntime had before the standard did.

adapt microsoft_trilu {
  match com.microsoft.Trilu(x, k?, upper=upper)
  => Trilu(x, k, upper=upper)
  check x: f32[2,3,4], k: none | input(-1), upper: 0 | 1
}

adapt microsoft_gather_nd {
  match com.microsoft.GatherND(x, indices)
  => GatherND(x, Cast(indices, to=i64) if dtype(indices) != i64 else indices)
  check x: f32[2,3,4], indices: within(i32[3,2], 0, 1) | within(i64[3,1], 0, 1)
}

adapt microsoft_grid_sample {
  match com.microsoft.GridSample(x, grid, **rest)
  => GridSample@16(x, grid, **rest)
  check x: f32[1,2,3,4], grid: f32[1,2,3,2], mode: "bilinear" | "nearest", align_corners: 0 | 1
}
