// Random numbers that are drawn an iteration before they are stored.
.align 8
main:
  setzi $m0, 0x90000
  setzi $m1, 0x94000
  setzi $m2, 600
.align 8
  { rpt $m2, 2; fnop }
  { st64step $a0:1, $mzero, $m1+=, 1; urand64 $a0:1 }
  { nop; f16v2grand $a2 }
  { nop; f16v4add $a0:1, $a2:BL, $a0:1 }
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 598
// loop: vectorised
