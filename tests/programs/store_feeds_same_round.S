// The load follows a store to the same word, so the plan must decline.
.align 8
main:
  setzi $m0, 0x90000
  setzi $m1, 0x94000
  setzi $m2, 600
  mov $m4, $m1
  setzi $m5, 0x96000
.align 8
  { rpt $m2, 3; fnop }
  { ld32step $m3, $mzero, $m0+=, 1; fnop }
  { st32step $m3, $mzero, $m1+=, 1; fnop }
  { ld32step $m6, $mzero, $m4+=, 1; fnop }
  { st32step $m6, $mzero, $m5+=, 1; fnop }
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 0
// loop: vectorised
