// Five iterations are too few for a plan, however far the streams are from the end of memory.
main:
  setzi $m0, 0x90000
  add $m7, $m5, 4
1:
  ld32step $m2, $mzero, $m0+=, 1
  brneg $m2, 2f
  add $m8, $m8, 1
2:
  brnzdec $m7, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 0
// loop: vectorised
