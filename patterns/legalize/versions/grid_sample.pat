adapt grid_sample_up {
  match GridSample@16(x, grid, mode=mode, **rest)
  => GridSample@20(x, grid, mode=mode if mode == "nearest" else mode[2:], **rest)
  check x: f32[1,2,4,4], grid: f32[1,2,3,2], mode: "bilinear" | "bicubic" | "nearest", align_corners: 1
}

adapt grid_sample_down {
  match GridSample@20(x, grid, mode=mode, **rest)
  require rank(x) == 4 or rank(grid) == 4
  => GridSample@16(x, grid, mode=mode if mode == "nearest" else "bi" + mode, **rest)
  check x: f32[1,2,4,4], grid: f32[1,2,3,2], mode: "linear" | "cubic" | "nearest", padding_mode: "border"
}
