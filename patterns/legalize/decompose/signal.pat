from "onnxc/legalize/versions/shape_math.pat" import typed
from onnxc.patterns.legalize.decompose.fourier import fourier
from onnxc.patterns.common.indices import extent

# A later DFT is first adapted to version 17.
adapt dft_as_matmul {
  match DFT@17(x, length?, axis=axis, inverse=inverse, onesided=onesided)
  require is_static(dim(x, -1)) else "it is not known whether the signal is real or complex"
  => fourier(x, length, axis, inverse, onesided)
  check x: f32[2,"n",5,1] | f32[1,4,6,2], length: none | 7 | input(4), axis: -2 | 1, inverse: 0 | 1, onesided: 0,
    target: 13
  check x: f32[2,5,1], length: none | 8, axis: 1, inverse: 0, onesided: 1, target: 9
  check x: f64[1,1030,1], length: none | 1050, axis: 1, inverse: 0, onesided: 1, target: 13
  check x: f32[2,3,2], length: none | 5 | input(4), axis: 1, inverse: 1, onesided: 1, target: 11
}

adapt newer_dft_as_matmul {
  match DFT@20(x, length?, axis?, inverse=inverse, onesided=onesided)
  require is_static(dim(x, -1)) else "it is not known whether the signal is real or complex"
  require axis == none or is_const(axis) else "its axis is known only at run time"
  => fourier(x, length, -2 if axis == none else item(axis), inverse, onesided)
  check x: f32[2,3,5,1] | f32[1,4,6,2], length: none | 7, axis: none | 1 | -3, inverse: 0 | 1, onesided: 0
}

define count(x) {
  => Reshape(typed(x, i64), [])
}

adapt stft_as_frames {
  match STFT(given, frame_step, window?, frame_length?, onesided=onesided)
  let signal = Unsqueeze(given, axes=[2]) if known(rank(given)) and rank(given) == 2 else given
  let length = extent(window, 0) if window else count(frame_length) if frame_length else extent(signal, 1)
  let starts = Range(0, Add(Sub(extent(signal, 1), length), 1), count(frame_step))
  let frames = take(signal, Add(Unsqueeze(starts, axes=[1]), iota(length)), 1)
  => DFT@17(Mul(frames, Unsqueeze(window, axes=[1])) if window else frames, axis=2, onesided=onesided)
  check given: f32["n",21,1], frame_step: 3 | input(4), window: none | f32[8], frame_length: 8, onesided: 0 | 1,
    target: 11
  check given: f32[1,12,2], frame_step: 5, frame_length: input(6), onesided: 0, target: 13
}

define cosine_window(size, periodic, type, a0, a1, a2) {
  let work = f64 if type == f64 else f32
  let period = Cast(count(size) if periodic else Sub(count(size), 1), to=work)
  let angles = Div(Mul(Cast(iota(count(size)), to=work), 6.283185307179586), period)
  let wave = Sub(like(angles, a0), Mul(Cos(angles), a1))
  => typed(Add(wave, Mul(Cos(Mul(angles, 2)), a2)) if a2 else wave, type)
}

adapt window_from_cosines for W in HannWindow | HammingWindow@17 | BlackmanWindow {
  match W(size, periodic=periodic, output_datatype=type)
  when W == "HannWindow" => cosine_window(size, periodic, dtype(type), 0.5, 0.5, 0)
  when W == "HammingWindow" => cosine_window(size, periodic, dtype(type), 25 / 46, 21 / 46, 0)
  => cosine_window(size, periodic, dtype(type), 0.42, 0.5, 0.08)
  check size: input(i32(7)), periodic: 0 | 1, type: f32, target: 9
}

define mel(hertz) {
  => Log(Add(Div(Cast(hertz, to=f64), 700), 1))
}

# Each column is a triangle that rises from one edge to the next, and falls to the one after.
adapt mel_weight_matrix {
  match MelWeightMatrix(mels, length, rate, lowest, highest, output_datatype=type)
  let work = f64 if dtype(type) == f64 else f32
  let points = Add(count(mels), 2)
  let step = Div(Sub(mel(highest), mel(lowest)), Cast(points, to=f64))
  let hertz = Mul(Sub(Exp(Add(Mul(Cast(iota(points), to=f64), step), mel(lowest))), 1), 700)
  let edges = Cast(Cast(Div(Mul(hertz, Add(Cast(length, to=f64), 1)), Cast(rate, to=f64)), to=i64), to=work)
  let peaks = Slice(edges, [1], [-1])
  let offsets = Sub(Unsqueeze(Cast(iota(Add(Div(count(length), 2), 1)), to=work), axes=[1]), peaks)
  let before = Div(offsets, Min(Sub(Slice(edges, [0], [-2]), peaks), -1))
  let after = Div(offsets, Max(Sub(Slice(edges, [2], [2**31 - 1]), peaks), 1))
  => typed(Max(Sub(1, Max(before, after)), 0), dtype(type))
  check mels: input(8) | input(20), length: input(64), rate: input(8000), lowest: input(0.0) | input(300.0),
    highest: input(4000.0), type: f32, target: 9
}
