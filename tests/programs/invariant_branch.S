// A branch that no iteration can change gives a straight loop for each outcome.
main:
  setzi $m0, 0x90000
  setzi $m1, 0x94000
  setzi $m2, 600
  ld32 $m4, $m0, 0
1:
  ld32step $m3, $mzero, $m0+=, 1
  brpos $m4, 2f
  mul $m3, $m3, $m3
2:
  st32step $m3, $mzero, $m1+=, 1
  brnzdec $m2, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 598
// loop: vectorised
// loop: vectorised
