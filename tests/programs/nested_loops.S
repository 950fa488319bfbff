// Each row has its own length, stride and factor, and reads what the row before it wrote.
// run: workers=0
main:
  setzi $m0, 0x90000
  setzi $m7, 5
1:
  mul $m6, $m7, 90
  add $m5, $m7, 1
  add $m1, $m0, 0x4000
  mov $m2, $m0
2:
  ld32step $m3, $mzero, $m2+=, $m5
  mul $m3, $m3, $m5
  add $m4, $m4, $m3
  st32step $m3, $mzero, $m1+=, 1
  brnzdec $m6, 2b
  add $m0, $m0, 0x4000
  brnzdec $m7, 1b
  br $lr
// ---- gives
// stop: Exit(true)
// vector iterations: 1345
// loop: vectorised
