from onnxc.patterns.legalize.decompose.determinant import determinant
from onnxc.patterns.legalize.decompose.einsum import einsum

adapt einsum_as_matmul {
  match Einsum(*xs, equation=equation)
  => einsum(equation, xs)
  check xs: [f32["n",2,"s",4], f32["n",2,"t",4]], target: 11, equation: "bhsd,bhtd->bhst" | "bhsd,bhtd->bts"
    | "...sd,...td" | "bhsd,bhtd->" | "abcd,efgd->gaf" | "abcd,abed->abced" | "bhsd,bhtd->hbd"
  check xs: [unranked(f32[3,2,3])] | [i64[3,3,3]], equation: "iji->ji" | "iji" | "i...i->..." | "cba" | "ijk->",
    target: 9
  check xs: [f32[2,1,3], f32[1,4,3], f32[3,5]], equation: "...i, ...i, ij -> ...j" | "aji,bji,ik->a", target: 11
}

adapt determinant_by_elimination {
  match Det(x)
  require known(rank(x)) else "the rank of the data is not known"
  => determinant(x)
  check x: f32[2,2] | f32[2,"n",3,3] | f32[3,"m","m"] | f32[5,5] | input([[0.0,1.0],[0.0,2.0]]), target: 7 | 10
}
