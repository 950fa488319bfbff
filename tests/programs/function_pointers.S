// A branch through a register is tested for the addresses that `setzi` may have put there, so the
// loop and both routines are one function. Where the register is known, no test is left.
// run: dump=opt
main:
  ld32 $m0, $mvertex_base, $mzero, 0
  setzi $m1, 3
  setzi $m8, 3f
  brneg $m0, 1f
  setzi $m8, 4f
1:
  setzi $lr, 2f
  br $m8
2:
  brnzdec $m1, 1b
  exitz $m0
3:
  add $m0, $m0, 1
  br $lr
4:
  shr $m0, $m0, 1
  br $lr
// ---- gives
// stop: Exit(false)
// vector iterations: 0
// loop: the body has a branch
// ; main
// ; the loop at 0x4c014 is not vectorised: the body has a branch
// function margin 78 {
// b0() at 0x4c000:
//     v0: i32 = get m13                            ; $m13
//     v1: i64 = get clock                          ; $clock
//     v2: i64 = get deadline
//     v3: i64 = add64 v2, -78L                     ; $deadline
//     check v0 from 0x50000 size 0x97ffd align 4 else x0
//     v4: i32 = load 4 [v0, 0]                     ; $m0
//     v5: i32 = slt v4, 0
//     v6: i64 = add64 v1, 24L                      ; $clock
//     branch v5, b2(v4, 3, 0x4c024, v6), b1()
// b1() at 0x4c010:
//     v7: i64 = add64 v1, 30L                      ; $clock
//     jump b2(v4, 3, 0x4c02c, v7)
// b2(v8: i32, v9: i32, v10: i32, v11: i64) at 0x4c014:
//     v12: i32 = ult64 v3, v11
//     guard v12 else x1
//     v13: i64 = add64 v11, 12L                    ; $clock
//     v14: i32 = eq v10, 0x4c024
//     v15: i32 = eq v10, 0x4c02c
//     set pc, v10
//     set jumped_from, 0x4c018
//     branch v14, b6(), b3()
// b3() at 0x4c02c:
//     branch v15, b5(), b4()
// b4() at 0x0:
//     set m0, v8
//     set m1, v9
//     set m8, v10
//     set m10, 0x4c01c
//     set clock, v13
//     leave branch
// b5() at 0x4c02c:
//     v16: i32 = shr v8, 1                         ; $m0
//     v17: i64 = add64 v11, 24L                    ; $clock
//     set m10, 0x4c01c
//     set jumped_from, 0x4c030
//     jump b7(v16, v17)
// b6() at 0x4c024:
//     v18: i32 = add v8, 1                         ; $m0
//     v19: i64 = add64 v11, 24L                    ; $clock
//     set m10, 0x4c01c
//     set jumped_from, 0x4c028
//     jump b7(v18, v19)
// b7(v20: i32, v21: i64) at 0x4c01c:
//     v22: i32 = add v9, -1                        ; $m1
//     v23: i64 = add64 v21, 6L                     ; $clock
//     branch v9, b2(v20, v22, v10, v23), b8()
// b8() at 0x4c020:
//     set m1, v22
//     set m8, v10
//     v24: i32 = eq v20, 0
//     v25: i32 = eq v24, 1                         ; $request0
//     v26: i64 = add64 v21, 12L                    ; $clock
//     set m0, v20
//     set clock, v26
//     set request0, v25
//     set pc, 0x4c024
//     leave exit
// x0(pc = 0x4c000)
// x1(pc = 0x4c014, m0 = v8, m1 = v9, m8 = v10, clock = v11)
// }
//
// ; main+28
// function margin 24 {
// b0() at 0x4c01c:
//     v0: i32 = get m0                             ; $m0
//     v1: i32 = get m1                             ; $m1
//     v2: i32 = get m8                             ; $m8
//     v3: i64 = get clock                          ; $clock
//     v4: i64 = get deadline
//     v5: i64 = add64 v4, -24L                     ; $deadline
//     v6: i32 = add v1, -1                         ; $m1
//     v7: i64 = add64 v3, 6L                       ; $clock
//     set m1, v6
//     branch v1, b2(), b1()
// b1() at 0x4c020:
//     v8: i32 = eq v0, 0
//     v9: i32 = eq v8, 1                           ; $request0
//     v10: i64 = add64 v3, 12L                     ; $clock
//     set clock, v10
//     set request0, v9
//     set pc, 0x4c024
//     leave exit
// b2() at 0x4c014:
//     v11: i32 = ult64 v5, v7
//     guard v11 else x0
//     v12: i64 = add64 v3, 18L                     ; $clock
//     set m10, 0x4c01c
//     set pc, v2
//     set clock, v12
//     set jumped_from, 0x4c018
//     leave branch
// x0(pc = 0x4c014, clock = v7)
// }
//
// ; main+36
// function margin 12 {
// b0() at 0x4c024:
//     v0: i32 = get m0                             ; $m0
//     v1: i32 = get m10                            ; $m10
//     v2: i64 = get clock                          ; $clock
//     v3: i32 = add v0, 1                          ; $m0
//     v4: i64 = add64 v2, 12L                      ; $clock
//     set m0, v3
//     set pc, v1
//     set clock, v4
//     set jumped_from, 0x4c028
//     leave branch
// }
//
// ; main+44
// function margin 12 {
// b0() at 0x4c02c:
//     v0: i32 = get m0                             ; $m0
//     v1: i32 = get m10                            ; $m10
//     v2: i64 = get clock                          ; $clock
//     v3: i32 = shr v0, 1                          ; $m0
//     v4: i64 = add64 v2, 12L                      ; $clock
//     set m0, v3
//     set pc, v1
//     set clock, v4
//     set jumped_from, 0x4c030
//     leave branch
// }
