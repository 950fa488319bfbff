// The third row loads what it has just stored.
// run: eager=1
main:
  setzi $m3, 2
  setzi $m4, rows
2:
  ld32step $m0, $mzero, $m4+=, 1
  setzi $m1, 0x94000
  setzi $m2, 99
1:
  ld32step $m5, $mzero, $m0+=, 1
  add $m5, $m5, 1
  st32step $m5, $mzero, $m1+=, 1
  brnzdec $m2, 1b
  brnzdec $m3, 2b
  exitz $mzero
.section .data
.align 4
rows: .int 0x90000, 0x91000, 0x94000 - 8
// ---- gives
// stop: Exit(true)
// vector iterations: 196
// loop: vectorised
