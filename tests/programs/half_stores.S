// Each half is merged into its word. The first is in the middle of one, and the last begins one.
main:
  setzi $m4, 0x90000
  setzi $m5, 0x94002
  setzi $m7, 599
1:
  ldz16step $m1, $mzero, $m4+=, 1
  add $m1, $m1, 1
  mov $m0, $m5
  call $lr, __st16
  add $m5, $m5, 2
  brnzdec $m7, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 297
// loop: vectorised
