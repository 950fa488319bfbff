// run: workers=6 eager=1
// The workers share a loop, and only the last iteration of the last worker reaches the store's
// bank.
.align 8
main:
  get $m2, $WSR
  shl $m2, $m2, 3
  setzi $m0, 0x98000 - 8 * 5 - 48 * 199
  setzi $m1, 0x9A008
  add $m0, $m0, $m2
  add $m1, $m1, $m2
  tapack $m0:1, $m0, $mzero, $m1
  setzi $m3, 6
  { rpt 200, 0; fnop }
  { ldst64pace $a0:1, $a2:3, $m0:1+=, $m3, 0b0101; not64 $a2:3, $a0:1 }
  exitz $mzero
// ---- gives
// stop: Fault(BankConflict(98000, 9c580))
// vector iterations: 2053
// joint iterations: 1073
// loop: vectorised
