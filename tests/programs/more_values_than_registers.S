// Forty values are live at once, so the loop takes several fused kernels.
main:
  setzi $m0, 0x90000
  setzi $m1, 0x94000
  setzi $m4, 0xA0000
  setzi $m6, 700
1:
  ldz16step $m2, $mzero, $m0+=, 1
.set slot, 0
.rept 40
  mul $m2, $m2, 77 + 2 * slot
  add $m2, $m2, 1000 + slot
  shr $m2, $m2, 1
  st32 $m2, $m4, $mzero, slot
  .set slot, slot + 1
.endr
.rept 40
  .set slot, slot - 1
  ld32 $m3, $m4, $mzero, slot
  shl $m2, $m2, 1
  sub $m2, $m2, $m3
.endr
  st32step $m2, $mzero, $m1+=, 1
  brnzdec $m6, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 696
// loop: vectorised
