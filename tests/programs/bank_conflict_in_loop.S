// The load runs into the store's bank in iteration 300. The plan stops an iteration short of that.
.align 8
main:
  setzi $m0, 0x60000 - 8 * 300
  setzi $m1, 0x62000
  tapack $m0:1, $m0, $mzero, $m1
  rpt 400, 0
  { ldst64pace $a0:1, $a2:3, $m0:1+=, $mzero, 0; not64 $a2:3, $a0:1 }
  exitz $mzero
// ---- gives
// stop: Fault(BankConflict(60000, 62960))
// vector iterations: 0
// loop: vectorised
