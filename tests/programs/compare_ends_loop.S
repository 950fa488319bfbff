// The count comes from comparing a pointer with its end.
.align 8
main:
  setzi $m0, 0x90000
  setzi $m1, 0x94000
  setzi $m2, 600
  add $m2, $m0, 2000
1:
  ld32step $m3, $mzero, $m0+=, 1
  st32step $m3, $mzero, $m1+=, 1
  cmpult $m4, $m0, $m2
  brnz $m4, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 498
// loop: vectorised
