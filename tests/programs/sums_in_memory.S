// A pair of float sums is kept in memory, and a maximum is found by a comparison.
main:
  setzi $m0, 0x90000
  setzi $m7, 299
1:
  ld32 $m2, $m0, 0
  cmpslt $m3, $m4, $m2
  movnz $m4, $m3, $m2
  ld64step $a0:1, $mzero, $m0+=, 1
  ld64 $a2:3, $mworker_base, 0
  f32v2add $a2:3, $a2:3, $a0:1
  st64 $a2:3, $mworker_base, 0
  brnzdec $m7, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 297
// loop: vectorised
