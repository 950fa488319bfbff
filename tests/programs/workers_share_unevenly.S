// Later workers have fewer pairs, which would leave gaps in one loop.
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
  sub $m2, $m2, $m4
1:
  ld64step $a0:1, $mzero, $m0+=, 6
  urand64 $a2:3
  f16v4add $a0:1, $a0:1, $a2:3
  st64step $a0:1, $mzero, $m1+=, 6
  brnzdec $m2, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 1179
// joint iterations: 1169
// loop: vectorised
