// Each product is half a denormal's step short of the least normal float, and so rounds up to it. A host's
// mode that flushes results would give zero.
main:
  setzi $m0, 0x90000
  setzi $m1, 0x98000
  setzi $m2, 299
  setzi $a0, 0xFFFFF
  or $a0, $a0, 0x3F700000
  or $a1, $azero, 0x00800000
  mov $m3, $m0
  mov $m4, $m2
1:
  st32step $a0, $mzero, $m3+=, 1
  brnzdec $m4, 1b
2:
  ld32step $a2, $mzero, $m0+=, 1
  f32mul $a2, $a2, $a1
  st32step $a2, $mzero, $m1+=, 1
  brnzdec $m2, 2b
  add $m1, $m1, -400
  ld32 $m0, $m1, $mzero, 0
  exitnz $m0
// ---- gives
// stop: Exit(true)
// vector iterations: 596
// loop: vectorised
// loop: vectorised
