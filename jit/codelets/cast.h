// The templates of the casts. gfloat.h rounds one magnitude; this file feeds it, and deals with
// signs, NaNs and the types of arrays.
//
// An input is `half`, `bfloat`, `float` or `double`. So is an output, or else `code8`, `code16` or
// `code32`. A half gives halves or floats, a bfloat gives bfloats or floats, and so on.

#include "gfloat.h"

// The binary logarithm of each type's size.
.set .Lsize_code8, 0
.set .Lsize_code16, 1
.set .Lsize_half, 1
.set .Lsize_bfloat, 1
.set .Lsize_code32, 2
.set .Lsize_float, 2
.set .Lsize_double, 3

// The lanes of the word that is being made.
#define LANES (FREE_CAST_SCRATCH + 0)
// The bits that a half's NaN loses to become infinity, if that is what an overflow gives.
#define LOST_TO_INFINITY (FREE_CAST_SCRATCH + 1)

// The difference between the biases of a double and of a float.
#define DOUBLE_BIAS (1023 - 127)
#define DOUBLE_INFINITY 0x7FF00000
#define HALF_SIGNS 0x80008000
#define BOTH_HALVES 0x00010001

// Noise

// Each element's noise is a word that is given, or two elements share one that is drawn.
#define NO_NOISE 0
#define GIVEN_NOISE 1
#define SHARED_NOISE 2
// The words that the last would draw for floats are given.
#define GIVEN_SHARED_NOISE 3
#define noise_pointer m2

#define ALL_RANDOM_BITS 24

// A word of noise times this has top bits that are independent of the word's own.
#define REMIX 0x10001

.macro NEXT_NOISE
  LOAD $noise, $noise_pointer
.endm

// The noise of each of two elements that will replace the word that they share.
.macro SHARED_NOISE_1
  ld32 $noise, $out, $mzero, 0
.endm

.macro SHARED_NOISE_0
  SHARED_NOISE_1
  WITH_CONSTANT mul, $noise, $noise, REMIX
.endm

.macro TWO_RANDOM_WORDS
  urand64 $a0:1
  st64step $a0:1, $mzero, $in3+=, 1
.endm

.macro STORE_REMIXED register
  atom $x, \register
  WITH_CONSTANT mul, $x, $x, REMIX
  st32step $x, $mzero, $noise_pointer+=, 1
.endm

.macro FOUR_WORDS_OF_NOISE
  TWO_RANDOM_WORDS
  STORE_REMIXED $a0
  STORE_REMIXED $a1
.endm

// The output holds the noise until the results replace it. Random bits are the dearest part of a
// cast, so two elements share a word, and each has 16 leading bits of its own. Floats take the words
// that are drawn, and then the same remixed.
.macro DRAW_NOISE output
  mov $size, $count
  mov $in3, $out
.ifc \output, float
  add $k, $size, 1
  shr $k, $k, 1
  shl $k, $k, 2
  add $noise_pointer, $out, $k
  shr $count, $size, 2
  brz $count, .Lrest\@
  REPEAT FOUR_WORDS_OF_NOISE
.Lrest\@:
  and $temp, $size, 3
  brz $temp, .Ldrawn\@
  urand64 $a0:1
  st32step $a0, $mzero, $in3+=, 1
  add $temp, $temp, -1
  brz $temp, .Ldrawn\@
  STORE_REMIXED $a0
  add $temp, $temp, -1
  brz $temp, .Ldrawn\@
  st32step $a1, $mzero, $in3+=, 1
.Ldrawn\@:
  mov $noise_pointer, $out
.else
  shr $count, $size, 1
  brz $count, .Lrest\@
  REPEAT TWO_RANDOM_WORDS
.Lrest\@:
  and $temp, $size, 1
  brz $temp, .Ldrawn\@
  urand32 $a0
  st32step $a0, $mzero, $in3+=, 1
.Ldrawn\@:
.endif
  mov $count, $size
.endm

// Inputs. Each leaves the next element's sign in $x, and its magnitude as a float in $size.

.macro TAKE_FLOAT kind
  WITH_CONSTANT and, $size, $x, MAGNITUDE
.ifc \kind, general
  SPLIT_FLOAT
.endif
.endm

.macro READ_float kind
  LOAD $x, $in1
  TAKE_FLOAT \kind
.endm

.macro READ_half kind
  LOAD_WIDENED
  TAKE_FLOAT \kind
.endm

.macro READ_bfloat kind
  ldz16step $x, $mzero, $in1+=, 1
  shl $x, $x, 16
  TAKE_FLOAT \kind
.endm

// Only the general kind takes a double, whose words stay in $a2:3. $size is right only as far as
// telling what is normal, infinite or NaN, and is negative far below float's range.
.macro READ_double kind
  ld64step $a2:3, $mzero, $in1+=, 1
  atom $x, $a3
  atom $fraction, $a2
  shr $value, $fraction, 29
  shl $fraction, $fraction, 3
  shr $fraction, $fraction, 1
  shl $temp, $x, 12
  shr $temp, $temp, 9
  or $value, $value, $temp

  shl $kept, $x, 1
  shr $kept, $kept, 21
  add $exponent, $kept, -DOUBLE_BIAS
  max $exponent, $exponent, -100
  min $size, $exponent, 254
  shl $size, $size, 23
  min $exponent, $exponent, 255
  or $temp, $value, $fraction
  min $temp, $temp, 1
  shl $temp, $temp, 22
  or $temp, $temp, INFINITY
  cmpeq $k, $kept, 0x7FF
  movnz $size, $k, $temp
  min $kept, $kept, 1
  shl $kept, $kept, 23
  or $value, $value, $kept
.endm

// Results. Each turns a rounded magnitude into the result, with its sign.

// Adds the sign in $x, given in $temp something that is zero only for a result of no magnitude.
.macro ADD_SIGN
  FETCH $kept, ZERO_SIGN_BIT
  WITH_SAVED movnz, $kept, $temp, SIGN_BIT
  and $kept, $kept, $x
  xor $value, $value, $kept
.endm

.macro FINISH_values mode
  OVERFLOW \mode, LARGEST
  WITH_SAVED and, $kept, $size, NAN_KEPT
  WITH_SAVED or, $kept, $kept, NAN_BITS
  FETCH $k, GREATEST_ROUNDED
  cmpslt $temp, $k, $size
  movnz $value, $temp, $kept
  mov $temp, $value
  ADD_SIGN
.endm

.macro FINISH_codes mode
  OVERFLOW \mode, LARGEST_CODE
  FETCH $kept, LARGEST_CODE
  add $kept, $kept, 1
  FETCH $k, GREATEST_ROUNDED
  cmpslt $temp, $k, $size
  movnz $value, $temp, $kept
  ldconst $k, INFINITY
  cmpslt $temp, $k, $size
  WITH_SAVED movnz, $value, $temp, NAN_BITS
  SIGN_DISTANCE $k
  shr $x, $x, $k
  FETCH $temp, SIGN_BIT
  add $temp, $temp, -1
  and $temp, $temp, $value
  ADD_SIGN
.endm

.macro ELEMENT input, result, mode, kind, draw
  READ_\input \kind
  ROUND_\kind \mode, \result, \draw
  FINISH_\result \mode
.endm

// Puts $value in a lane of a word, and stores the word after its last lane.
.macro PACK lane, bits
.if \lane > 0
  shl $value, $value, (\lane * \bits)
  WITH_SAVED or, $value, $value, LANES
.endif
.if (\lane + 1) * \bits < 32
  SAVE $value, LANES
.else
  STORE $value
.endif
.endm

// Outputs. Each is the body of a loop, which writes one element or one word of them.

.macro WRITE_float input, mode, kind, source
  ELEMENT \input, values, \mode, \kind, NEXT_NOISE
  STORE $value
.endm

.macro BFLOAT_LANE lane, input, mode, kind, source
.if \source == SHARED_NOISE
  ELEMENT \input, values, \mode, \kind, SHARED_NOISE_\lane
.else
  ELEMENT \input, values, \mode, \kind, NEXT_NOISE
.endif
  shr $value, $value, 16
  PACK \lane, 16
.endm

.macro WRITE_bfloat input, mode, kind, source
  BFLOAT_LANE 0, \input, \mode, \kind, \source
  BFLOAT_LANE 1, \input, \mode, \kind, \source
.endm

.macro WRITE_double input, mode, kind, source
  ELEMENT \input, values, \mode, \kind, NEXT_NOISE
  // A denormal float is a whole number of units, and converting that number makes it normal.
  WITH_CONSTANT and, $kept, $value, MAGNITUDE
  xor $x, $value, $kept
  MTOA $a0, $kept
  f32fromi32 $a0, $a0
  atom $value, $a0
  ldconst $dropped, ((DOUBLE_BIAS - 149) << 20)
  shr $temp, $kept, 23
  movnz $value, $temp, $kept
  WITH_CONSTANT movnz, $dropped, $temp, (DOUBLE_BIAS << 20)
  cmpeq $temp, $temp, 255
  WITH_CONSTANT movnz, $dropped, $temp, (DOUBLE_INFINITY - (INFINITY >> 3))
  shr $temp, $value, 3
  add $temp, $temp, $dropped
  or $temp, $temp, $x
  movnz $x, $kept, $temp
  shl $value, $value, 29
  // A NaN that is kept has all its bits.
  ldconst $k, INFINITY
  cmpslt $temp, $k, $size
  WITH_SAVED and, $temp, $temp, NAN_KEPT
  atom $k, $a2
  movnz $value, $temp, $k
  atom $k, $a3
  movnz $x, $temp, $k
  STORE $value
  STORE $x
.endm

.macro CODE_LANE lane, bits, input, mode, kind
  ELEMENT \input, codes, \mode, \kind, NEXT_NOISE
  PACK \lane, \bits
.endm

.macro WRITE_code8 input, mode, kind, source
  CODE_LANE 0, 8, \input, \mode, \kind
  CODE_LANE 1, 8, \input, \mode, \kind
  CODE_LANE 2, 8, \input, \mode, \kind
  CODE_LANE 3, 8, \input, \mode, \kind
.endm

.macro WRITE_code16 input, mode, kind, source
  CODE_LANE 0, 16, \input, \mode, \kind
  CODE_LANE 1, 16, \input, \mode, \kind
.endm

.macro WRITE_code32 input, mode, kind, source
  CODE_LANE 0, 32, \input, \mode, \kind
.endm

// Halves go through the IPU's conversions, which are exact for every finite value of a format that
// fits in half. They give no infinity, so NaN stands for it on the way.
.macro DESCRIBE_HALVES
  FETCH $value, OVERFLOWED
  WITH_CONSTANT cmpeq, $temp, $value, INFINITY
  WITH_CONSTANT movnz, $value, $temp, (INFINITY | QUIET)
  SAVE $value, OVERFLOWED
  WITH_CONSTANT mul, $temp, $temp, (0x3FF * BOTH_HALVES)
  SAVE $temp, LOST_TO_INFINITY
.endm

.macro HALF_LANE register, lane, mode, kind, source
  atom $x, \register
  TAKE_FLOAT \kind
.if \source == SHARED_NOISE
  ROUND_\kind \mode, values, SHARED_NOISE_\lane
.else
  ROUND_\kind \mode, values, NEXT_NOISE
.endif
  OVERFLOW \mode, LARGEST
  MTOA \register, $value
.endm

// Adds $temp to two magnitudes. Where one carries, $temp gets its sign bit and $kept its other bits.
.macro MARK_HALVES magnitudes
  add $temp, $temp, \magnitudes
  WITH_CONSTANT and, $temp, $temp, HALF_SIGNS
  shr $kept, $temp, 15
  sub $kept, $temp, $kept
.endm

// A sign bit that is in scratch, as that of both halves.
.macro FETCH_HALF_SIGNS register, word
  FETCH \register, \word
  shr $k, \register, 16
  or \register, \register, $k
.endm

.macro WRITE_half input, mode, kind, source
  LOAD $a4, $in1
  f16v2tof32 $a2:3, $a4
  HALF_LANE $a2, 0, \mode, \kind, \source
  HALF_LANE $a3, 1, \mode, \kind, \source
  f32v2tof16 $a0, $a2:3
  atom $value, $a0
  ldconst $temp, (0x400 * BOTH_HALVES)
  MARK_HALVES $value
  WITH_SAVED and, $kept, $kept, LOST_TO_INFINITY
  andc $value, $value, $kept

  // The rest is FINISH_values, on both halves at once.
  atom $x, $a4
  WITH_CONSTANT andc, $size, $x, HALF_SIGNS
  FLAG $temp, INFINITIES
  add $temp, $temp, 0x3FF
  WITH_CONSTANT mul, $temp, $temp, BOTH_HALVES
  MARK_HALVES $size
  WITH_SAVED and, $size, $size, NAN_KEPT
  BLEND $value, $size, $kept
  FETCH_HALF_SIGNS $kept, NAN_BITS
  and $temp, $temp, $kept
  xor $x, $x, $temp
  WITH_CONSTANT add, $temp, $value, (0x7FFF * BOTH_HALVES)
  FETCH_HALF_SIGNS $kept, ZERO_SIGN_BIT
  or $temp, $temp, $kept
  and $x, $x, $temp
  WITH_CONSTANT and, $x, $x, HALF_SIGNS
  or $value, $value, $x
  STORE $value
.endm

// Entries

.macro CAST_LOOP input, output, mode, kind, source
  REPEAT WRITE_\output \input, \mode, \kind, \source
.if .Lsize_\output < 2
  END_WORDS
.endif
  exitz $mzero
.endm

// Puts in $temp whether the narrow kind serves. It is too coarse for GIVEN_NOISE.
.macro NARROW_SERVES mode
  FETCH $temp, IS_NARROW
.ifc \mode, RN
  FETCH $kept, LEAST_EXPONENT
  WITH_SAVED cmpeq, $kept, $kept, NORMAL_EXPONENT
  andc $temp, $temp, $kept
.endif
.ifc \mode, SR
  FIELD $k, RANDOM_BITS
  cmpult $k, $k, ALL_RANDOM_BITS
  andc $temp, $temp, $k
.endif
.endm

// `describe` is values or codes. The loop is reached through a register, so that a compiler sees
// only the one that runs.
.macro CAST name, input, output, mode, source, describe=values
  ENTRY \name
  .set .Lhas_short, (.Lsize_\input < 3)
  .set .Lhas_narrow, (.Lsize_\input < 3 && \source != GIVEN_NOISE)
.if \source == NO_NOISE
  add $last_fields, $mvertex_base, (NAN_ON_OVERFLOW + 1)
.elseif \source == SHARED_NOISE
  add $last_fields, $mvertex_base, (4 * (RANDOM_BITS + 1))
  DESCRIBE_NOISE
.else
  add $last_fields, $mvertex_base, (4 * (NOISE + 1))
  DESCRIBE_NOISE
.endif
  call $m4, .Ldescribe_\describe
.ifc \output, half
  .set .Lhas_short, 0
  DESCRIBE_HALVES
.endif
  SLICE OUT, .Lsize_\output
  POINTER $in1, IN, .Lsize_\input
.if \source == GIVEN_NOISE || \source == GIVEN_SHARED_NOISE
  POINTER $noise_pointer, NOISE, 2
.endif
.if .Lsize_\output < 2
  BEGIN_WORDS .Lsize_\output
.endif
.if \source == SHARED_NOISE
  DRAW_NOISE \output
.endif

  setzi $value, .Lgeneral\@
.if .Lhas_short
  FETCH $temp, IS_SHORT_FLOAT
  setzi $k, .Lshort\@
  movnz $value, $temp, $k
.endif
.if .Lhas_narrow
  NARROW_SERVES \mode
  setzi $k, .Lnarrow\@
  movnz $value, $temp, $k
.endif
.if \source != NO_NOISE
  FETCH $temp, ROUNDED_OFF
  setzi $k, .Lgeneral\@
  movnz $value, $temp, $k
.endif
  br $value

.if .Lhas_short
.Lshort\@:
  CAST_LOOP \input, \output, \mode, short, \source
.endif
.if .Lhas_narrow
.Lnarrow\@:
  CAST_LOOP \input, \output, \mode, narrow, \source
.endif
.Lgeneral\@:
  CAST_LOOP \input, \output, \mode, general, \source
.endm

// Draws the noise of a cast to floats, for the vertex that takes GIVEN_SHARED_NOISE.
.macro DRAW name, output
  ENTRY \name
  SLICE 0, 2
  DRAW_NOISE \output
  exitz $mzero
.endm

// Rounds to nearest-even, and gives codes.
.macro ENCODE name, input, output
  CAST \name, \input, \output, RN, NO_NOISE, codes
.endm

// With no denormals, their codes stand for zero.
.macro DECODE_ELEMENT input
.if .Lsize_\input == 0
  ldz8step $x, $mzero, $in1+=, 1
.elseif .Lsize_\input == 1
  ldz16step $x, $mzero, $in1+=, 1
.else
  LOAD $x, $in1
.endif
  WITH_SAVED andc, $size, $x, SIGN_BIT
  mov $value, $size
  WITH_SAVED cmpult, $temp, $size, LEAST_CODE
  movnz $value, $temp, $mzero
  CODE_TO_VALUE
  FETCH $kept, LARGEST_CODE
  cmpult $temp, $kept, $size
  WITH_CONSTANT movnz, $value, $temp, INFINITY
  FLAG $temp, INFINITIES
  add $kept, $kept, $temp
  cmpult $temp, $kept, $size
  ldconst $dropped, (INFINITY | QUIET)
  movnz $value, $temp, $dropped
  // The sign bit alone is NaN if zero has no sign.
  WITH_SAVED cmpeq, $temp, $x, SIGN_BIT
  FETCH $k, ZERO_SIGN_BIT
  movnz $temp, $k, $mzero
  movnz $value, $temp, $dropped
  xor $x, $x, $size
  SIGN_DISTANCE $k
  shl $x, $x, $k
  or $value, $value, $x
  STORE $value
.endm

.macro DECODE name, input
  ENTRY \name
  add $last_fields, $mvertex_base, (NAN_ON_OVERFLOW + 1)
  call $m4, .Ldescribe_codes
  SLICE OUT, 2
  POINTER $in1, IN, .Lsize_\input
  REPEAT DECODE_ELEMENT \input
  exitz $mzero
.endm

.Ldescribe_values:
  DESCRIBE_VALUES
  br $m4

.Ldescribe_codes:
  DESCRIBE_CODES
  br $m4
