// A constant takes three iterations to reach the store, and the plan must not start before it has.
.align 8
main:
  setzi $m0, 0x90000
  setzi $m4, 7
  nop
  rpt 100, 3
  { st32step $m1, $mzero, $m0+=, 1; fnop }
  { mov $m1, $m2; fnop }
  { mov $m2, $m3; fnop }
  { mov $m3, $m4; fnop }
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 96
// loop: vectorised
