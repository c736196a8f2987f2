# What the CPU kernels of this release and all older ones reject or compute wrongly.

illegal onnxruntime_wrap_beyond_the_axis {
  match Pad(x, pads, _, axes?, mode="wrap")
  require known(rank(x))
  let padded = range(rank(x)) if axes == none else elements(axes)
  when maybe(any([n > 1 and n > dim(x, axis) for n, axis in elements(pads)[:len(padded)], padded]))
    => refuse("Pad does not wrap around more than once at the start of an axis")
  check x: f32[2], pads: [3,0]
  allow x: f32[2], pads: [2,0]
}

illegal onnxruntime_complex_frames {
  match STFT(signal, **_)
  when dim(signal, -1) == 2 => refuse("STFT misplaces the frames of a complex signal")
  check signal: f32[1,8,2], frame_step: 2, frame_length: 4, onesided: 0
  allow signal: f32[1,8,1], frame_step: 2, frame_length: 4, onesided: 0
}
