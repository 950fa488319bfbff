// Each of many accesses unpacks its address from what the one before it packed.
.align 8
main:
  setzi $m0, 0x90000
  setzi $m1, 0xA0000
  tapack $m0:1, $m0, $mzero, $m1
  setzi $m6, 60
  { rpt $m6, 47; fnop }
.rept 48
  { ldst64pace $a0:1, $a0:1, $m0:1+=, $mzero, 0; fnop }
.endr
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 57
// loop: vectorised
