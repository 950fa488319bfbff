// Each target in the table is compiled.
.section .data
.align 4
  table: .int one, two
.section .text
main:
  setzi $m0, table
  ld32 $m1, $m0, 1
  br $m1
one:
  exitnz $mzero
two:
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 0
