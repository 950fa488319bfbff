// Loops that take one element at a time. The first are as a C++ compiler emits them: with stack
// frames, and with compares and branches in place of `rpt`.

// for (i = 0; i != in.size(); ++i) crc = table[(crc ^ in[i]) & 255] ^ crc >> 8;
VERTEX Crc32
  FIELD $m0, 0
  FIELD $m1, 1
  FIELD $m2, 2
  add $m3, $mzero, -1
  brz $m1, 2f
  add $m1, $m0, $m1
1:
  ldz8 $m4, $m0, $mzero, 0
  xor $m4, $m4, $m3
  and $m4, $m4, 255
  ld32 $m4, $m2, $mzero, $m4
  shr $m3, $m3, 8
  xor $m3, $m4, $m3
  add $m0, $m0, 1
  cmpeq $m4, $m0, $m1
  brz $m4, 1b
2:
  xnor $m3, $m3, $mzero
  FIELD $m0, 3
  st32 $m3, $m0, $mzero, 0
  exitz $mzero

// for (i = 0; i < in.size(); ++i) if (in[i] > threshold) out[count++] = in[i];
// A store might alias the vertex, so its fields are loaded again in each round.
VERTEX KeepAbove
  mov $m0, $mzero
  mov $m1, $mzero
  bri 3f
1:
  FIELD $m2, 0
  ld32 $a0, $m2, $mzero, $m0
  FIELD $a1, 4
  f32cmpgt $a1, $a0, $a1
  mov $m2, $a1
  brz $m2, 2f
  FIELD $m2, 2
  st32 $a0, $m2, $mzero, $m1
  add $m1, $m1, 1
2:
  add $m0, $m0, 1
3:
  FIELD $m2, 1
  cmpult $m2, $m0, $m2
  brnz $m2, 1b
  FIELD $m2, 3
  st32 $m1, $m2, $mzero, 0
  exitz $mzero

// for (i = worker; i < in.size(); i += 6) out[i] = mix(in[i], seed);
VERTEX HashKeys
  mov $sp, $mworker_base
  get $m0, $WSR
  and $m0, $m0, 7
  call $lr, hash_keys
  exitz $mzero

hash_keys:
  add $sp, $sp, -24
  st32 $m8, $sp, $mzero, 5
  st32 $m9, $sp, $mzero, 4
  st32 $lr, $sp, $mzero, 3
  st32 $m7, $sp, $mzero, 2
  mov $m7, $m0
  FIELD $m8, 1
  cmpult $m0, $m7, $m8
  brz $m0, 2f
  FIELD $m9, 0
  FIELD $m0, 2
  st32 $m0, $sp, $mzero, 1
1:
  ld32 $m0, $m9, $mzero, $m7
  FIELD $m1, 3
  call $lr, mix
  ld32 $m1, $sp, $mzero, 1
  shl $m2, $m7, 2
  st32 $m0, $m1, $m2, 0
  add $m7, $m7, 6
  cmpult $m0, $m7, $m8
  brnz $m0, 1b
2:
  ld32 $m7, $sp, $mzero, 2
  ld32 $lr, $sp, $mzero, 3
  ld32 $m9, $sp, $mzero, 4
  ld32 $m8, $sp, $mzero, 5
  add $sp, $sp, 24
  br $lr

mix:
  xor $m0, $m0, $m1
  shr $m1, $m0, 16
  xor $m0, $m1, $m0
  CONSTANT $m1, 0x85EBCA6B
  mul $m0, $m0, $m1
  shr $m1, $m0, 13
  xor $m0, $m1, $m0
  CONSTANT $m1, 0xC2B2AE35
  mul $m0, $m0, $m1
  shr $m1, $m0, 16
  xor $m0, $m1, $m0
  br $lr

// for (i = worker; i < in.size(); i += 6) out[i] = lower_bound(sorted, in[i]);
VERTEX LowerBound
  get $m0, $WSR
  and $m0, $m0, 7
  FIELD $m1, 2
  bri 5f
1:
  FIELD $m2, 0
  ld32 $m2, $m2, $mzero, $m0
  mov $m3, $mzero
  FIELD $m4, 3
  brz $m4, 4f
2:
  add $m5, $m3, $m4
  shr $m5, $m5, 1
  ld32 $m6, $m1, $mzero, $m5
  cmpslt $m6, $m6, $m2
  brz $m6, 6f
  add $m3, $m5, 1
3:
  cmpult $m5, $m3, $m4
  brnz $m5, 2b
4:
  FIELD $m2, 4
  shl $m4, $m0, 2
  st32 $m3, $m2, $m4, 0
  add $m0, $m0, 6
5:
  FIELD $m2, 1
  cmpult $m2, $m0, $m2
  brnz $m2, 1b
  exitz $mzero
6:
  mov $m4, $m5
  bri 3b

// Without optimisation, so that every variable lives in the frame:
//   int level = 0, peak = 0;
//   for (unsigned i = 0; i < in.size(); ++i) {
//     int x = in[i];
//     level += (x - level) >> shift;
//     if (level > peak) peak = level;
//     out[i] = level;
//   }
//   *this->peak = peak;
#define THIS $sp, $mzero, 5
#define LEVEL $sp, $mzero, 4
#define PEAK $sp, $mzero, 3
#define INDEX $sp, $mzero, 2
#define SAMPLE $sp, $mzero, 1
VERTEX Smooth
  add $sp, $mworker_base, -24
  mov $m0, $mvertex_base
  st32 $m0, THIS
  mov $m0, $mzero
  st32 $m0, LEVEL
  st32 $m0, PEAK
  st32 $m0, INDEX
  bri 1f
1:
  ld32 $m0, INDEX
  ld32 $m1, THIS
  ld32 $m1, $m1, $mzero, 1
  cmpult $m0, $m0, $m1
  brz $m0, 6f
  bri 2f
2:
  ld32 $m0, THIS
  ld32 $m0, $m0, $mzero, 0
  ld32 $m1, INDEX
  ld32 $m0, $m0, $mzero, $m1
  st32 $m0, SAMPLE
  ld32 $m0, SAMPLE
  ld32 $m1, LEVEL
  sub $m0, $m0, $m1
  ld32 $m2, THIS
  ld32 $m2, $m2, $mzero, 4
  shrs $m0, $m0, $m2
  add $m0, $m1, $m0
  st32 $m0, LEVEL
  ld32 $m0, LEVEL
  ld32 $m1, PEAK
  cmpslt $m0, $m1, $m0
  brz $m0, 4f
  bri 3f
3:
  ld32 $m0, LEVEL
  st32 $m0, PEAK
  bri 4f
4:
  ld32 $m0, LEVEL
  ld32 $m1, THIS
  ld32 $m1, $m1, $mzero, 2
  ld32 $m2, INDEX
  shl $m2, $m2, 2
  st32 $m0, $m1, $m2, 0
  bri 5f
5:
  ld32 $m0, INDEX
  add $m0, $m0, 1
  st32 $m0, INDEX
  bri 1b
6:
  ld32 $m0, PEAK
  ld32 $m1, THIS
  ld32 $m1, $m1, $mzero, 3
  st32 $m0, $m1, $mzero, 0
  exitz $mzero

// Smith and Waterman's local alignment, with one row of cells. Each worker has its own target.
#define target $m0
#define letters $m1
#define row $m2
#define cell $m3
#define letter $m4
#define scores $m5
#define diagonal $m6
#define left $m7
#define best $m8
#define gap $m9
#define score $m10
VERTEX LocalAlignment
  WORKER $m11
  FIELD letters, 6
  FIELD target, 2
  mul score, $m11, letters
  add target, target, score
  FIELD score, 1
  mul cell, $m11, score
  shl cell, cell, 2
  FIELD row, 4
  add row, row, cell
  mov cell, row
  REPEAT score, 1
  { st32step $mzero, $mzero, cell+=, 1; fnop }
  FIELD gap, 7
  mov best, $mzero
  bri 2f
1:
  ldz8step scores, $mzero, target+=, 1
  shl scores, scores, 7
  FIELD score, 3
  add scores, scores, score
  FIELD letter, 0
  mov cell, row
  mov diagonal, $mzero
  mov left, $mzero
  FIELD score, 1
  REPEAT score, 10
  { ldz8step score, $mzero, letter+=, 1; fnop }
  { ld32 score, scores, $mzero, score; fnop }
  { add score, score, diagonal; fnop }
  { ld32 diagonal, cell, $mzero, 0; fnop }
  { max left, left, diagonal; fnop }
  { sub left, left, gap; fnop }
  { max left, left, score; fnop }
  { max left, left, 0; fnop }
  { max best, best, left; fnop }
  { st32step left, $mzero, cell+=, 1; fnop }
2:
  brnzdec letters, 1b
  FIELD score, 5
  stm32 best, score, $m11
  exitz $mzero

// Each worker draws until it has enough different numbers below a bound, and marks them in a set.
#define picks $m0
#define set $m1
#define wanted $m2
#define mask $m3
#define bound $m4
#define pick $m5
#define place $m6
#define word $m7
#define bit $m8
#define one $m9
VERTEX SampleDistinct
  WORKER $m11
  FIELD wanted, 2
  FIELD mask, 3
  FIELD bound, 4
  shl $m11, $m11, 2
  FIELD picks, 0
  mul $m10, $m11, wanted
  add picks, picks, $m10
  FIELD set, 1
  mul $m10, $m11, mask
  add set, set, $m10
  mov $m10, $mzero
  REPEAT mask, 1
  { st32step $mzero, set, $m10+=, 1; fnop }
  shl mask, mask, 5
  add mask, mask, -1
  { setzi one, 1; urand32 $a0 }
  bri 2f
  .align 8
1:
  { atom pick, $a0; urand32 $a0 }
  and pick, pick, mask
  cmpult $m10, pick, bound
  brz $m10, 1b
  shr place, pick, 5
  ld32 word, set, $mzero, place
  shl bit, one, pick
  and $m10, word, bit
  brnz $m10, 1b
  or word, word, bit
  stm32 word, set, place
  st32step pick, $mzero, picks+=, 1
2:
  brnzdec wanted, 1b
  exitz $mzero
