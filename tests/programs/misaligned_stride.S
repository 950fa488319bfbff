// The second iteration faults.
.align 8
main:
  setzi $m0, 0x90000
  setzi $m1, 0x94000
  setzi $m2, 600
.align 8
  { rpt $m2, 2; fnop }
  { ld32 $m3, $m0, 0; fnop }
  { add $m0, $m0, 6; fnop }
  { st32step $m3, $mzero, $m1+=, 1; fnop }
  exitz $mzero
// ---- gives
// stop: Fault(Misaligned { address: 90006, width: Word })
// vector iterations: 0
// loop: vectorised
