// The sum of each three words.
main:
  setzi $m0, 0x90000
  setzi $m1, 0x94000
  setzi $m7, 299
1:
  setzi $m6, 2
  zero $m3
2:
  ld32step $m2, $mzero, $m0+=, 1
  add $m3, $m3, $m2
  brnzdec $m6, 2b
  st32step $m3, $mzero, $m1+=, 1
  brnzdec $m7, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 297
// loop: vectorised
// loop: vectorised
