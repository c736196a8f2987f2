from onnxc.patterns.legalize.decompose.packing import pack, unpack

adapt pack_by_arithmetic {
  match Pack(x, axis=axis, bits=bits?, radix=radix?, group_size=group?, output_type=storage)
  require known(rank(x)) else "the rank of the data is not known"
  => pack(x, axis, radix or 2**bits, group or 1, dtype(storage))
  check x: within(u8["n",11], 0, 7), axis: 0 | -1, bits: 3 | 8, storage: u8 | u32, target: 13
  check x: within(u8[2,47], 0, 2), axis: 1, radix: 3, group: 5 | 39, storage: u8, target: 9
}

adapt unpack_by_arithmetic {
  match Unpack(x, count, axis=axis, bits=bits?, radix=radix?, group_size=group?)
  require known(rank(x)) else "the rank of the data is not known"
  => unpack(x, count, axis, radix or 2**bits, group or 1)
  check x: within(u8[3,"n"], 0, 255) | within(u32[1,2], 0, 2**32 - 1), count: 7 | input(8), axis: 0, bits: 3, target: 13
  check x: within(u8[2,3], 0, 242), count: 13, axis: -1, radix: 3, group: 5, target: 9
}
