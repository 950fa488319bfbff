// Each worker stores its number. Worker 0 has more to do on an IPU, so it adds them up with no wait,
// and exits with whether the sum is 15.
// run: workers=6
main:
  get $m0, $WSR
  and $m0, $m0, 7
  setzi $m1, 0x90000
  stm32 $m0, $m1, $m0
  brz $m0, 1f
  exitz $mzero
1:
  setzi $m2, 5
2:
  ld32 $m3, $m1, $m2
  add $m0, $m0, $m3
  brnzdec $m2, 2b
  cmpeq $m0, $m0, 15
  exitnz $m0
// ---- gives
// stop: Exit(true)
// vector iterations: 0
// loop: vectorised
