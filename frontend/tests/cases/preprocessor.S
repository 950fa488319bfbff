//--- a dollar is not part of a name
#define count m3
#define pair a0:   1
$count, $pair, count$count, .text.count   // text: $m3, $a0: 1, m3$m3, .text.m3

//--- no blank is ever added
#define NAME(type, rest) op_##type##_x_ ## rest
#define JOIN(a, b) a b
#define MINUS -
#define X m1
NAME(\T\(), \U\())        // text: op_\T\()_x_\U\()
$\X                       // text: $\m1
-MINUS-MINUS              // text: ----
NAME(,)end                // text: op__x_end
JOIN(1,2)                 // text: 1 2

//--- arguments expand first, except beside # and ##
#define ONE 1
#define GLUE(a, b) a ## b
#define GLUE_VALUES(a, b) GLUE(a, b)
#define QUOTE(a) # a
#define x1 again
GLUE(x, ONE)              // text: xONE
GLUE_VALUES(x, ONE)       // text: again
QUOTE(ONE  "a\n")         // text: "ONE \"a\\n\""
GLUE((a, b), c)           // text: (a, b)c

//--- a macro does not expand inside itself
#define loop loop + 1
#define ping pong
#define pong ping
#define SAME(x) x
#define f(a) a * g
#define g(a) f(a)
SAME(SAME(loop))          // text: loop + 1
ping pong                 // text: ping pong
f(2)(9)                   // text: 2 * 9 * g

//--- a function-like macro needs its parenthesis
#define F(x) [x]
#define ALIAS F
#define NONE() none
#define SPACED (x) x
F + ALIAS (1) NONE() SPACED   // text: F + [1] none (x) x
F(a                           // text: [a b] c
  b) c

//--- variadic macros
#define ALL(...) <__VA_ARGS__>
#define REST(first, more...) first(0, ## more)
ALL() ALL(a, b)           // text: <> <a, b>
REST(f) REST(f, 1, 2)     // text: f(0) f(0,1, 2)

//--- strings, numbers and comments hide names
#define h gone
#define f gone
"h /* f" 1f 1.5h 'h'      // text: "h /* f" 1f 1.5h 'h'
a/* one
two */b # it's h          // text: a b
# not a directive, but a comment
c '#' "#"                 // text: c '#' "#"

//--- conditionals
#define A 2
#if defined A && defined(A) && !defined B && B == 0 && A == 2
first                     // text: first
#  if 0
#    error skipped
#    if (
#    endif
#  elif A > 1
second                    // text: second
#  elif 1 / 0
#  else
#  endif
#endif
#undef A
#ifdef A
#elifndef A
third                     // text: third
#endif

//--- #if has C's arithmetic
#if 1 + 2 << 3 == 24 && (1 | 2 == 2) == 1 && -8 >> 1 == -4 && (3 > 2) == 1 && 0xFFFFFFFFu > 0
#if (0 ? 1 / 0 : 'a') == 97 && (1 || 1 / 0) && !(0 && 1 % 0)
#if __has_include(<poplar/TileConstants.hpp>) && !__has_include("absent.h")
yes                       // text: yes
#endif
#endif
#endif

//--- predefined macros and stand-ins (ipu21)
#define HEADER "poplar/TileConstants.hpp"
#include HEADER
#include "poplar/AvailableVTypes.h"
__IPU__ __IPU_ARCH_VERSION__ CTXT_WORKERS TSTACC_P1   // text: 1 21 6 1
VECTOR_AVAIL_SCALED_PTR64                             // text: VECTOR_AVAIL_SCALED_PTR64

//--- errors
#define PAIR(a, b) a b
#error no "such" luck                   // error: #error no "such" luck
#include "absent.h"                     // error: cannot find the include file `absent.h` | -I
#include "poplar/StackSizeDef.hpp"      // error: did you mean `poplar/StackSizeDefs.hpp`?
#include absent                         // error: expected a file's name
#define 1 2                             // error: expected a macro's name
#define F(a, a)                         // error: two parameters named `a`
#define F(a b)                          // error: expected `,` or `)`
#if 1 +                                 // error: expected a number or a name
#if 1 / 0                               // error: division by zero
#if defined                             // error: after `defined`
#ifdef X                                // error: has no `#endif`
#else                                   // error: `#else` has no `#if`
#endif                                  // error: `#endif` has no `#if`
PAIR(1)                                 // error: too few arguments for `PAIR`
PAIR(1, 2, 3)                           // error: too many arguments for `PAIR`
PAIR(1,                                 // error: no closing `)`
nop /* open                             // error: no closing `*/`

//--- a branch after #else
#if 0
#else
#elif 1     // error: comes after `#else`
#endif

//--- lines keep their numbers
#define LONG \
  nop
/* two
   lines */ LONG
LONG; \
  LONG
/*
*/ wrong    // error: unknown instruction

//--- a directive in capitals is not passed over as a comment
# IF there is a blank, it is a comment
#DEFINE X 1                     // error: `#DEFINE` is not a directive | write `#define`
#if 0
#ELSE                           // error: `#ELSE` is not a directive
#endif

//--- the place in the source
#define HERE __LINE__
#define JOIN(a, b) a ## b
#define LABEL(n) JOIN(at, n)
#if defined(__FILE__) && HERE > 1
__FILE__                              // text: "preprocessor.S"
#endif
LABEL(__COUNTER__) LABEL(__COUNTER__) // text: at0 at1
