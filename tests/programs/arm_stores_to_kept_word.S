// A filter's output runs into its own threshold, which the loop was keeping in a value.
main:
  setzi $m0, 0x90000
  setzi $m1, 0x94000
  setzi $m2, 0x94100
  setzi $m3, 299
  st32 $mzero, $m2, $mzero, 0
1:
  ld32step $m4, $mzero, $m0+=, 1
  ld32 $m5, $m2, $mzero, 0
  ld32 $m6, $m2, $mzero, 1
  add $m7, $m7, $m6
  cmpslt $m5, $m5, $m4
  brz $m5, 2f
  st32step $m4, $mzero, $m1+=, 1
2:
  brnzdec $m3, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 0
// loop: the body has a branch
