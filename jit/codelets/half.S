// IEEE 754 conversions between half and float.

#include "rounding.h"

#define IN 0
#define OUT 1

// The first half of the pair that is being made.
#define pair m2

#define HALF_INFINITY 0x7C00
#define HALF_NAN 0x7E00
// The exponent field of the least normal half, as a float.
#define LEAST_NORMAL 113

.macro WIDEN
  LOAD_WIDENED
  STORE $x
.endm

ENTRY HalfToFloat
  SLICE OUT, 2
  POINTER $in1, IN, 1
  REPEAT WIDEN
  exitz $mzero

// The power that is added carries the half's exponent in its low bits, so the sum's low bits are
// the half. The hidden bit and any carry add to that exponent.
.macro NARROW_TO_NEAREST
  shr $temp, $value, 23
  max $temp, $temp, LEAST_NORMAL
  WITH_CONSTANT mul, $temp, $temp, ((1 << 23) + (1 << 10))
  WITH_CONSTANT add, $temp, $temp, ((13 << 23) - (LEAST_NORMAL << 10))
  ADD_TO_POWER
  atom $value, $a0
.endm

.macro NARROW_BY_INCREMENT mode
  // Lowering the exponent rebiases a normal half, and leaves a denormal one its significand.
  WITH_CONSTANT sub, $temp, $value, HIDDEN
  max $temp, $temp, 0
  WITH_CONSTANT min, $temp, $temp, ((LEAST_NORMAL - 1) << 23)
  WITH_CONSTANT and, $temp, $temp, EXPONENT
  sub $value, $value, $temp
  // From 13 bits are dropped for a normal half, up to 25 for anything under half a step.
  shr $kept, $temp, 23
  add $kept, $kept, (32 - 13 - (LEAST_NORMAL - 1))
  max $kept, $kept, (32 - 25)
  ADD_INCREMENT \mode
  sub $temp, 32, $kept
  shr $value, $value, $temp
  WITH_CONSTANT cmpeq, $temp, $size, INFINITY
  WITH_CONSTANT movnz, $value, $temp, HALF_INFINITY
.endm

// The magnitude of the next float as a half, in the low bits of $value, and its sign in $x.
.macro NARROW mode
  LOAD $x, $in1
  WITH_CONSTANT and, $size, $x, MAGNITUDE
  // Just under 2^16, which is the largest half or infinity as the mode requires.
  WITH_CONSTANT min, $value, $size, 0x477FFFFF
.ifc \mode, RN
  NARROW_TO_NEAREST
.else
  NARROW_BY_INCREMENT \mode
.endif
  ldconst $k, INFINITY
  cmpult $temp, $k, $size
  WITH_CONSTANT movnz, $value, $temp, HALF_NAN
  xor $x, $x, $size
.endm

.macro NARROW_PAIR mode
  NARROW \mode
  WITH_CONSTANT and, $pair, $value, 0xFFFF
  shr $x, $x, 16
  or $pair, $pair, $x
  NARROW \mode
  shl $value, $value, 16
  or $value, $value, $x
  or $pair, $pair, $value
  STORE $pair
.endm

.macro FLOAT_TO_HALF mode
  ENTRY FloatToHalf___\mode
.Lnarrow_\mode:
  SLICE OUT, 1
  POINTER $in1, IN, 2
  BEGIN_WORDS 1
  REPEAT NARROW_PAIR \mode
  END_WORDS
  exitz $mzero
.endm

FLOAT_TO_HALF RN
FLOAT_TO_HALF RZ
FLOAT_TO_HALF RA
FLOAT_TO_HALF RU
FLOAT_TO_HALF RD

// The RND field of FP_CTL cannot be changed from nearest-even.
ENTRY FloatToHalf___Current
  bri .Lnarrow_RN
