// Filling and comparing memory, and the stores that the hardware lacks.
#include <ipujit/runtime.h.S>
.section .text.ipujit_memory, "ax"

// Sets the $m2 bytes at $m0 to the low byte of $m1.
.weak memset
memset:
  mov $m3, $m0
  shuf8x8lo $m1, $m1, $m1
  sort4x16lo $m1, $m1, $m1
1:
  brz $m2, 4f
  and $m4, $m3, 3
  shr $m5, $m2, 2
  movnz $m5, $m4, $mzero
  brnz $m5, 2f
  mov $m4, $m1
  setzi $m5, 0xFF
  merge $m3, $m4, $m5, $m6
  add $m3, $m3, 1
  add $m2, $m2, -1
  bri 1b
2:
  and $m2, $m2, 3
  add $m5, $m5, -1
3:
  st32step $m1, $mzero, $m3+=, 1
  brnzdec $m5, 3b
  bri 1b
4:
  br $lr

// Compares the $m2 bytes at $m0 with those at $m1.
.weak memcmp
memcmp:
  zero $m3
  bri 2f
1:
  ldz8step $m3, $mzero, $m0+=, 1
  ldz8step $m4, $mzero, $m1+=, 1
  sub $m3, $m3, $m4
  brnz $m3, 3f
2:
  brnzdec $m2, 1b
3:
  mov $m0, $m3
  br $lr

// Each store writes the low bits of $m1 at $m0, or of $a0 if it has an `f` in its name. Graphcore's
// first three are assembly too, and callers count on the registers that those leave alone.

// Changes $m0, $m1 and $a1. It pairs the value with the half beside it, in one order or the other.
.weak __st16f
__st16f:
  and $m1, $m0, 2
  andc $m0, $m0, 3
  brz $m1, .Lbefore_its_neighbour
  ldb16 $a1, $m0, 0
  roll16 $a1, $a1, $a0
  st32 $a1, $m0, 0
  br $lr
.Lbefore_its_neighbour:
  ldb16 $a1, $m0, 1
  sort4x16lo $a1, $a0, $a1
  st32 $a1, $m0, 0
  br $lr

// Changes $m0, $m2 and $m3, which leaves no room for a mask. It flips the bits that differ.
.weak __st16
.weak __supervisor_st16
__st16:
__supervisor_st16:
  and $m2, $m0, 2
  shl $m2, $m2, 3
  andc $m0, $m0, 3
  ld32 $m3, $m0, 0
  shr $m3, $m3, $m2
  xor $m3, $m3, $m1
  sort4x16lo $m3, $m3, $mzero
  shl $m3, $m3, $m2
  ld32 $m2, $m0, 0
  xor $m2, $m2, $m3
  st32 $m2, $m0, 0
  br $lr

// Changes $m1 to $m3.
.weak __st8
.weak __supervisor_st8
__st8:
__supervisor_st8:
  setzi $m2, 0xFF
  merge $m0, $m1, $m2, $m3
  br $lr

.weak __st16_misaligned
.weak __supervisor_st16_misaligned
.weak __st16f_misaligned
__st16f_misaligned:
  mov $m1, $a0
__st16_misaligned:
__supervisor_st16_misaligned:
  setzi $m5, 1
  bri .Lstore_bytes

.weak __st32_align1
.weak __st32_align2
.weak __supervisor_st32_align1
.weak __supervisor_st32_align2
.weak __st32f_align1
.weak __st32f_align2
__st32f_align1:
__st32f_align2:
  mov $m1, $a0
__st32_align1:
__st32_align2:
__supervisor_st32_align1:
__supervisor_st32_align2:
  setzi $m5, 3
.Lstore_bytes:
  mov $m4, $m1
  setzi $m2, 0xFF
  merge $m0, $m4, $m2, $m3
  shr $m1, $m1, 8
  add $m0, $m0, 1
  brnzdec $m5, .Lstore_bytes
  br $lr
