// The comparisons of code that is compiled for strict floating point. The hardware's raise invalid
// operation for any NaN, and these only for a signalling one. They change $m0 to $m2 and $a2.
#include <arch/gc_tile_defines.h>
.section .text.ipujit_compare, "ax"

#define TRUE -1
#define FALSE 0

// Returns `unordered` if $a0 or $a1 is a quiet NaN, and otherwise goes on.
.macro unless_quiet unordered
  add $m0, $mzero, \unordered
  .irp operand, $a0, $a1
    f32class $a2, \operand
    mov $m1, $a2
    cmpeq $m2, $m1, TFPU_CLASS_QNAN
    brnz $m2, .Lreturn
  .endr
.endm

.macro compare relation, unordered
  unless_quiet \unordered
  f32cmp\relation $a2, $a0, $a1
  mov $m0, $a2
  br $lr
.endm

// The comparison is only there for the exception.
.macro test_order unordered
  unless_quiet \unordered
  f32cmpeq $a2, $a0, $a1
  add $m0, $mzero, ~\unordered
  br $lr
.endm

.weak __strict_f32cmp_oeq
__strict_f32cmp_oeq: compare eq, FALSE
.weak __strict_f32cmp_one
__strict_f32cmp_one: compare ne, FALSE
.weak __strict_f32cmp_ogt
__strict_f32cmp_ogt: compare gt, FALSE
.weak __strict_f32cmp_oge
__strict_f32cmp_oge: compare ge, FALSE
.weak __strict_f32cmp_olt
__strict_f32cmp_olt: compare lt, FALSE
.weak __strict_f32cmp_ole
__strict_f32cmp_ole: compare le, FALSE
.weak __strict_f32cmp_ord
__strict_f32cmp_ord: test_order FALSE
.weak __strict_f32cmp_ueq
__strict_f32cmp_ueq: compare eq, TRUE
.weak __strict_f32cmp_une
__strict_f32cmp_une: compare ne, TRUE
.weak __strict_f32cmp_ugt
__strict_f32cmp_ugt: compare gt, TRUE
.weak __strict_f32cmp_uge
__strict_f32cmp_uge: compare ge, TRUE
.weak __strict_f32cmp_ult
__strict_f32cmp_ult: compare lt, TRUE
.weak __strict_f32cmp_ule
__strict_f32cmp_ule: compare le, TRUE
.weak __strict_f32cmp_uno
__strict_f32cmp_uno: test_order TRUE

.Lreturn:
  br $lr
