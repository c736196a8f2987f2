# What can be done to a table need not be done to each row that is looked up.

# An id outside the table matches no column, so it reads an added row of zeros.
rewrite look_up_one_hot {
  match hot = Cast(Equal(ids, const classes), to=to)
  match MatMul(hot, const table) | Gemm(hot, const table, bias?)
  let n = len(table)
  require dtype(ids) in [i32, i64] and is_float(table) and rank(table) == 2 and all(abs(array(table)) < inf)
  require dim(ids, -1) == 1 and rank(ids) > 1 and rank(classes) <= rank(ids) and dim(classes, -1) == n
  require elements(classes) == range(n)
  prefer is_private(table)
  let rows = Concat(table, like(table, [[0] * dim(table, 1)]), axis=0)
  let found = Gather(rows, Max(Min(Squeeze(ids, axes=[-1]), n), -1))
  => found if bias == none else Add(found, bias)
  check ids: within(i32[9,1], -3, 5), classes: i32([[0, 1, 2]]), to: f32, table: f32[3,4], bias: none | f32[4]
}

pattern lookup(table, ids) {
  match Gather(const table, ids)
  require is_float(table) and rank(table) == 2 and not is_const(ids)
  prefer is_private(table)
}

rewrite apply_row_to_table for B in Add | Mul {
  match y = B(lookup(table, ids), const row)
  require size(row) in [1, dim(table, 1)] and prod(shape(row)[:-1]) == 1 and rank(row) <= rank(ids) + 1
  => Gather(B(table, Reshape(row, [-1])), ids)
  check table: f32[5,4], ids: within(i64[2,3], -5, 4), row: f32[4] | f32[1,1,4] | 0.5
}

rewrite apply_function_to_table for F in Gelu | Relu | Sigmoid | Tanh {
  match F(lookup(table, ids), **rest)
  => Gather(F(table, **rest), ids)
  check table: f32[5,4], ids: within(i64[2,3], -5, 4)
}
