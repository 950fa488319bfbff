// The count, the sum and a pointer live in a frame, and a callee saves a register in its own.
main:
  setzi $sp, 0x98100
  setzi $m1, 0x90000
  st32 $m1, $sp, 2
  setzi $m7, 0x94000
  setzi $m1, 400
  st32 $m1, $sp, 0
1:
  ld32 $m1, $sp, 2
  ld32step $m0, $mzero, $m1+=, 1
  st32 $m1, $sp, 2
  call $lr, square
  st32step $m0, $mzero, $m7+=, 1
  ld32 $m1, $sp, 1
  add $m1, $m1, $m0
  st32 $m1, $sp, 1
  ld32 $m1, $sp, 0
  add $m1, $m1, -1
  st32 $m1, $sp, 0
  brnz $m1, 1b
  exitz $mzero
square:
  add $sp, $sp, -8
  st32 $m7, $sp, 0
  st32 $lr, $sp, 1
  mov $m7, $m0
  mul $m0, $m7, $m7
  ld32 $m7, $sp, 0
  ld32 $lr, $sp, 1
  add $sp, $sp, 8
  br $lr
// ---- gives
// stop: Exit(true)
// vector iterations: 397
// loop: vectorised
