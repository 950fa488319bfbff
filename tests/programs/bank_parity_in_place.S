// A loop that works in place, an odd number of pairs behind, stays a vector across pairs of banks.
.align 8
main:
  setzi $m0, 0x96000
  add $m1, $m0, -24
  tapack $m0:1, $m0, $mzero, $m1
  rpt 4000, 0
  { ldst64pace $a0:1, $a2:3, $m0:1+=, $mzero, 0; not64 $a2:3, $a0:1 }
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 3996
// loop: vectorised
