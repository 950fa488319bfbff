// Calls beyond the inlining depth go through the dispatcher.
main:
  mov $sp, $mworker_base
  setzi $m0, 20
  call $lr, down
  exitz $mzero
down:
  add $sp, $sp, -8
  st32 $lr, $sp, 0
  brnzdec $m0, 1f
  bri 2f
1:
  call $lr, down
2:
  add $m1, $m1, 3
  ld32 $lr, $sp, 0
  add $sp, $sp, 8
  br $lr
// ---- gives
// stop: Exit(true)
// vector iterations: 0
