// Each step adds to the status, which a product does not work out.
main:
  setzi $m0, 0x90000
.align 8
  { rpt 4, 15; fnop }
.rept 2
.irp phase,0,1,2,3,4,5,6,7
  { ld32step $a0, $mzero, $m0+=, 1; f32sisov2amp $a4:5, $a0, $a2:3, (48+\phase) }
.endr
.endr
  uget $a0, $FP_STS
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 0
// loop: vectorised
