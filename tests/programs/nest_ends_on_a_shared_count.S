// A count of all items ends both loops, in the middle of the second column.
main:
  setzi $m0, 0x90000
  setzi $m1, 0x98000
  setzi $m2, 63
  setzi $m5, 0x80000
  ld32 $m5, $m5, 0
  add $m5, $m5, 30
1:
  mov $m3, $m0
  setzi $m4, 0x80000
  ld32 $m4, $m4, 0
  add $m4, $m4, 19
  or64 $a2:3, $azeros, $azeros
2:
  ld64step $a0:1, $mzero, $m3+=, 64
  f32v2add $a2:3, $a2:3, $a0:1
  add $m5, $m5, -1
  brz $m5, 3f
  brnzdec $m4, 2b
  st64step $a2:3, $mzero, $m1+=, 1
  add $m0, $m0, 8
  brnzdec $m2, 1b
3:
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 18
// loop: vectorised
// loop: vectorised
