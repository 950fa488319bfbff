// Sums whose terms are ordinary numbers, and sums that pass through denormals.
main:
  setzi $m0, 0x90000
  ldconst $m2, 0x80FFFFFF
  ldconst $m3, 0x00800000
  setzi $m4, 3000
1:
  ld32step $m1, $mzero, $m0+=, 1
  st32 $m1, $mworker_base, 0
  and $m1, $m1, $m2
  or $m1, $m1, $m3
  st32 $m1, $mworker_base, 1
  ld64 $a0:1, $mworker_base, 0
  f32fromi32 $a0, $a0
  f32v2add $a2:3, $a2:3, $a0:1
  brnzdec $m4, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 2999
// loop: vectorised
