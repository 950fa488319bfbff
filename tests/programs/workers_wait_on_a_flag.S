// Worker 0 waits for a flag that worker 5 sets.
// run: workers=6
.section .data
.align 4
state: .int 0
.section .text
main:
  get $m0, $WSR
  and $m0, $m0, 7
  cmpeq $m1, $m0, 5
  brz $m1, 1f
  st32 $m1, $mvertex_base, 0
1:
  ld32 $m2, $mvertex_base, 0
  brz $m2, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 207054
// loop: vectorised
