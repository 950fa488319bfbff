// Rounding one magnitude to a format, as if its exponent had no upper limit.
//
// Each kind of rounding takes the input's sign in $x and its magnitude in $size, and leaves a value
// or a code in $value, as `result` is `values` or `codes`. `draw` names the macro that loads $noise.
//
//   general    Every format, mode and input. It works out the code, and the fraction of a step that
//              is left over.
//   short      A format that is float with fewer mantissa bits, which are simply cut off.
//   narrow     A format well within float's range, where a few instructions serve each mode.

#include "format.h"

// What the general kind takes its input apart into, with the significand in $value. The fraction is
// of the significand's last place. It has 31 bits, and the last is set if any below it were.
#define exponent m3
#define fraction m10
// The least value, in the modes that have no noise.
#define least m3

.macro SPLIT_FLOAT
  shr $exponent, $size, 23
  max $exponent, $exponent, 1
  add $value, $exponent, -1
  shl $value, $value, 23
  sub $value, $size, $value
  zero $fraction
.endm

.macro IS_BELOW_NORMAL register
  FETCH $k, NORMAL_EXPONENT
  shl $k, $k, 23
  cmpslt \register, $size, $k
.endm

.macro SHIFT_FRACTION by
  ldconst $k, ONES
  shl $k, $k, \by
  andc $k, $fraction, $k
  min $k, $k, 1
  shr $fraction, $fraction, \by
  or $fraction, $fraction, $k
.endm

// Leaves in $value the code of the neighbour toward zero, and makes the fraction one of a step.
.macro TRUNCATE_TO_CODE
  FIELD $kept, MANTISSA_BITS
  sub $kept, 23, $kept
  FETCH $temp, LEAST_EXPONENT
  add $temp, $temp, 23
  sub $temp, $temp, $exponent
  IS_BELOW_NORMAL $k
  movnz $kept, $k, $temp
  // That many bits are dropped. Two shifts leave nothing of any input but the fraction's last bit.
  min $temp, $kept, 31
  sub $kept, $kept, $temp
  min $kept, $kept, 31
  SHIFT_FRACTION $temp
  sub $k, 31, $temp
  shl $k, $value, $k
  shl $k, $k, 1
  shr $k, $k, 1
  or $fraction, $fraction, $k
  shr $value, $value, $temp
  SHIFT_FRACTION $kept

  WITH_SAVED sub, $temp, $exponent, NORMAL_EXPONENT
  max $temp, $temp, 0
  FIELD $k, MANTISSA_BITS
  shl $temp, $temp, $k
  add $value, $value, $temp
.endm

// Adds to the fraction what carries out of it if the value is to round away from zero.
.macro ADD_TO_FRACTION mode, draw
.ifc \mode, RN
  and $temp, $value, 1
  WITH_CONSTANT add, $temp, $temp, (MAGNITUDE >> 1)
.endif
.ifc \mode, RA
  ldconst $temp, (SIGN >> 1)
.endif
.ifc \mode, RU
  shrs $temp, $x, 31
  ldconst $k, MAGNITUDE
  andc $temp, $k, $temp
.endif
.ifc \mode, RD
  shrs $temp, $x, 31
  shr $temp, $temp, 1
.endif
.ifc \mode, SR
  // Unbiased rounding first takes the fraction to nearest-even at the noise's last bit.
  FETCH $kept, ROUNDED_OFF
  add $temp, $kept, 1
  and $temp, $temp, $fraction
  min $temp, $temp, 1
  add $temp, $temp, $kept
  shr $temp, $temp, 1
  add $fraction, $fraction, $temp
  \draw
  shr $temp, $noise, 1
  WITH_SAVED andc, $temp, $temp, BELOW_NOISE
.endif
.ifnc \mode, RZ
  add $fraction, $fraction, $temp
.endif
.endm

.macro ROUND_general mode, result, draw
  TRUNCATE_TO_CODE
  ADD_TO_FRACTION \mode, \draw
  shr $fraction, $fraction, 31
  add $value, $value, $fraction
  // With no denormals, the step from zero passes over their codes.
  add $temp, $value, -1
  WITH_SAVED cmpult, $temp, $temp, LEAST_CODE
  movnz $value, $temp, $k
.ifc \result, values
  CODE_TO_VALUE
.endif
.endm

// An increment is added and the low bits are cut off. A carry moves on to the exponent.
.macro ROUND_short mode, result, draw
  mov $value, $size
  FETCH $kept, NORMAL_KEPT
.ifc \mode, RN
  // Just under half a step, and one more if the last bit that is kept is odd.
  ldconst $dropped, ONES
  shr $dropped, $dropped, $kept
  sub $k, 32, $kept
  shr $temp, $value, $k
  and $temp, $temp, 1
  add $value, $value, $temp
  shr $temp, $dropped, 1
  add $value, $value, $temp
.else
.ifc \mode, SR
  \draw
  FETCH $k, BELOW_NOISE
  shl $k, $k, 1
  andc $noise, $noise, $k
.endif
  ADD_INCREMENT \mode
.endif
.ifc \result, values
  andc $value, $value, $dropped
.else
  sub $k, 32, $kept
  shr $value, $value, $k
.endif
.endm

// Limits the magnitude to the power of two above the largest value, so that sums stay finite.
.macro LIMIT_SIZE
  FETCH $temp, LARGEST
  shr $temp, $temp, 23
  add $temp, $temp, 1
  shl $temp, $temp, 23
  min $value, $size, $temp
.endm

// One float addition does it all, if there are denormals and a mantissa bit to be even.
.macro ROUND_BY_ADDITION result
  LIMIT_SIZE
  WITH_CONSTANT and, $temp, $value, EXPONENT
  FETCH $dropped, NORMAL_EXPONENT
  shl $dropped, $dropped, 23
  max $temp, $temp, $dropped
  FETCH $kept, NORMAL_KEPT
  sub $kept, 32, $kept
.ifc \result, codes
  // With the code's exponent in the low bits of the power, those of the sum are the code.
  sub $dropped, $temp, $dropped
  shr $dropped, $dropped, $kept
  or $temp, $temp, $dropped
.endif
  shl $kept, $kept, 23
  add $temp, $temp, $kept
  ADD_TO_POWER
.ifc \result, codes
  atom $value, $a0
  WITH_CONSTANT and, $value, $value, (HIDDEN - 1)
.else
  f32sub $a0, $a0, $a1
  atom $value, $a0
.endif
.endm

// Below the least normal value, adding a power of two first lines the steps up with those of normal
// values. That rounds to the last place of a float, which is at most 2^-13 of a step.
.macro ROUND_BY_ALIGNED_NOISE draw
  LIMIT_SIZE
  FIELD $temp, MANTISSA_BITS
  WITH_SAVED add, $temp, $temp, LEAST_EXPONENT
  shl $temp, $temp, 23
  ADD_TO_POWER
  atom $kept, $a0
  IS_BELOW_NORMAL $temp
  movnz $value, $temp, $kept
  FETCH $kept, NORMAL_KEPT
  \draw
  ADD_INCREMENT SR
  andc $value, $value, $dropped
  MTOA $a0, $value
  f32sub $a0, $a0, $a1
  atom $kept, $a0
  IS_BELOW_NORMAL $temp
  movnz $value, $temp, $kept
.endm

// As the short kind, but one bit fewer is kept for each binade below the least normal value.
// Anything below the least value has only zero and that value for neighbours, so one comparison
// settles it.
.macro ROUND_BY_INCREMENT mode
  FETCH $least, LEAST_EXPONENT
  shl $least, $least, 23
  max $value, $size, $least
  shr $kept, $value, 23
  FETCH $temp, NORMAL_KEPT
  WITH_SAVED sub, $k, $temp, NORMAL_EXPONENT
  add $kept, $kept, $k
  min $kept, $kept, $temp
  ADD_INCREMENT \mode
  andc $value, $value, $dropped
  // The least magnitude that does not round to zero.
  mov $temp, $least
.ifc \mode, RA
  WITH_CONSTANT sub, $temp, $temp, HIDDEN
.endif
.ifc \mode, RU
  shrs $kept, $x, 31
  setzi $temp, 1
  movnz $temp, $kept, $least
.endif
.ifc \mode, RD
  shrs $kept, $x, 31
  WITH_CONSTANT movnz, $temp, $kept, 1
.endif
  cmpslt $temp, $size, $temp
  movnz $value, $temp, $mzero
.endm

.macro ROUND_narrow mode, result, draw
.ifc \mode, RN
  ROUND_BY_ADDITION \result
.else
.ifc \mode, SR
  ROUND_BY_ALIGNED_NOISE \draw
.else
  ROUND_BY_INCREMENT \mode
.endif
.endif
.endm

// Replaces a result that is past the largest, which is in scratch.
.macro OVERFLOW mode, largest
  FETCH $kept, OVERFLOWED
  FETCH $dropped, OVERFLOWED_INWARD
.ifc \mode, RZ
  mov $kept, $dropped
.endif
.ifc \mode, RU
  shrs $temp, $x, 31
  movnz $kept, $temp, $dropped
.endif
.ifc \mode, RD
  shrs $temp, $x, 31
  movnz $dropped, $temp, $kept
  mov $kept, $dropped
.endif
  FETCH $k, \largest
  cmpult $temp, $k, $value
  movnz $value, $temp, $kept
.endm
