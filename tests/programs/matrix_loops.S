// AMP and SLIC with real weights: a row too short for a plan, and then one that has a plan.
// run: workers=0 eager=1
#include "poplar/TileConstants.hpp"
.supervisor
main:
  // Small, finite halves, so that a wrong sum is not hidden by a NaN.
  setzi $m0, 0x90000
  ldconst $m1, 0xB7FFB7FF
  setzi $m2, 4095
1:
  ld32 $m3, $mzero, $m0, 0
  and $m3, $m3, $m1
  st32step $m3, $mzero, $m0+=, 1
  brnzdec $m2, 1b
  setzi $m0, 0x90000
  put $CCCSLOAD, $m0
  .set weight, 0
  .rept 32
  ld64putcs weight
  .set weight, weight + 1
  .endr
  setzi $m1, work
  run $m1, $mzero, 0
  sync 2
  br $lr

.macro ROWS
  setzi $m5, 5
  setzi $m3, 1
  setzi $m0, 0x90200
  setzi $m4, 0x92000
3:
  mov $m2, $m5
.endm

.macro STEP mnemonic, flags
  ld64step $a0:1, $mzero, $m0+=, 1
  ld64step $a2:3, $mzero, $m4+=, 1
  \mnemonic $a4:5, $a0:1, $a2:3, \flags
  st64step $a4:5, $mzero, $m1+=, 1
.endm

.worker
work:
  setzi $m1, 0x94000
  ROWS
1:
  .irp phase, 0, 1, 2, 3
  STEP f16v4sisoamp, (TAMP_F16V4_E4_P0+\phase)
  .endr
  brnzdec $m2, 1b
  setzi $m5, 150
  brnzdec $m3, 3b
  ROWS
2:
  STEP f16v4sisoslic, TSLIC_F16V4_1x4_W0
  brnzdec $m2, 2b
  setzi $m5, 150
  brnzdec $m3, 3b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 4388
// loop: vectorised
// loop: vectorised
// loop: vectorised
