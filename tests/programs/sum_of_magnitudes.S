// The instruction drops the sign of the accumulators too, which matters only in the first
// iteration.
main:
  ldconst $a0, 0xC0400000
  mov $a1, $a0
  .rept 4
  f32v2gina $azeros, $a0:1, 0
  .endr
  setzi $m0, 0x90000
  setzi $m2, 499
  ldconst $a2, 0xBBFFBBFF
  mov $a3, $a2
1:
  ld64step $a0:1, $mzero, $m0+=, 1
  and64 $a0:1, $a0:1, $a2:3
  f16v4absacc $a0:1
  brnzdec $m2, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 498
// loop: vectorised
