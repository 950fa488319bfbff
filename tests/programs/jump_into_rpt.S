// The end of a `rpt` body is also run on its own, as its first iteration.
.align 8
main:
  setzi $m0, 0x90000
  setzi $m1, 0x94000
  setzi $m2, 1
  bri 3f
1:
  { rpt 500, 1; fnop }
  { st32step $m3, $mzero, $m1+=, 1; fnop }
3:
  { ld32step $m3, $mzero, $m0+=, 1; fnop }
  brnzdec $m2, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 498
// loop: vectorised
