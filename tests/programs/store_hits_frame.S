// Half way, the output runs over the word that holds the sum, and the loop itself takes over.
main:
  setzi $sp, 0x94400
  setzi $m0, 0x90000
  setzi $m1, 0x94000
  setzi $m7, 499
1:
  ld32step $m2, $mzero, $m0+=, 1
  ld32 $m3, $sp, 0
  add $m3, $m3, $m2
  st32 $m3, $sp, 0
  st32step $m2, $mzero, $m1+=, 1
  brnzdec $m7, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 254
// loop: vectorised
