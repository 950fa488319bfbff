// Plain functions, which follow the IPU's calling convention.

#include "poplar/TileConstants.hpp"

#ifndef ROWS
#define ROWS 8
#endif

.text
.worker

// float dot(const float *a, const float *b, unsigned n)
.globl dot
dot:
  zero $a0
  bri .Lnext
.Lterm:
  ld32step $a1, $mzero, $m0+=, 1
  ld32step $a2, $mzero, $m1+=, 1
  f32mul $a1, $a1, $a2
  f32add $a0, $a0, $a1
.Lnext:
  brnzdec $m2, .Lterm
  br $lr

// int weigh(int a, int b, int c, int d, short e, inout int *total)
// Gives a + 2b + 4c + 8d + 16e, and adds that to *total.
.globl weigh
weigh:
  add $sp, $sp, -8
  st32 $m7, $sp, 0
  ld32 $m7, $sp, 2
.irp next, $m3, $m2, $m1, $m0
  shl $m7, $m7, 1
  add $m7, $m7, \next
.endr
  mov $m0, $m7
  ld32 $m1, $sp, 3
  ld32 $m7, $m1, 0
  add $m7, $m7, $m0
  st32 $m7, $m1, 0
  ld32 $m7, $sp, 0
  add $sp, $sp, 8
  br $lr

// half4 scale(half factor, half4 x)
.globl scale
scale:
  f16v4mul $a0:1, $a0:BL, $a2:3
  br $lr

// workers void number(unsigned *out, unsigned first)
.globl number
number:
  get $m2, $WSR
  and $m2, $m2, 7
  add $m1, $m1, $m2
  stm32 $m1, $m0, $m2
  br $lr

// void multiply(const half *x, float *y)
// y is the product of the 8 x 16 matrix in the weights with x.
.globl multiply
multiply:
.irp phase, 0, 1, 2, 3
  f16v4sisoamp $azeros, $azeros, $azeros, TAMP_F16V4_E4_P0 + \phase
.endr
.irp phase, 0, 1, 2, 3
  ld64step $a0:1, $mzero, $m0+=, 1
  f16v4sisoamp $azeros, $a0:1, $azeros, TAMP_F16V4_E4_P0 + \phase
.endr
.irp phase, 0, 1, 2, 3
  f16v4sisoamp $a4:5, $azeros, $azeros, TAMP_F16V4_E4_P0 + \phase
  st64step $a4:5, $mzero, $m1+=, 1
.endr
  br $lr

.supervisor

// void load_weights(const half *matrix)
.globl load_weights
load_weights:
  put $CCCSLOAD, $m0
.set weight, 0
.rept ROWS * 4
  ld64putcs weight
.set weight, weight + 1
.endr
  br $lr

// (unsigned sum, unsigned difference) both(unsigned a, unsigned b)
.globl both
both:
  sub $m2, $m0, $m1
  add $m0, $m0, $m1
  mov $m1, $m2
  br $lr
