// A stream falls into the bank that holds the code.
.align 8
main:
  setzi $m0, 0x50000 + 8 * 200
  setzi $m1, 0x90000
  { rpt 400, 1; fnop }
  { ld64step $a0:1, $mzero, $m0+=, -1; fnop }
  { st64step $a0:1, $mzero, $m1+=, 1; fnop }
  exitz $mzero
// ---- gives
// stop: Fault(FetchConflict { address: 4fff8, code: 4c010 })
// vector iterations: 0
// loop: vectorised
