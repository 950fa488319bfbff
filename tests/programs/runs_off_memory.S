// Vectors run up to the end of memory, and the interpreter raises the fault.
.align 8
main:
  setzi $m0, 0x90000
  setzi $m1, 0x94000
  setzi $m2, 600
  setzi $m1, 0xe7c00
.align 8
  { rpt $m2, 1; fnop }
  { ld32step $m3, $mzero, $m0+=, 1; fnop }
  { st32step $m3, $mzero, $m1+=, 1; fnop }
  exitz $mzero
// ---- gives
// stop: Fault(OutOfRange { address: e8000, width: Word })
// vector iterations: 0
// loop: vectorised
