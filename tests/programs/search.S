// The count depends on the data.
.align 8
main:
  setzi $m0, 0x90000
  setzi $m1, 0x94000
  setzi $m2, 600
1:
  ldz8step $m3, $mzero, $m0+=, 1
  brnz $m3, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 0
// loop: the number of iterations depends on the data
