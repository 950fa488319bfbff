// The count depends on the data. Memory is zero below 0x90000, and the search does not reach its end.
main:
  setzi $m0, 0x8F000
1:
  ldz8step $m3, $mzero, $m0+=, 1
  brz $m3, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 4031
// loop: vectorised
