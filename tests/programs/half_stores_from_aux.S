// Each half is merged into its word by the aux pipeline.
main:
  setzi $m4, 0x90000
  setzi $m5, 0x94002
  setzi $m7, 599
1:
  ldb16step $a0, $mzero, $m4+=, 1
  f16v2add $a0, $a0, $a0
  mov $m0, $m5
  call $lr, __st16f
  add $m5, $m5, 2
  brnzdec $m7, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 297
// loop: vectorised
