// Each broadcast would double the length of a pack.
main:
  setzi $m0, 0x90000
  setzi $m1, 0x98000
  setzi $m4, 499
1:
  ld64step $a0:1, $mzero, $m0+=, 1
  ld64step $a2:3, $mzero, $m0+=, 1
.rept 40
  f32v2mul $a0:1, $a0:B, $a0:1
.endr
  st64step $a0:1, $mzero, $m1+=, 1
  brnzdec $m4, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 498
// loop: vectorised
