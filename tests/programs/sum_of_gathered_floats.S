// A sparse row: each byte picks a float of a table, and those are added in order.
main:
  setzi $m0, 0x90000
  setzi $m1, 0x94000
  setzi $m4, 999
1:
  ldz8step $m3, $mzero, $m0+=, 1
  ld32 $a0, $m1, $mzero, $m3
  f32add $a1, $a1, $a0
  brnzdec $m4, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 0
// loop: it gathers, and sums floats in order
