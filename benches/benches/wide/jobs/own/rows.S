// Kernels that work along short rows. In the first four, a worker takes every sixth row.

#define source $m0
#define result $m1
#define rows $m2
#define index $m3
#define words $m4
#define words_less_one $m5
#define start $m6
#define from $m7
#define to $m8

// A row has 2^shift elements in each 64-bit word. Leaves `start` at the offset of each row in turn.
.macro EACH_ROW shift
  FIELD source, 0
  FIELD result, 1
  FIELD rows, 2
  FIELD words, 3
  shr words, words, \shift
  add words_less_one, words, -1
  WORKER index
  bri 9f
8:
  mul start, index, words
  shl start, start, 3
.endm

.macro NEXT_ROW
  add index, index, 6
9:
  cmpult from, index, rows
  brnz from, 8b
  exitz $mzero
.endm

.macro CLEAR_ACCUMULATORS scratch
  setzi \scratch, CSR_W_FP_CLR__ZAACC__MASK << CSR_W_FP_CLR__ZAACC__SHIFT
  uput $FP_CLR, \scratch
.endm

// Leaves the sum of four accumulators in $a0, and zeros in them.
.macro SUM_ACCUMULATORS
  f32v2gina $a0:1, $azeros, 0
  f32v2gina $a2:3, $azeros, 0
  f32v2add $a0:1, $a0:1, $a2:3
  f32add $a0, $a0, $a1
.endm

// Multiplies the row of results by a broadcast register.
.macro SCALE_RESULTS multiply, factor
  mov from, start
  mov to, start
  ld64step $a0:1, result, from+=, 1
  REPEAT words_less_one, 2
  { ld64step $a0:1, result, from+=, 1; \multiply $a2:3, \factor, $a0:1 }
  { st64step $a2:3, result, to+=, 1; fnop }
  \multiply $a2:3, \factor, $a0:1
  st64step $a2:3, result, to+=, 1
.endm

// Leaves the greatest of each lane in $a0:1.
.macro LANE_MAXIMA maximum
  mov from, start
  ld64step $a0:1, source, from+=, 1
  { mov to, start; or64 $a2:3, $a0:1, $azeros }
  REPEAT words_less_one, 1
  { ld64step $a2:3, source, from+=, 1; \maximum $a0:1, $a0:1, $a2:3 }
  { mov from, start; \maximum $a0:1, $a0:1, $a2:3 }
.endm

VERTEX SoftmaxHalf
  CLEAR_ACCUMULATORS $a0
  EACH_ROW 2
  LANE_MAXIMA f16v4max
  f16v4maxc $a0, $a0:1
  f16v2maxc $a0, $a0
  { ld64step $a0:1, source, from+=, 1; f16v2sub $a6, $azero, $a0 }
  REPEAT words, 4
  { ld64step $a0:1, source, from+=, 1; f16v4add $a2:3, $a6:BL, $a0:1 }
  { nop; f16v2exp $a2, $a2 }
  { nop; f16v2exp $a3, $a3 }
  { st64step $a2:3, result, to+=, 1; f16v4acc $a2:3 }
  SUM_ACCUMULATORS
  f32oox $a0, $a0
  f32tof16 $a6, $a0
  SCALE_RESULTS f16v4mul, $a6:BL
  NEXT_ROW

VERTEX SoftmaxFloat
  EACH_ROW 1
  LANE_MAXIMA f32v2max
  f32max $a0, $a0, $a1
  { ld64step $a0:1, source, from+=, 1; f32sub $a6, $azero, $a0 }
  or64 $a4:5, $azeros, $azeros
  REPEAT words, 4
  { ld64step $a0:1, source, from+=, 1; f32v2add $a2:3, $a6:B, $a0:1 }
  { nop; f32exp $a2, $a2 }
  { nop; f32exp $a3, $a3 }
  { st64step $a2:3, result, to+=, 1; f32v2add $a4:5, $a4:5, $a2:3 }
  f32add $a0, $a4, $a5
  f32oox $a6, $a0
  SCALE_RESULTS f32v2mul, $a6:B
  NEXT_ROW

// Two shares of an attention, each with its greatest score and its sum of weights, become one.
.macro OF_ROW register, word
  FIELD from, \word
  ld32 \register, from, $mzero, index
.endm

VERTEX MergeAttention
  FIELD $m9, 4
  EACH_ROW 1
  OF_ROW $a0, 5
  OF_ROW $a1, 6
  OF_ROW $a2, 7
  OF_ROW $a3, 8
  { mov from, start; f32max $a4, $a0, $a1 }
  { mov to, start; f32sub $a0, $a0, $a4 }
  f32sub $a1, $a1, $a4
  f32exp $a0, $a0
  f32exp $a1, $a1
  f32v2mul $a0:1, $a0:1, $a2:3
  f32add $a2, $a0, $a1
  f32oox $a2, $a2
  { ld64 $a0:1, source, from, 0; f32v2mul $a6:7, $a2:B, $a0:1 }
  { ld64step $a2:3, $m9, from+=, 1; f32v2mul $a0:1, $a6:B, $a0:1 }
  REPEAT words, 3
  { ld64 $a4:5, source, from, 0; f32v2mul $a2:3, $a7:B, $a2:3 }
  { ld64step $a2:3, $m9, from+=, 1; f32v2add $a0:1, $a0:1, $a2:3 }
  { st64step $a0:1, result, to+=, 1; f32v2mul $a0:1, $a6:B, $a4:5 }
  NEXT_ROW

// The sums are in floats, and the variance is taken about the mean.
VERTEX LayerNorm
  CLEAR_ACCUMULATORS $a0
  EACH_ROW 2
  mov from, start
  ld64step $a0:1, source, from+=, 1
  REPEAT words, 1
  { ld64step $a0:1, source, from+=, 1; f16v4acc $a0:1 }
  SUM_ACCUMULATORS
  FIELD $a7, 6
  { mov from, start; f32mul $a0, $a0, $a7 }
  f32sub $a0, $azero, $a0
  { ld64step $a0:1, source, from+=, 1; f32tof16 $a6, $a0 }
  REPEAT words, 2
  { ld64step $a0:1, source, from+=, 1; f16v4add $a2:3, $a6:BL, $a0:1 }
  { nop; f16v4cmac $a2:3, $a2:3 }
  SUM_ACCUMULATORS
  { ld32 $a1, $mvertex_base, $mzero, 7; f32mul $a0, $a0, $a7 }
  { mov from, start; f32add $a0, $a0, $a1 }
  { mov to, start; f32oorx $a0, $a0 }
  { ld64step $a0:1, source, from+=, 1; f32tof16 $a7, $a0 }
  FIELD $m9, 4
  FIELD $m10, 5
  f16v4add $a0:1, $a6:BL, $a0:1
  REPEAT words, 4
  { ld64step $a4:5, $mzero, $m9+=, 1; f16v4mul $a2:3, $a7:BL, $a0:1 }
  { ld64step $a4:5, $mzero, $m10+=, 1; f16v4mul $a2:3, $a2:3, $a4:5 }
  { ld64step $a0:1, source, from+=, 1; f16v4add $a2:3, $a2:3, $a4:5 }
  { st64step $a2:3, result, to+=, 1; f16v4add $a0:1, $a6:BL, $a0:1 }
  NEXT_ROW

// From [panel][row][8 halves] to [panel][row][16 halves]. A worker has a run of rows in each panel.
VERTEX JoinPanels
  FIELD source, 0
  FIELD result, 1
  FIELD rows, 2
  FIELD $m9, 3
  WORKER index
  mul start, index, rows
  shl start, start, 4
  mul $m10, rows, 6 * 16
  bri 2f
1:
  mov from, start
  add $m11, source, $m10
  shl to, start, 1
  REPEAT rows, 8
  { ld64 $a0:1, source, from, 0; fnop }
  { st64step $a0:1, result, to+=, 1; fnop }
  { ld64 $a0:1, source, from, 1; fnop }
  { st64step $a0:1, result, to+=, 1; fnop }
  { ld64step $a0:1, $m11, from+=, 1; fnop }
  { st64step $a0:1, result, to+=, 1; fnop }
  { ld64step $a0:1, $m11, from+=, 1; fnop }
  { st64step $a0:1, result, to+=, 1; fnop }
  add source, $m11, $m10
  add result, result, $m10
  add result, result, $m10
2:
  brnzdec $m9, 1b
  exitz $mzero

// A worker takes every sixth group of four floats, and adds it up over all the arrays.
VERTEX SumArrays
  FIELD $m9, 1
  FIELD result, 2
  FIELD $m10, 3
  shl $m10, $m10, 2
  WORKER start
  shl start, start, 4
  bri 2f
1:
  { ld32 source, $mvertex_base, $mzero, 0; or64 $a4:5, $azeros, $azeros }
  { nop; or64 $a6:7, $azeros, $azeros }
  or64 $a2:3, $azeros, $azeros
  REPEAT $m9, 3
  { ld32step from, $mzero, source+=, 1; fnop }
  { ld64 $a0:1, from, start, 0; f32v2add $a6:7, $a6:7, $a2:3 }
  { ld64 $a2:3, from, start, 1; f32v2add $a4:5, $a4:5, $a0:1 }
  { st64 $a4:5, result, start, 0; f32v2add $a6:7, $a6:7, $a2:3 }
  st64 $a6:7, result, start, 1
  add start, start, 6 * 16
2:
  cmpult from, start, $m10
  brnz from, 1b
  exitz $mzero
