// `rpt` becomes a counted loop, with a plan on its back edge.
// run: dump=opt
.align 8
main:
  setzi $m0, 0x90000
  setzi $m1, 0x94000
  setzi $m2, 600
.align 8
  { rpt $m2, 2; fnop }
  { ld32step $m3, $mzero, $m0+=, 1; fnop }
  { add $m3, $m3, 1; fnop }
  { st32step $m3, $mzero, $m1+=, 1; fnop }
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector rounds: 598
// loop: vectorised
// ; main
// ; the loop at 0x4c018 is vectorised
// function margin 54 {
// b0() at 0x4c000:
//     v0: i64 = get clock                          ; $clock
//     v1: i64 = get deadline
//     v2: i64 = add64 v1, -54L                     ; $deadline
//     v3: i64 = add64 v0, 30L                      ; $clock
//     set m2, 600
//     set repeat_first, 0x4c018
//     set repeat_end, 0x4c030
//     jump b1(0x90000, 0x94000, v3, 600, 1)
// b1(v4: i32, v5: i32, v6: i64, v7: i32, v8: i32) at 0x4c018:
//     v9: i32 = ult64 v2, v6
//     guard v9 else x0
//     v10: i32 = add v4, 4                         ; $m0
//     check v4 from 0x50000 size 0x97ffd align 4 else x0
//     v11: i32 = load 4 [v4, 0]                    ; $m3
//     v12: i32 = add v11, 1                        ; $m3
//     v13: i32 = add v5, 4                         ; $m1
//     check v5 from 0x50000 size 0x97ffd align 4 else x0
//     v14: i32 = ult 1, v7
//     v15: i32 = add v7, -1
//     v16: i64 = add64 v6, 18L                     ; $clock
//     store 4 [v5, 0], v12
//     set m3, v12
//     branch v14, b3(), b2()
// b2() at 0x4c030:
//     set m0, v10
//     set m1, v13
//     set repeat_count, 0
//     v17: i64 = add64 v6, 24L                     ; $clock
//     set clock, v17
//     set request0, 1
//     set pc, 0x4c034
//     leave exit
// b3() at 0x4c018:
//     v18: i32 = add v8, -1
//     branch v18, b1(v10, v13, v16, v15, v18), b4()
// b4() at 0x4c018:
//     v19: i32 = add v7, -3
//     v20: i32 = ult 30, v19
//     v21: i32 = ult v19, -2
//     v22: i32 = and v20, v21
//     branch v22, b5(), b1(v10, v13, v16, v15, v18)
// b5() at 0x4c018:
//     vector history 0 {
//         v23: i64 = ramp v16, 18L                     ; $clock
//         v24: i32 = ramp v4, 4
//         v25: i32 = ramp v5, 4
//         v26: i32 = load 4 [v24, 4]                   ; $m3
//         v27: i32 = add v26, 1                        ; $m3
//         v28: i32 = ramp v15, -1                      ; $repeat_count
//         v29: i32 = ramp 0, 1
//         while v28 from 2 size -2 align 1 spare 0
//         while v23 from 0L size v2 align 1 spare 1
//         while v24 from 0x4fffc size 0x97ffd align 4 spare 1
//         while v25 from 0x4fffc size 0x97ffd align 4 spare 1
//         store 4 [v25, 4], v27
//         result v30: i32 = v29
//         result v31: i64 = v23
//     }
//     branch v30, b6(), b1(v10, v13, v16, v15, v18)
// b6() at 0x4c018:
//     v32: i32 = mul v30, 4
//     v33: i32 = add v4, v32
//     v34: i32 = add v33, 4                        ; $m0
//     v35: i32 = mul v30, 4
//     v36: i32 = add v5, v35
//     v37: i32 = add v36, 4                        ; $m1
//     v38: i32 = mul v30, -1
//     v39: i32 = add v7, v38
//     v40: i32 = add v39, -1                       ; $repeat_count
//     jump b1(v34, v37, v31, v40, v18)
// x0(pc = 0x4c018, m0 = v4, m1 = v5, clock = v6, repeat_count = v7)
// }
