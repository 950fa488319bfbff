// Pairs overlap single registers, `$mzero` drops writes, and `:BU` is a shift and a copy.
// Splitting a pair and joining it again leaves nothing.
// run: dump=opt
#define both a0:1
#define scale a2
main:
  ld64 $both, $mvertex_base, $mzero, 0
  ld32 $scale, $mvertex_base, $mzero, 2
  ld32 $mzero, $mvertex_base, $mzero, 3
  f16v2tanh $a0, $a0
  f16v2tanh $a1, $a1
  f16v4mul $both, $scale:BU, $both
  st64 $both, $mvertex_base, $mzero, 0
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 0
// ; main
// function margin 48 {
// b0() at 0x4c000:
//     v0: i32 = get m13                            ; $m13
//     v1: i64 = get clock                          ; $clock
//     check v0 from 0x50000 size 0x97ff5 align 8 else x0
//     v2: i64 = load 8 [v0, 0]
//     v3: i32 = load 4 [v0, 8]                     ; $scale
//     v4: i32 = shr v3, 16
//     v5: i32 = splat16 v4
//     v6: i64 = pack v5, v5
//     v7: i64 = htanh v2
//     v8: i64 = hsaturate v7
//     v9: i64 = hmul v6, v8
//     v10: i32 = low v9                            ; $both
//     v11: i32 = high v9                           ; $both
//     store 8 [v0, 0], v9
//     v12: i64 = add64 v1, 48L                     ; $clock
//     set a0, v10
//     set a1, v11
//     set a2, v3
//     set clock, v12
//     set request0, 1
//     set pc, 0x4c020
//     leave exit
// x0(pc = 0x4c000)
// }
