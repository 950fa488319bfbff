// Six workers filter rows in place with SLIC. A run is one product unless its results fall on its inputs.
// run: workers=0 arch=ipu2 fp=esr
#include "poplar/TileConstants.hpp"
.supervisor
main:
  // The weights are finite. The inputs and the partial sums may be anything.
  setzi $m0, 0x90000
  ldconst $m1, 0xB7FFB7FF
  setzi $m2, 127
1:
  ld32 $m3, $mzero, $m0, 0
  and $m3, $m3, $m1
  st32step $m3, $mzero, $m0+=, 1
  brnzdec $m2, 1b
  setzi $m0, 0x90000
  put $CCCSLOAD, $m0
  .set weight, 0
  .rept 64
  ld64putcs weight
  .set weight, weight + 1
  .endr
  setzi $m1, work
  runall $m1, $m0, 0x100
  sync 2
  br $lr

#define SLIC f16v4hihov4slic $a4:5, $a0:1, $a2:3, TSLIC_F16V4_1x2_W0
#define INPUT ld64step $a0:1, $mzero, $m0+=, 1
#define PARTIAL ld64step $a2:3, $mzero, $m1+=, 1
#define RESULT st64step $a4:5, $mzero, $m2+=, 1

.worker
filter:
  .rept 2
  INPUT
  PARTIAL
  SLIC
  .endr
  .align 8
  { rpt $m3, 3; fnop }
  { INPUT; fnop }
  { PARTIAL; fnop }
  { nop; SLIC }
  { RESULT; fnop }
  INPUT
  .rept 2
  SLIC
  RESULT
  .endr
  br $lr

.macro RUN iterations, results
  add $m0, $mvertex_base, 0x2000
  add $m1, $mvertex_base, 0x4000
  add $m2, $mvertex_base, \results
  setzi $m3, \iterations
  call $lr, filter
.endm

work:
  RUN 40, 0x4000
  RUN 3, 0x4000
  RUN 40, 0x2000
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 126
// product rows: 282
// loop: vectorised
// loop: vectorised
// loop: vectorised
// loop: vectorised
