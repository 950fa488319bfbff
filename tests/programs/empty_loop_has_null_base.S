// A loop that runs no iterations has a null pointer. The loop after it must still be compiled code.
main:
  ld32 $m3, $mworker_base, $mzero, 0
  ld32 $m4, $mworker_base, $mzero, 1
1:
  brz $m4, 2f
  ld32 $m2, $m3, $mzero, 0
  mul $m5, $m5, $m2
  add $m5, $m5, 1
  shr $m4, $m4, 1
  bri 1b
2:
  setzi $m0, 0x90000
  setzi $m7, 999
3:
  st32step $m5, $mzero, $m0+=, 1
  brnzdec $m7, 3b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 998
// loop: a value depends on its own value in an earlier iteration
// loop: vectorised
