// Each slice of the budget runs as many iterations as it pays for.
// run: budget=500
.align 8
main:
  setzi $m0, 0x90000
  setzi $m1, 0x94000
  setzi $m2, 600
.align 8
  { rpt $m2, 2; fnop }
  { ld32step $m3, $mzero, $m0+=, 1; fnop }
  { add $m3, $m3, 1; fnop }
  { st32step $m3, $mzero, $m1+=, 1; fnop }
  exitz $mzero
// ---- gives
// stop: Budget
// vector iterations: 486
// loop: vectorised
