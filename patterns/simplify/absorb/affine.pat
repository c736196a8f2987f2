# Pieces that the foldings into Conv, ConvTranspose, Gemm and BatchNormalization share.
from onnxc.patterns.simplify.absorb.channel_weights import vector

# In training mode, which older versions show by their outputs, it uses the batch's own statistics.
pattern batch_norm(x, gamma, beta, mean, variance, eps) {
  match y = BatchNormalization(x, const gamma, const beta, const mean, const variance, epsilon=eps, momentum=_)
    | BatchNormalization@9(x, const gamma, const beta, const mean, const variance, epsilon=eps, momentum=_)
    | BatchNormalization@7(x, const gamma, const beta, const mean, const variance, epsilon=eps, momentum=_)
  require is_only_output(y)
}

define norm_factors(gamma, variance, eps, channels) {
  => vector(gamma, channels) / (vector(variance, channels) + eps)**0.5
}
