// Addresses that are packed into a pair of registers are ramps too. The store's spans both.
.align 8
main:
  setzi $m0, 0x90000
  setzi $m1, 0x88000
  setzi $m2, 0xA0000
  tapack $m0:1, $m0, $m1, $m2
  setzi $m3, 2
  rpt 400, 0
  { ld2xst64pace $a0:3, $a4:5, $m0:1+=, $m3, 0b010000; f32v2add $a4:5, $a0:1, $a2:3 }
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 396
// loop: vectorised
