// A write to FP_CTL ends the function, and another is compiled for the new mode.
main:
  setzi $a0, 0x7bff
  f16v2add $a1, $a0, $a0
  or $a2, $azero, 0x100000
  uput $FP_CTL, $a2
  f16v2add $a3, $a0, $a0
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 0
