// A format, as a cast's vertex gives it and as the cast's loops need it.
//
// A code is the format's own bits, without the sign unless that is said. A value is the bits of a
// float, and an exponent is biased as a float's is.

#include "rounding.h"

// The vertex, in words.
#define IN 0
#define OUT 1
#define EXPONENT_BITS 3
#define MANTISSA_BITS 4
#define BIAS 5
#define RANDOM_BITS 7
#define NOISE 8
// And in bytes.
#define DENORMALS 24
#define INFINITIES 25
#define NAN_ON_OVERFLOW 26
// These bytes follow the last of those fields that the class has.
#define last_fields m3
#define INF_ON_OVERFLOW 0
#define NAN_CODE 1
#define UNBIASED 2

// The kinds of NAN_CODE, besides the usual one.
#define NAN_IS_GREATEST 1
#define NAN_IS_NEGATIVE_ZERO 2
#define NAN_IS_ABSENT 3

// What DESCRIBE_FORMAT leaves in scratch.
#define NORMAL_EXPONENT (FREE_SCRATCH + 0)
// That of the step between denormals, and that of the least value.
#define UNIT_EXPONENT (FREE_SCRATCH + 1)
#define LEAST_EXPONENT (FREE_SCRATCH + 2)
#define LEAST_CODE (FREE_SCRATCH + 3)
#define LARGEST_CODE (FREE_SCRATCH + 4)
#define LARGEST (FREE_SCRATCH + 5)
// $kept for a normal value.
#define NORMAL_KEPT (FREE_SCRATCH + 6)
// Whether it has at most ten mantissa bits, and lies well within float's range.
#define IS_NARROW (FREE_SCRATCH + 7)
// Whether it is float with fewer mantissa bits, and perhaps a lower top.
#define IS_SHORT_FLOAT (FREE_SCRATCH + 8)
// An input whose magnitude is above this is not rounded: NaN, and infinity if the format has it.
#define GREATEST_ROUNDED (FREE_SCRATCH + 9)

// What DESCRIBE_VALUES and DESCRIBE_CODES add, each in its own terms.
#define OVERFLOWED (FREE_SCRATCH + 10)
// The same, in a mode that rounds the value toward zero.
#define OVERFLOWED_INWARD (FREE_SCRATCH + 11)
// The sign bit, and that of a result of zero, which is none if the format has one zero.
#define SIGN_BIT (FREE_SCRATCH + 12)
#define ZERO_SIGN_BIT (FREE_SCRATCH + 13)
// A NaN gives its own bits of the first, and the second. The input's sign is then added.
#define NAN_KEPT (FREE_SCRATCH + 14)
#define NAN_BITS (FREE_SCRATCH + 15)

// A mask of the fraction's bits that the noise lacks, and the same if they are to be rounded off.
#define BELOW_NOISE (FREE_SCRATCH + 16)
#define ROUNDED_OFF (FREE_SCRATCH + 17)
#define FREE_CAST_SCRATCH (FREE_SCRATCH + 18)

.macro FLAG register, byte, base=$mvertex_base
  ldz8 \register, \base, $mzero, \byte
  min \register, \register, 1
.endm

.macro NAN_CODE_IS register, kind
  ldz8 \register, $last_fields, $mzero, NAN_CODE
  cmpeq \register, \register, \kind
.endm

// Two to the power in a register, which cannot be $k.
.macro POWER_OF_TWO register
  setzi $k, 1
  shl \register, $k, \register
.endm

// Turns the code in $value into its value. A code past the largest gives a greater one.
.macro CODE_TO_VALUE
  // A denormal is its code times the unit, which may be a denormal float too.
  MTOA $a0, $value
  f32fromi32 $a0, $a0
  atom $temp, $a0
  FETCH $k, UNIT_EXPONENT
  add $k, $k, -127
  shl $k, $k, 23
  add $temp, $temp, $k
  FETCH $kept, UNIT_EXPONENT
  sub $dropped, 1, $kept
  max $dropped, $dropped, 0
  POWER_OF_TWO $dropped
  cmpult $dropped, $value, $dropped
  add $kept, $kept, 22
  shl $kept, $value, $kept
  movnz $temp, $dropped, $kept

  FIELD $kept, MANTISSA_BITS
  shr $dropped, $value, $kept
  sub $kept, 23, $kept
  shl $value, $value, $kept
  FETCH $k, NORMAL_EXPONENT
  add $k, $k, -1
  shl $k, $k, 23
  add $value, $value, $k
  movnz $temp, $dropped, $value
  mov $value, $temp
.endm

#define mantissa m1
#define normal m2
#define flag m6

.macro DESCRIBE_FORMAT
  FIELD $mantissa, MANTISSA_BITS
  add $k, $mantissa, 9
  SAVE $k, NORMAL_KEPT
  FIELD $normal, BIAS
  sub $normal, 128, $normal
  SAVE $normal, NORMAL_EXPONENT
  sub $k, $normal, $mantissa
  SAVE $k, UNIT_EXPONENT
  FLAG $flag, DENORMALS
  mul $temp, $flag, $mantissa
  sub $size, $normal, $temp
  SAVE $size, LEAST_EXPONENT
  sub $temp, $mantissa, $temp
  POWER_OF_TWO $temp
  SAVE $temp, LEAST_CODE

  cmpeq $k, $normal, 1
  and $flag, $flag, $k
  cmpult $k, $mantissa, 23
  and $flag, $flag, $k
  SAVE $flag, IS_SHORT_FLOAT

  FLAG $flag, INFINITIES
  ldconst $k, INFINITY
  sub $k, $k, $flag
  SAVE $k, GREATEST_ROUNDED
  FIELD $value, EXPONENT_BITS
  POWER_OF_TWO $value
  sub $value, $value, $flag
  max $value, $value, 1
  shl $value, $value, $mantissa
  NAN_CODE_IS $flag, NAN_IS_GREATEST
  add $flag, $flag, 1
  sub $value, $value, $flag
  SAVE $value, LARGEST_CODE
  CODE_TO_VALUE
  SAVE $value, LARGEST

  // Float addition needs 24 bits of room below the least value, and 23 above the largest.
  WITH_CONSTANT cmpult, $flag, $value, ((254 - 23) << 23)
  WITH_CONSTANT sub, $size, $size, 25
  cmpslt $k, $size, 0
  andc $flag, $flag, $k
  cmpult $k, $mantissa, 11
  and $flag, $flag, $k
  SAVE $flag, IS_NARROW
.endm

// Given the largest result in $value, infinity in $kept, NaN in $dropped and the sign bit in $temp.
.macro DESCRIBE_RESULTS
  SAVE $temp, SIGN_BIT
  NAN_CODE_IS $flag, NAN_IS_NEGATIVE_ZERO
  movnz $temp, $flag, $mzero
  SAVE $temp, ZERO_SIGN_BIT
  FLAG $flag, NAN_ON_OVERFLOW
  movnz $value, $flag, $dropped
  SAVE $value, OVERFLOWED_INWARD
  FLAG $flag, INF_ON_OVERFLOW, $last_fields
  movnz $value, $flag, $kept
  SAVE $value, OVERFLOWED
.endm

// A format that has no NaN makes it the zero of the other sign, as its code would be.
.macro DESCRIBE_VALUES
  DESCRIBE_FORMAT
  NAN_CODE_IS $flag, NAN_IS_ABSENT
  add $k, $flag, -1
  SAVE $k, NAN_KEPT
  shl $k, $flag, 31
  SAVE $k, NAN_BITS
  ldconst $kept, INFINITY
  ldconst $dropped, (INFINITY | QUIET)
  ldconst $temp, SIGN
  DESCRIBE_RESULTS
.endm

// The code after the largest is infinity if there is one, and else NaN.
.macro DESCRIBE_CODES
  DESCRIBE_FORMAT
  FETCH $value, LARGEST_CODE
  add $kept, $value, 1
  FLAG $dropped, INFINITIES
  shl $dropped, $dropped, $mantissa
  shr $dropped, $dropped, 1
  add $dropped, $dropped, $kept
  SAVE $dropped, NAN_BITS
  FIELD $temp, EXPONENT_BITS
  add $temp, $temp, $mantissa
  POWER_OF_TWO $temp
  DESCRIBE_RESULTS
.endm

.macro DESCRIBE_NOISE
  FIELD $temp, RANDOM_BITS
  ldconst $k, MAGNITUDE
  shr $temp, $k, $temp
  SAVE $temp, BELOW_NOISE
  FLAG $flag, UNBIASED, $last_fields
  mul $temp, $temp, $flag
  SAVE $temp, ROUNDED_OFF
.endm

#undef mantissa
#undef normal
#undef flag

// How far a code's sign bit is from a float's.
.macro SIGN_DISTANCE register
  FETCH \register, SIGN_BIT
  clz \register, \register
.endm
