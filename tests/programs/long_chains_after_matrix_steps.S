// Tracing a pipeline must not follow both operands of each add, or gather every OR.
main:
  setzi $m0, 0x90000
.align 8
  { rpt 4, 0; fnop }
  { ld64step $a0:1, $mzero, $m0+=, 1; f16v4sisoslic $a4:5, $a0:1, $a2:3, 48 }
  and $m5, $m0, 255
.rept 40
  add $m5, $m5, $m5
.endr
  and $m5, $m5, 15
.rept 32
  { ld32step $a0, $mzero, $m0+=, 1; or $a6, $a6, $a0 }
.endr
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 0
// loop: vectorised
