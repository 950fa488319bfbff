// A sum in the accumulators keeps its order, and a maximum and an integer sum need not.
.align 8
main:
  setzi $m0, 0x90000
  rpt 2500, 2
  { ld64step $a0:1, $mzero, $m0+=, 1; f16v4acc $a0:1 }
  { atom $m1, $a0; f32v2max $a2:3, $a2:3, $a0:1 }
  { add $m2, $m2, $m1; fnop }
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 2498
// loop: vectorised
