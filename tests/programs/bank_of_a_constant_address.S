// One of the two addresses is a constant, and the other reaches its bank in iteration 300.
.align 8
main:
  setzi $m0, 0x98000 - 8 * 300
  setzi $m1, 0x9A000
  setzi $m2, 0xA0000
  rpt 400, 1
  { ld64a32 $a0:3, $m0++, $m1, $mzero; fnop }
  { st64step $a2:3, $mzero, $m2+=, 1; fnop }
  exitz $mzero
// ---- gives
// stop: Fault(BankConflict(9a000, 98000))
// vector iterations: 0
// loop: vectorised
