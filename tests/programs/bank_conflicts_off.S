// run: banks=0
// Without bank conflicts, a loop may use one bank twice, and that may be the code's.
.align 8
main:
  setzi $m0, main
  tapack $m0:1, $m0, $m0, $mzero
  nop
  rpt 400, 0
  { ld2x64pace $a0:1, $a2:3, $m0:1+=, $mzero, 0; f32v2add $a4:5, $a4:5, $a0:1 }
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 397
// loop: vectorised
