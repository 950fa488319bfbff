// Division, and 64-bit shifts. A word divided by zero is 0 and leaves all of itself over, as in
// Graphcore's runtime. For 64 bits the result means nothing.
.section .text.ipujit_integer, "ax"

// All ones if the result is to be negated.
#define sign m5
#define wants_remainder m6

.macro negate_if mask, value
  xor \value, \value, \mask
  sub \value, \value, \mask
.endm

.macro negate_pair_if mask, low, high, spare
  negate_if \mask, \low
  xor \high, \high, \mask
  cmpeq \spare, \low, 0
  and \spare, \spare, \mask
  add \high, \high, \spare
.endm

// $m0 divided by $m1.
.weak __umodsi3
.weak __udivsi3
.weak __supervisor_umodsi3
.weak __supervisor_udivsi3
__umodsi3:
__supervisor_umodsi3:
  setzi $wants_remainder, 1
  zero $sign
  bri .Ldivide
__udivsi3:
__supervisor_udivsi3:
  zero $wants_remainder
  zero $sign
  bri .Ldivide

.weak __modsi3
.weak __divsi3
.weak __supervisor_modsi3
.weak __supervisor_divsi3
__modsi3:
__supervisor_modsi3:
  setzi $wants_remainder, 1
  mov $sign, $m0
  bri .Lsigned
__divsi3:
__supervisor_divsi3:
  zero $wants_remainder
  xor $sign, $m0, $m1
.Lsigned:
  shrs $sign, $sign, 31
  shrs $m2, $m0, 31
  negate_if $m2, $m0
  shrs $m2, $m1, 31
  negate_if $m2, $m1

// Long division, from the highest place at which the divisor can fit. The quotient grows in $m2.
.Ldivide:
  zero $m2
  brz $m1, 3f
  clz $m3, $m1
  clz $m4, $m0
  sub $m3, $m3, $m4
  brneg $m3, 3f
  shl $m1, $m1, $m3
1:
  shl $m2, $m2, 1
  cmpult $m4, $m0, $m1
  brnz $m4, 2f
  sub $m0, $m0, $m1
  or $m2, $m2, 1
2:
  shr $m1, $m1, 1
  brnzdec $m3, 1b
3:
  movnz $m2, $wants_remainder, $m0
  mov $m0, $m2
  negate_if $sign, $m0
  br $lr

// $m0:1 divided by $m2:3.
.weak __umoddi3
.weak __udivdi3
__umoddi3:
  setzi $wants_remainder, 1
  zero $sign
  bri .Ldivide_pairs
__udivdi3:
  zero $wants_remainder
  zero $sign
  bri .Ldivide_pairs

.weak __moddi3
.weak __divdi3
__moddi3:
  mov $sign, $m1
  setzi $wants_remainder, 1
  bri .Lsigned_pairs
__divdi3:
  xor $sign, $m1, $m3
  zero $wants_remainder
.Lsigned_pairs:
  shrs $sign, $sign, 31
  add $sp, $sp, -8
  st32 $m7, $sp, 0
  shrs $m4, $m1, 31
  negate_pair_if $m4, $m0, $m1, $m7
  shrs $m4, $m3, 31
  negate_pair_if $m4, $m2, $m3, $m7
  ld32 $m7, $sp, 0
  add $sp, $sp, 8

.macro shift_in high, low
  shl \high, \high, 1
  shr $m7, \low, 31
  or \high, \high, $m7
.endm

// The dividend moves up into the remainder, $m4:5, and the quotient fills in behind it.
.Ldivide_pairs:
  add $sp, $sp, -16
  st32 $sign, $sp, 0
  st32 $wants_remainder, $sp, 1
  st32 $m7, $sp, 2
  st32 $m8, $sp, 3
  zero $m4
  zero $m5
  setzi $m6, 63
1:
  shift_in $m5, $m4
  shift_in $m4, $m1
  shift_in $m1, $m0
  shl $m0, $m0, 1
  cmpult $m8, $m5, $m3
  brnz $m8, 2f
  cmpult $m7, $m4, $m2
  cmpeq $m8, $m5, $m3
  and $m8, $m8, $m7
  brnz $m8, 2f
  sub $m4, $m4, $m2
  sub $m5, $m5, $m3
  sub $m5, $m5, $m7
  or $m0, $m0, 1
2:
  brnzdec $m6, 1b
  ld32 $wants_remainder, $sp, 1
  movnz $m0, $wants_remainder, $m4
  movnz $m1, $wants_remainder, $m5
  ld32 $sign, $sp, 0
  negate_pair_if $sign, $m0, $m1, $m2
  ld32 $m7, $sp, 2
  ld32 $m8, $sp, 3
  add $sp, $sp, 16
  br $lr

// Shifts $m0:1 by $m2 bits, from 0 to 63. Bits leave the word `from` and enter the word `to`.
.macro shift_pair toward, away, outer, from, to
  brz $m2, 2f
  add $m3, $m2, -32
  brpos $m3, 1f
  sub $m3, 32, $m2
  \away $m3, \from, $m3
  \toward \to, \to, $m2
  or \to, \to, $m3
  \outer \from, \from, $m2
  br $lr
1:
  \outer \to, \from, $m3
  \outer \from, \from, 31
  \outer \from, \from, 1
2:
  br $lr
.endm

.weak __ashldi3
__ashldi3:
  shift_pair shl, shr, shl, $m0, $m1

.weak __lshrdi3
__lshrdi3:
  shift_pair shr, shl, shr, $m1, $m0

.weak __ashrdi3
__ashrdi3:
  shift_pair shr, shl, shrs, $m1, $m0
