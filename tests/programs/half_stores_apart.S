// Every sixth half is stored, always in the upper part of its word.
main:
  setzi $m4, 0x90000
  setzi $m5, 0x94002
  setzi $m7, 299
1:
  ldz16step $m1, $mzero, $m4+=, 6
  mov $m0, $m5
  call $lr, __st16
  add $m5, $m5, 12
  brnzdec $m7, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 298
// loop: vectorised
