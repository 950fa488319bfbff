// The others wait for worker 5 to write the CSR that all contexts share.
// run: workers=6
main:
  get $m0, $WSR
  and $m0, $m0, 7
  cmpeq $m1, $m0, 5
  brz $m1, 1f
  put $DBG_DATA, $m1
1:
  get $m2, $DBG_DATA
  brz $m2, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 41625
// loop: vectorised
// loop: vectorised
