// The check of a base that the loop never changes is made before it, but the store still comes first.
main:
  setzi $m0, 0x90000
  ld32 $m1, $m0, 1
  or $m1, $m1, 1
  setzi $m7, 9
1:
  st32step $m7, $mzero, $m0+=, 1
  brz $m7, 2f
  add $m3, $m3, 1
2:
  ld32 $m2, $m1, 0
  add $m0, $m0, $m2
  brnzdec $m7, 1b
  exitz $mzero
// ---- gives
// stop: Fault(OutOfRange { address: 4d6fe1b1, width: Word })
// vector iterations: 0
// loop: vectorised
