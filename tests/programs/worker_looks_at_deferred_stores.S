// After its loop, each worker loads from the middle of the array.
// run: eager=1 workers=6
main:
  get $m4, $WSR
  and $m4, $m4, 7
  shl $m5, $m4, 3
  setzi $m0, 0x92000
  setzi $m1, 0x92000
  add $m0, $m0, $m5
  add $m1, $m1, $m5
  setzi $m2, 200
1:
  ld64step $a0:1, $mzero, $m0+=, 6
  urand64 $a2:3
  f16v4add $a0:1, $a0:1, $a2:3
  st64step $a0:1, $mzero, $m1+=, 6
  brnzdec $m2, 1b
  setzi $m6, 0x92000 + 4800
  ld64 $a4:5, $m6, $m5, 0
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 2388
// loop: vectorised
