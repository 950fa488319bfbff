// The arm's pointer is null, which is no fault while no iteration takes the arm.
main:
  setzi $m0, 0x90000
  setzi $m7, 499
1:
  ldz8step $m2, $mzero, $m0+=, 1
  brpos $m2, 2f
  st32 $m2, $m1, 0
2:
  add $m1, $m1, 4
  brnzdec $m7, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 0
// loop: vectorised
