// The pointer ends both loops in the middle of column 40, though its last value in each column never does.
main:
  setzi $m3, 0x92800
  setzi $m1, 0x98000
  setzi $m2, 63
  setzi $m5, 0x80000
  ld32 $m5, $m5, 0
  setzi $m6, 0x90000 + 8 * 41 + 512 * 3
  add $m5, $m5, $m6
1:
  add $m3, $m3, 8 - 20 * 512
  setzi $m4, 0x80000
  ld32 $m4, $m4, 0
  add $m4, $m4, 19
  or64 $a2:3, $azeros, $azeros
2:
  ld64step $a0:1, $mzero, $m3+=, 64
  f32v2add $a2:3, $a2:3, $a0:1
  cmpeq $m6, $m3, $m5
  brnz $m6, 3f
  brnzdec $m4, 2b
  st64step $a2:3, $mzero, $m1+=, 1
  brnzdec $m2, 1b
3:
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 0
// loop: vectorised
// loop: vectorised
