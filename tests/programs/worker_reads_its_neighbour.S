// In the middle of its loop, though not at either end, worker 4 loads what worker 2 has stored.
// run: eager=1 workers=6
main:
  get $m4, $WSR
  and $m4, $m4, 7
  mul $m5, $m4, 12
  shl $m6, $m4, 3
  setzi $m0, 0x90000 + 88
  setzi $m1, 0x90000
  add $m0, $m0, $m5
  add $m1, $m1, $m6
  setzi $m2, 199
1:
  ld32step $m7, $mzero, $m0+=, 18
  add $m7, $m7, 1
  st32step $m7, $mzero, $m1+=, 12
  brnzdec $m2, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 10542
// loop: vectorised
