// Noise for stochastic rounding: fractions of one step, in 32-bit fixed point.
//
// A sample is a quantile of its distribution, taken at a uniform point of an interval. So a
// truncated density is the plain one over a shorter interval, and nothing is drawn twice.

#include "common.h"

#define OUT 0
#define QUANTILE_START 2
#define QUANTILE_WIDTH 3
#define OFFSET 4
#define SCALE 5
#define LOWEST 6
#define HIGHEST 7
// The one parameter of Bernoulli noise.
#define PROBABILITY 2

#define ONE 0x3F800000
#define ONE_HALF 0x3F000000
#define POWER(exponent) ((127 + (exponent)) << 23)

#define sample a0
#define operand a1
// The probability of the nearer tail, and a word whose sign says which tail that is.
#define tail a2
#define side a3
#define is_whole a3

.macro FLOAT_CONSTANT operation, register, constant
  ldconst $operand, \constant
  \operation \register, \register, $operand
.endm

.macro FLOAT_FIELD operation, word
  FIELD $operand, \word
  \operation $sample, $sample, $operand
.endm

// A multiple of 2^-24 that is at least 0 and under 1.
.macro RANDOM_FRACTION
  urand32 $sample
  atom $k, $sample
  shr $k, $k, 8
  MTOA $sample, $k
  f32fromi32 $sample, $sample
  FLOAT_CONSTANT f32mul, $sample, POWER(-24)
.endm

.macro HORNER sum, coefficient
  f32mul \sum, \sum, $sample
  FLOAT_CONSTANT f32add, \sum, \coefficient
.endm

// The natural logarithm of $sample, which is a normal positive float. Unlike f32ln, this runs in
// the host's vectors. The sample is 2^e (1 + s) / (1 - s) for a small s, which a series serves.
.macro LOGARITHM
  atom $m6, $sample
  WITH_CONSTANT sub, $m7, $m6, 0x3F3504F3  // The square root of one half
  shrs $m7, $m7, 23
  shl $k, $m7, 23
  sub $m6, $m6, $k
  MTOA $a4, $m6
  ldconst $operand, ONE
  f32add $a5, $a4, $operand
  f32sub $a4, $a4, $operand
  f32div $a4, $a4, $a5
  f32mul $sample, $a4, $a4
  ldconst $a5, 0x3E924925  // 2/7
  HORNER $a5, 0x3ECCCCCD  // 2/5
  HORNER $a5, 0x3F2AAAAB  // 2/3
  HORNER $a5, POWER(1)
  f32mul $a4, $a4, $a5
  MTOA $sample, $m7
  f32fromi32 $sample, $sample
  FLOAT_CONSTANT f32mul, $sample, 0x3F317218  // ln 2
  f32add $sample, $sample, $a4
.endm

// Each of these three turns $tail into the magnitude of the quantile.

// Odeh and Evans' rational approximation, which is good to a float's precision.
.macro NORMAL
  mov $sample, $tail
  LOGARITHM
  FLOAT_CONSTANT f32mul, $sample, (SIGN | POWER(1))
  f32sqrt $sample, $sample
  ldconst $a4, 0xB83E4576  // -0.453642210148e-4
  HORNER $a4, 0xBCA74E64  // -0.0204231210245
  HORNER $a4, 0xBEAF3A5B  // -0.342242088547
  HORNER $a4, 0xBF800000  // -1
  HORNER $a4, 0xBEA4FBA6  // -0.322232431088
  ldconst $a5, 0x3B7CB61F  // 0.0038560700634
  HORNER $a5, 0x3DD40B9A  // 0.103537752850
  HORNER $a5, 0x3F07F666  // 0.531103462366
  HORNER $a5, 0x3F16AD48  // 0.588581570495
  HORNER $a5, 0x3DCB7735  // 0.0993484626060
  f32div $a4, $a4, $a5
  f32add $sample, $sample, $a4
.endm

.macro LAPLACE
  f32add $sample, $tail, $tail
  LOGARITHM
.endm

.macro LOGISTIC
  ldconst $sample, ONE
  f32sub $sample, $sample, $tail
  f32div $sample, $sample, $tail
  LOGARITHM
.endm

// Replaces $sample by that quantile of a distribution that is symmetric about zero.
.macro QUANTILE magnitude
  ldconst $operand, ONE_HALF
  f32sub $side, $sample, $operand
  ldconst $tail, ONE
  f32sub $tail, $tail, $sample
  f32min $tail, $tail, $sample
  FLOAT_CONSTANT f32max, $tail, POWER(-64)
  \magnitude
  andc $sample, $sample, SIGN
  and $side, $side, SIGN
  or $sample, $sample, $side
.endm

// With `squash` the logistic function is applied last.
.macro SAMPLE magnitude, squash
  RANDOM_FRACTION
  FLOAT_FIELD f32mul, QUANTILE_WIDTH
  FLOAT_FIELD f32add, QUANTILE_START
.ifnc \magnitude, UNIFORM
  QUANTILE \magnitude
.endif
  FLOAT_FIELD f32mul, SCALE
  FLOAT_FIELD f32add, OFFSET
.if \squash
  f32sigm $sample, $sample
.endif
  FLOAT_FIELD f32max, LOWEST
  FLOAT_FIELD f32min, HIGHEST
  // The conversion does not saturate, so a mask turns a whole step into the largest fraction.
  f32max $sample, $sample, $azero
  ldconst $operand, ONE
  f32cmpge $is_whole, $sample, $operand
  andc $sample, $sample, $is_whole
  FLOAT_CONSTANT f32mul, $sample, POWER(32)
  f32toui32 $sample, $sample
  or $sample, $sample, $is_whole
  STORE $sample
.endm

// Nothing with the given probability, and else the largest fraction.
.macro DRAW_Bernoulli
  RANDOM_FRACTION
  FLOAT_FIELD f32cmpge, PROBABILITY
  STORE $sample
.endm

.macro DRAW_Uniform
  SAMPLE UNIFORM, 0
.endm

.macro DRAW_Normal
  SAMPLE NORMAL, 0
.endm

.macro DRAW_Laplace
  SAMPLE LAPLACE, 0
.endm

.macro DRAW_Logistic
  SAMPLE LOGISTIC, 0
.endm

.macro DRAW_LogitNormal
  SAMPLE NORMAL, 1
.endm

.macro NOISE name, density
  ENTRY \name
  SLICE OUT, 2
  REPEAT DRAW_\density
  exitz $mzero
.endm
