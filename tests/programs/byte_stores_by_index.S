// Each byte is merged into its word, at a base plus an index.
main:
  ld32 $m4, $mvertex_base, 0
  ld32 $m5, $mvertex_base, 1
1:
  ld32 $m1, $m4, $mzero, $m7
  shr $m1, $m1, 31
  add $m0, $m5, $m7
  call $lr, __st8
  add $m7, $m7, 1
  cmpult $m0, $m7, 1002
  brnz $m0, 1b
  exitz $mzero
.section .data
.align 4
state: .int 0x90000, 0x94001
// ---- gives
// stop: Exit(true)
// vector iterations: 247
// loop: vectorised
