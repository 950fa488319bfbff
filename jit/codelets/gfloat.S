// The casts that can be run by name. `cast` assembles any other from the same templates.

#include "cast.h"

// The names for Gfloat16 and for Gfloat32 are one code where their types are the same.
.macro NAMED_CAST class, arguments, input, output, mode, source
.ifc \input, float
  ENTRY CastToGfloat32\class\()___\arguments
.endif
  CAST CastToGfloat16\class\()___\arguments, \input, \output, \mode, \source
.endm

.macro CASTS input, output
.irp mode, RN, RZ, RA, RU, RD
  NAMED_CAST , \input\()_\output\()_\mode, \input, \output, \mode, NO_NOISE
.endr
  NAMED_CAST Sr, \input\()_\output, \input, \output, SR, SHARED_NOISE
  NAMED_CAST WithNoise, \input\()_\output, \input, \output, SR, GIVEN_NOISE
.endm

CASTS half, half
CASTS half, float
CASTS float, float
CAST CastToGfloat32___double_double_RN, double, double, RN, NO_NOISE

ENCODE EncodeGfloat___float_unsigned_char, float, code8
DECODE DecodeGfloat___unsigned_char, code8
