// Each column stores its sum to one place, and reads what the last one left there.
main:
  setzi $m0, 0x90000
  setzi $m1, 0x98000
  setzi $m2, 63
1:
  ld32 $m7, $m1, 0
  mov $m3, $m0
  setzi $m4, 0x80000
  ld32 $m4, $m4, 0
  add $m4, $m4, 19
  mov $m5, $mzero
2:
  ld32step $m6, $mzero, $m3+=, 80
  add $m5, $m5, $m6
  brnzdec $m4, 2b
  st32 $m5, $m1, 0
  add $m0, $m0, 4
  brnzdec $m2, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 1302
// outer iterations side by side: 62
// loop: vectorised
// loop: vectorised
