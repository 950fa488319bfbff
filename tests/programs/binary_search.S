// The arms of a branch on data differ in length and in what they write, and the budget ends there.
// run: budget=300
main:
  setzi $m0, 0x90000
  setzi $m7, 19
1:
  ld32 $m2, $m0, $m7
  zero $m3
  setzi $m4, 1000
2:
  add $m5, $m3, $m4
  shr $m5, $m5, 1
  ld32 $m6, $m0, $m5
  cmpslt $m6, $m6, $m2
  brz $m6, 3f
  add $m3, $m5, 1
  add $m8, $m5, 7
  bri 4f
3:
  mov $m4, $m5
4:
  cmpult $m5, $m3, $m4
  brnz $m5, 2b
  add $m9, $m9, $m3
  brnzdec $m7, 1b
  exitz $mzero
// ---- gives
// stop: Budget
// vector iterations: 0
// loop: the body has a branch
