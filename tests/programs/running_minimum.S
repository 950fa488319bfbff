// The place of the least half, among NaNs and zeros of both signs. Each iteration reads the minimum
// so far, so it is no accumulator. Plans run between the places where it changes.
main:
  setzi $m0, 0x90000
  setzi $m1, 0x94000
  setzi $m2, 499
  ldb16step $a1, $mzero, $m0+=, 1
1:
  ldb16step $a0, $mzero, $m0+=, 1
  f16v2cmplt $a2, $a0, $a1
  f16v2min $a1, $a0, $a1
  atom $m3, $a2
  movnz $m4, $m3, $m0
  st32step $a1, $mzero, $m1+=, 1
  brnzdec $m2, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 126
// loop: vectorised
