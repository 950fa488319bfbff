// Testing every pair of these streams would cost more than the loop does.
main:
  setzi $m0, 0x90000
  setzi $m1, 0xA0000
  setzi $m6, 20
1:
.rept 70
  ld32step $m2, $mzero, $m0+=, 1
  st32step $m2, $mzero, $m1+=, 1
.endr
  brnzdec $m6, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 0
// loop: it has too many streams
