// C += A W, a tile of weights at a time, so that each loop of the matrix unit is a few rows long.
//
// C is [panel][row][16], in interleaved memory, and A is [panel][row][32 bytes]. W has a tile of
// [16][32 bytes] for each panel of C and of A. The state has the addresses of A, C and W, the panels
// of A and of C, and each worker's rows, which are three or more.

// One phase of the unit, beside a memory access. Results take turns in two pairs, and each is stored
// as it is replaced, which keeps the store out of the bank of the load.
.macro PHASE access, amp, input, out
  .set flags, TAMP_F32_E4_P0 + step % phases
  .set steps_input, step + 1 >= phases && (step + 2) % (phases / 4) == 0
  // A stride of 1 takes a field of $mzero.
  .set stride, (steps_input == 0) & 1
  .ifc \access, load_both
  { ld2x64pace $a0:1, $a2:3, $m0:1+=, $mzero, stride; \amp \out, \input, $a2:3, flags }
  .endif
  .ifc \access, load_both_and_store
  { ld2xst64pace $a0:3, \out, $m0:1+=, $mzero, stride; \amp \out, \input, $a2:3, flags }
  .endif
  .ifc \access, load_input_and_store
  { ldst64pace $a0:1, \out, $m0:1+=, $mzero, stride; \amp \out, \input, $a2:3, flags }
  .endif
  .ifc \access, store
  { st64pace \out, $m0:1+=, $mzero, 0; \amp \out, \input, $a2:3, flags }
  .endif
  .set step, step + 1
.endm

.macro PHASES count, access, amp, even_input, odd_input
  .rept \count
  .if step % 2 == 0
  PHASE \access, \amp, \even_input, $a4:5
  .else
  PHASE \access, \amp, \odd_input, $a6:7
  .endif
  .endr
.endm

// A row's partial sums go in one row before its inputs, and its results come out one row after.
.macro PRODUCT name, row_phases, amp, even_input, odd_input
  .set phases, \row_phases
  .section .text.__runCodelet_\name, "ax"
  .globl __runCodelet_\name
  .type __runCodelet_\name, @function
  .supervisor
  .align 4
__runCodelet_\name:
  add $sp, $sp, -16
  ld32 $m1, $m0, $mzero, 1
  ld32 $m2, $m0, $mzero, 2
  put $CCCSLOAD, $m2
  ld32 $m2, $m0, $mzero, 4
  ld32 $m3, $m0, $mzero, 5
  st32 $m3, $sp, $mzero, 2
  mul $m3, $m3, 6 * 32
  setzi $m6, 5f
  bri 4f
1:
  ld32 $m4, $m0, $mzero, 0
  ld32 $m5, $m0, $mzero, 3
  st32 $m1, $sp, $mzero, 1
  bri 3f
2:
  st32 $m4, $sp, $mzero, 0
  // The two sets of units take turns at pairs of channels.
  .set word, 0
  .rept 64
  .set channel, word / 4
  ld64putcs 4 * (channel / 2 % 2 * 8 + channel / 4 * 2 + channel % 2) + word % 4
  .set word, word + 1
  .endr
  runall $m6, $sp, 0
  add $m4, $m4, $m3
  sync TEXCH_SYNCZONE_LOCAL
3:
  brnzdec $m5, 2b
  mul $m4, $m3, phases / 4
  add $m1, $m1, $m4
4:
  brnzdec $m2, 1b
  add $sp, $sp, 16
  br $lr

  .worker
5:
  WORKER $m4
  FIELD $m5, 2
  mul $m4, $m4, $m5
  FIELD $m2, 0
  mul $m6, $m4, 32
  add $m2, $m2, $m6
  FIELD $m3, 1
  mul $m6, $m4, 8 * phases
  add $m3, $m3, $m6
  tapack $m0:1, $m2, $m3, $m3
  add $m5, $m5, -3
  ld2x64pace $a0:1, $a2:3, $m0:1+=, $mzero, 1
  .set step, 0
  PHASES 2 * phases + 2, load_both, \amp, \even_input, \odd_input
  REPEAT $m5, phases
  PHASES phases, load_both_and_store, \amp, \even_input, \odd_input
  PHASES phases - 3, load_both_and_store, \amp, \even_input, \odd_input
  PHASES phases, load_input_and_store, \amp, \even_input, \odd_input
  PHASES phases + 1, store, \amp, \even_input, \odd_input
  st64pace $a4:5, $m0:1+=, $mzero, 0
  st64pace $a6:7, $m0:1+=, $mzero, 0
  exitz $mzero
.endm

PRODUCT ProductHalf, 4, f16v4hihov4amp, $a0:1, $a0:1
PRODUCT ProductFloat, 8, f32sisov2amp, $a0, $a1
