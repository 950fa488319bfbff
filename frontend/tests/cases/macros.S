//--- commas or blanks part arguments
.macro three a b, c=7
  .byte \a, \b, \c
.endm
three 1, 2, 3           // bytes: 01 02 03
three 1 2               // bytes: 01 02 07
three 1 + 2 4 * 2 (9 - 1)   // bytes: 03 08 08
three 4 -1 5            // bytes: 03 05 07
three "1, 2" 3          // bytes: 01 02 03 07
three c=1, a=2, b=3     // bytes: 02 03 01
three 1 , 2 ,           // bytes: 01 02 07

//--- an argument may be a mnemonic, an instruction, or nothing
.macro apply op, extra=fnop
  \op $m0, $m1, 2
  \extra
.endm
.macro bundled main:vararg
  { \main; fnop }
.endm
apply add ""            // => add $m0, $m1, 2
apply mul               // => mul $m0, $m1, 2 | fnop
apply shl "nop; fnop"   // => shl $m0, $m1, 2 | nop | fnop
bundled add $m2, $m2, 1 // => { add $m2, $m2, 1; fnop }

//--- names are pasted and numbered
.macro spin name
\name\()_\@: bri \name\()_\@
.endm
spin a                  // => bri 0x4c000
spin a                  // => bri 0x4c004
bri a_0                 // => bri 0x4c000

//--- macros recurse, define macros, and leave early
.macro count n
  .ifeq \n
    .exitm
  .endif
  count \n - 1
  .byte \n
.endm
count 3                 // bytes: 01 02 03
.macro make name, value
  .macro \name more
    .byte \value + \more
  .endm
.endm
make nine, 9
nine 1                  // bytes: 0a
.purgem nine
make nine, 4
nine 1                  // bytes: 05

//--- loops
n = 0
.rept 2
  .irp step, 1, 16
    n = n + \step
    .byte n             // bytes: 01 11 12 22
  .endr
.endr
.rept 0
  wrong
.endr
.irpc digit, 78
  .byte \digit          // bytes: 07 08
.endr
.end
wrong

//--- tests of text
.macro same a, b
  .ifc \a, \b
    .byte 1
  .else # a comment
    .byte 0
  .endif
.endm
same half , half        // bytes: 01
same half, float        // bytes: 00
same                    // bytes: 01
.ifc "a, b", "a, b"; .byte 2; .endif        // bytes: 02
.ifnc, true, true; .byte 3; .endif          // bytes: 03
.ifb; .byte 4; .endif                       // bytes: 04
.ifnb; wrong; .endif
.ifeqs "x", "x"; .byte 5; .endif            // bytes: 05

//--- tests of numbers and symbols
.if 0
  .if undefined
  .else
    wrong
  .endif
  {
.elseif 2 > 1
  .byte 1               // bytes: 01
.elseif 1 / 0
.else
  wrong
.endif
.irp test, ifeq, ifne, iflt, ifle, ifgt, ifge
  .\test -1
    .byte 1
  .else
    .byte 0
  .endif                // bytes: 00 01 01 01 00 00
.endr
.ifndef later; .byte 2; .endif              // bytes: 02
later:
.ifdef later; .byte 3; .endif               // bytes: 03

//--- a conditional sees the layout
#include "CommonPoplibsMacros.h.S"
FN_WORKER_ENTRY_POINT entry 8
  RPT_ALIGNED_TO entry $m0        // => { rpt $m0, 0; fnop }
1: { nop; fnop }                  // => { nop; fnop }
2: nop                            // => nop
  RPT_ALIGNED_TO entry 3          // => rpt 3, 0
1: { nop; fnop }                  // => { nop; fnop }
2:
FN_SIZE entry

//--- a conditional inside a bundle
{
.if 1
  nop
.else
  add $m0, $m0, 1
.endif
  fnop;
}                       // => { nop; fnop }

//--- errors
.macro pair first:req, second
.endm
pair 1, 2, 3            // error: too many arguments for `pair` | the macro is defined here
pair , 2                // error: needs a value for its parameter `first`
pair 1, secnod=2        // error: did you mean `second`?
pair (1                 // error: no closing `)`
pair "1                 // error: no closing quote
pari x y                // error: unknown instruction or macro `pari` | did you mean `pair`?
.macro pair             // error: already defined | the first definition is here
.macro open             // error: the macro `open` has no `.endm`
.macro m a:vararg, b    // error: must come last
.macro m a:opt          // error: expected `req` or `vararg`
.rept 2                 // error: has no `.endr`
.rept -1                // error: the count of `.rept`
.endm                   // error: `.endm` has no `.macro`
.endr                   // error: `.endr` has no
.exitm                  // error: outside any macro
.purgem pai             // error: did you mean `pair`?
.if 1                   // error: has no `.endif`
.else                   // error: `.else` has no `.if`
.if later; later:       // error: `later` has not been defined
.if 1f - .; 1:          // error: a later label
.ifc one                // error: expected `,`
.error "no\tgood"       // error: .error no good
.alig 8                 // error: did you mean `.align`?
.include "x"            // error: cannot find the include file `x`
DEF_STACK_USAGE 0 f     // error: StackSizeDefs.hpp

//--- an error inside a macro is on the macro's line
.macro inner value
  setzi $m0, \value     // error: not -1 | setzi $m0, -1 | macro `inner` | macro `outer`
.endm
.macro outer
  inner -1
.endm
outer

//--- a label may have the name of a directive
.if: .byte 1            // bytes: 01

//--- .altmacro
.macro pair first, second
  .byte \first
  .ascii "\second"
.endm
.set three, 3
.altmacro
pair %three * 2, %three + 4       // bytes: 06 37
pair <1, 2>, <a!>b>               // bytes: 01 02 61 3e 62
.irp digit, %three - 1
  .ascii "\digit"                 // bytes: 32
.endr
.noaltmacro
pair 0, %three                    // bytes: 00 25 74 68 72 65 65
