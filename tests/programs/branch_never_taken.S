// No iteration takes the arm, so the sum stays a denormal and $m3 keeps its value.
main:
  setzi $m0, 0x90000
  setzi $m3, 77
  setzi $a0, 1
  setzi $m7, 499
1:
  ldz8step $m2, $mzero, $m0+=, 1
  brpos $m2, 2f
  mov $m3, $m2
  f32add $a0, $a0, $a1
2:
  brnzdec $m7, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 0
// loop: vectorised
