// Loops as a C++ compiler emits them: one element at a time, with stack frames, and with compares
// and branches in place of `rpt`. scalar.cpp has the classes, and scalar.rs the same jobs in Rust.

.macro VERTEX name
  .section .text.__runCodelet_\name, "ax"
  .globl __runCodelet_\name
  .type __runCodelet_\name, @function
  .worker
  .align 4
__runCodelet_\name:
.endm

.macro FIELD register, word
  ld32 \register, $mvertex_base, $mzero, \word
.endm

.macro CONSTANT register, value
  setzi \register, \value & 0xFFFFF
  or \register, \register, \value & 0xFFF00000
.endm

// for (i = 0; i != in.size(); ++i) crc = table[(crc ^ in[i]) & 255] ^ crc >> 8;
VERTEX Crc32
  FIELD $m0, 0
  FIELD $m1, 1
  FIELD $m2, 2
  add $m3, $mzero, -1
  brz $m1, 2f
  add $m1, $m0, $m1
1:
  ldz8 $m4, $m0, $mzero, 0
  xor $m4, $m4, $m3
  and $m4, $m4, 255
  ld32 $m4, $m2, $mzero, $m4
  shr $m3, $m3, 8
  xor $m3, $m4, $m3
  add $m0, $m0, 1
  cmpeq $m4, $m0, $m1
  brz $m4, 1b
2:
  xnor $m3, $m3, $mzero
  FIELD $m0, 3
  st32 $m3, $m0, $mzero, 0
  exitz $mzero

// for (i = 0; i < in.size(); ++i) if (in[i] > threshold) out[count++] = in[i];
// A store might alias the vertex, so its fields are loaded again in each round.
VERTEX KeepAbove
  mov $m0, $mzero
  mov $m1, $mzero
  bri 3f
1:
  FIELD $m2, 0
  ld32 $a0, $m2, $mzero, $m0
  FIELD $a1, 4
  f32cmpgt $a1, $a0, $a1
  mov $m2, $a1
  brz $m2, 2f
  FIELD $m2, 2
  st32 $a0, $m2, $mzero, $m1
  add $m1, $m1, 1
2:
  add $m0, $m0, 1
3:
  FIELD $m2, 1
  cmpult $m2, $m0, $m2
  brnz $m2, 1b
  FIELD $m2, 3
  st32 $m1, $m2, $mzero, 0
  exitz $mzero

// for (i = worker; i < in.size(); i += 6) out[i] = mix(in[i], seed);
VERTEX HashKeys
  mov $sp, $mworker_base
  get $m0, $WSR
  and $m0, $m0, 7
  call $lr, hash_keys
  exitz $mzero

hash_keys:
  add $sp, $sp, -24
  st32 $m8, $sp, $mzero, 5
  st32 $m9, $sp, $mzero, 4
  st32 $lr, $sp, $mzero, 3
  st32 $m7, $sp, $mzero, 2
  mov $m7, $m0
  FIELD $m8, 1
  cmpult $m0, $m7, $m8
  brz $m0, 2f
  FIELD $m9, 0
  FIELD $m0, 2
  st32 $m0, $sp, $mzero, 1
1:
  ld32 $m0, $m9, $mzero, $m7
  FIELD $m1, 3
  call $lr, mix
  ld32 $m1, $sp, $mzero, 1
  shl $m2, $m7, 2
  st32 $m0, $m1, $m2, 0
  add $m7, $m7, 6
  cmpult $m0, $m7, $m8
  brnz $m0, 1b
2:
  ld32 $m7, $sp, $mzero, 2
  ld32 $lr, $sp, $mzero, 3
  ld32 $m9, $sp, $mzero, 4
  ld32 $m8, $sp, $mzero, 5
  add $sp, $sp, 24
  br $lr

mix:
  xor $m0, $m0, $m1
  shr $m1, $m0, 16
  xor $m0, $m1, $m0
  CONSTANT $m1, 0x85EBCA6B
  mul $m0, $m0, $m1
  shr $m1, $m0, 13
  xor $m0, $m1, $m0
  CONSTANT $m1, 0xC2B2AE35
  mul $m0, $m0, $m1
  shr $m1, $m0, 16
  xor $m0, $m1, $m0
  br $lr

// for (i = worker; i < in.size(); i += 6) out[i] = lower_bound(sorted, in[i]);
VERTEX LowerBound
  get $m0, $WSR
  and $m0, $m0, 7
  FIELD $m1, 2
  bri 5f
1:
  FIELD $m2, 0
  ld32 $m2, $m2, $mzero, $m0
  mov $m3, $mzero
  FIELD $m4, 3
  brz $m4, 4f
2:
  add $m5, $m3, $m4
  shr $m5, $m5, 1
  ld32 $m6, $m1, $mzero, $m5
  cmpslt $m6, $m6, $m2
  brz $m6, 6f
  add $m3, $m5, 1
3:
  cmpult $m5, $m3, $m4
  brnz $m5, 2b
4:
  FIELD $m2, 4
  shl $m4, $m0, 2
  st32 $m3, $m2, $m4, 0
  add $m0, $m0, 6
5:
  FIELD $m2, 1
  cmpult $m2, $m0, $m2
  brnz $m2, 1b
  exitz $mzero
6:
  mov $m4, $m5
  bri 3b
