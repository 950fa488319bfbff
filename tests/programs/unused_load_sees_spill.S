// The load's value is only left in a register, but it reads the last iteration's store by another
// base.
.section .data
.align 4
state: .int 0x92000, 0x92000
.section .text
.align 8
main:
  setzi $m0, 0x90000
  ld32 $m1, $mvertex_base, 0
  ld32 $m2, $mvertex_base, 1
  rpt 100, 2
  { ld32 $m3, $m1, 0; fnop }
  { ld32step $m4, $mzero, $m0+=, 1; fnop }
  { st32 $m4, $m2, 0; fnop }
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 0
// loop: vectorised
