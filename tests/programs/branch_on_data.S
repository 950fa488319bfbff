// The arms differ in length, only one stores, and each has a register and a sum of its own.
// The budget ends in the loop, twice.
// run: budget=1500
main:
  setzi $m0, 0x90000
  setzi $m1, 0x94000
  setzi $m7, 499
1:
  ld32step $m2, $mzero, $m0+=, 1
  brneg $m2, 2f
  shl $m3, $m2, 3
  st32 $m3, $m1, 0
  add $m8, $m8, 1
  bri 3f
2:
  shr $m4, $m2, 1
  sub $m9, $m9, $m4
3:
  add $m1, $m1, 4
  brnzdec $m7, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 446
// loop: vectorised
