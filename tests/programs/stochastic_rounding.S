// With ESR on, half arithmetic draws random numbers.
// run: fp=esr,nanoo
.align 8
main:
  setzi $m0, 0x90000
  setzi $m1, 0x94000
  setzi $m2, 600
.align 8
  { rpt $m2, 2; fnop }
  { ld64step $a0:1, $mzero, $m0+=, 1; fnop }
  { nop; f16v4mul $a0:1, $a0:1, $a0:1 }
  { st64step $a0:1, $mzero, $m1+=, 1; fnop }
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 598
// loop: vectorised
