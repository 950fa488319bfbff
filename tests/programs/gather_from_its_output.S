// The table is the output, so some iterations load what earlier ones stored.
main:
  setzi $m0, 0x90000
  setzi $m1, 0x94000
  setzi $m2, 0x943F0
  setzi $m4, 999
1:
  ldz8step $m3, $mzero, $m0+=, 1
  ld32 $m3, $m1, $mzero, $m3
  add $m3, $m3, 1
  st32step $m3, $mzero, $m2+=, 1
  brnzdec $m4, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 0
// loop: vectorised
