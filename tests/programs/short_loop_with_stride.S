// The step is only known at run time, and four iterations are too few for a plan.
main:
  ld32 $m5, $mvertex_base, 0
  setzi $m0, 0x90000
  shl $m1, $m5, 2
1:
  st32 $m2, $m0, $m2, 0
  add $m2, $m2, $m5
  cmpult $m3, $m2, $m1
  brnz $m3, 1b
  exitz $mzero
.section .data
.align 4
state: .int 1024
// ---- gives
// stop: Exit(true)
// vector iterations: 0
// loop: vectorised
