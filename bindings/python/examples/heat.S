// One tile's share of heat spreading over a plate. A buffer holds the tile's SIDE x SIDE cells, inside
// a border of its neighbours' cells. The host defines SIDE, which is a multiple of six.

#define ROW (4 * (SIDE + 2))
#define BUFFER (ROW * (SIDE + 2))
#define SYNC_LOCAL 2
#define SYNC_EXCHANGE 3

.section .data
.align 8
.globl buffers
buffers: .space 2 * BUFFER
// The address of each buffer, and of the first again. A step reads one and writes the next.
order: .int buffers, buffers + BUFFER, buffers

.section .text
.supervisor
// Runs $m0 steps, and waits for the borders before each.
.globl spread
spread:
  setzi $m1, order
  setzi $m2, compute
  zero $m3
  setzi $m5, 4
  bri .Lnext
.Lstep:
  sync SYNC_EXCHANGE
  add $m4, $m1, $m3
  runall $m2, $m4, 0
  sync SYNC_LOCAL
  xor $m3, $m3, $m5
.Lnext:
  brnzdec $m0, .Lstep
  br $lr

#define from m1
#define to m2
#define rows m3
#define sum a0
#define cell a1
#define fifth a2

.worker
// Each worker takes a sixth of the rows. A cell becomes the mean of itself and its four neighbours.
compute:
  get $m0, $WSR
  and $m0, $m0, 7
  setzi $m4, SIDE / 6 * ROW
  mul $m0, $m0, $m4
  // `from` is the cell above the one that is written.
  ld32 $from, $mvertex_base, $mzero, 0
  add $from, $from, $m0
  add $from, $from, 4
  ld32 $to, $mvertex_base, $mzero, 1
  add $to, $to, $m0
  add $to, $to, ROW + 4
  ldconst $fifth, 0x3E4CCCCD
  setzi $rows, SIDE / 6 - 1
.Lrow:
  setzi $m0, SIDE - 1
.Lcell:
  ld32 $sum, $from, $mzero, ROW / 4
  ld32 $cell, $from, $mzero, ROW / 4 - 1
  f32add $sum, $sum, $cell
  ld32 $cell, $from, $mzero, ROW / 4 + 1
  f32add $sum, $sum, $cell
  ld32 $cell, $from, $mzero, 2 * ROW / 4
  f32add $sum, $sum, $cell
  ld32step $cell, $mzero, $from+=, 1
  f32add $sum, $sum, $cell
  f32mul $sum, $sum, $fifth
  st32step $sum, $mzero, $to+=, 1
  brnzdec $m0, .Lcell
  add $from, $from, 8
  add $to, $to, 8
  brnzdec $rows, .Lrow
  exitnz $mzero
