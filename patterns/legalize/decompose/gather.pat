from onnxc.patterns.common.indices import gather_elements, gather_tuples, with_rank

adapt gather_elements_as_gather {
  match GatherElements(x, indices, axis=axis)
  require known(rank(x)) or known(rank(indices)) else "the ranks are not known"
  => gather_elements(x if known(rank(x)) else with_rank(x, rank(indices)), indices, axis)
  check x: unranked(f32[3,4,3]) | i64["n",4,"m"],
    indices: within(i64[2,3,2], -3, 2) | const within(i32[3,1,3], -3, 2) | i64[2,0,2], axis: 0 | 1 | -1, target: 9
}

adapt gather_nd_as_gather {
  match GatherND(x, indices, batch_dims=batch)
  require known(rank(x)) and is_static(dim(indices, -1)) else "the rank or the length of the index tuples is not known"
  => gather_tuples(x, indices, dim(indices, -1), batch)
  check x: f32[3,3,4,2] | i32["n",3,"m",2], batch: 0 | 1 | 2, target: 9 | 11,
    indices: within(i64[3,3,1], -2, 1) | within(i64[3,3,5,2], -2, 1) | i64[3,3,0,1]
}
