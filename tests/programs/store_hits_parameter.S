// The stream runs over a parameter, so the plan must decline.
.align 8
main:
  setzi $m0, 0x90000
  setzi $m1, 0x94000
  setzi $m2, 600
  add $m4, $m1, 400
.align 8
  { rpt $m2, 3; fnop }
  { ld32step $m3, $mzero, $m0+=, 1; fnop }
  { ld32 $m5, $m4, 0; fnop }
  { add $m3, $m3, $m5; fnop }
  { st32step $m3, $mzero, $m1+=, 1; fnop }
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 0
// loop: vectorised
