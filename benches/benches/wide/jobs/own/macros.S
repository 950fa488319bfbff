// What the kernels share. classes.cpp has their classes.

#include "poplar/TileConstants.hpp"

.macro VERTEX name
  .section .text.__runCodelet_\name, "ax"
  .globl __runCodelet_\name
  .type __runCodelet_\name, @function
  .worker
  .align 4
__runCodelet_\name:
.endm

.macro FIELD register, word
  ld32 \register, $mvertex_base, $mzero, \word
.endm

.macro CONSTANT register, value
  setzi \register, \value & 0xFFFFF
  or \register, \register, \value & 0xFFF00000
.endm

// The number of this worker.
.macro WORKER register
  get \register, $WSR
  and \register, \register, 7
.endm

// Repeats the next bundles.
.macro REPEAT count, bundles
  .align 8
  { rpt \count, \bundles - 1; fnop }
.endm
