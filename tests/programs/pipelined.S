// Entered in the middle, loading for the next round and storing the last, with a parameter and a
// spill. The scale of the first round differs from the rest.
// run: dump=opt
.align 8
main:
  setzi $m0, 0x90000
  setzi $m1, 0x94000
  setzi $m2, 600
  setzi $m4, 0x93000
  setzi $a6, 0x3c00
  ld64step $a0:1, $mzero, $m0+=, 2
  bri 2f
1:
  st64step $a2:3, $mzero, $m1+=, 2
2:
  { st64 $a0:1, $mworker_base, 0; f16v4mul $a2:3, $a6:BL, $a0:1 }
  ld64step $a0:1, $mzero, $m0+=, 2
  ld64 $a4:5, $mworker_base, 0
  { ld32 $a6, $m4, 0; f16v4add $a2:3, $a2:3, $a4:5 }
  brnzdec $m2, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector rounds: 598
// loop: vectorised
// ; main
// ; the loop at 0x4c020 is vectorised
// function margin 84 {
// b0() at 0x4c000:
//     v0: i32 = get m12                            ; $m12
//     v1: i64 = get clock                          ; $clock
//     v2: i64 = get deadline
//     v3: i64 = add64 v2, -84L                     ; $deadline
//     v4: i64 = load 8 [0, 0x90000]
//     v5: i32 = low v4                             ; $a0
//     v6: i32 = high v4                            ; $a1
//     v7: i64 = add64 v1, 42L                      ; $clock
//     jump b1()
// b1() at 0x4c020:
//     check v0 from 0x50000 size 0x97ff9 align 8 else x0
//     jump b2(0x90010, 0x94000, 600, v5, v6, 0x3c00, v7, 1)
// b2(v8: i32, v9: i32, v10: i32, v11: i32, v12: i32, v13: i32, v14: i64, v15: i32) at 0x4c020:
//     v16: i32 = splat16 v13
//     v17: i64 = pack v16, v16
//     v18: i64 = pack v11, v12
//     v19: i64 = hmul v17, v18
//     check v8 from 0x50000 size 0x97ff9 align 8 else x1
//     store 8 [v0, 0], v18
//     v20: i32 = add v8, 16                        ; $m0
//     v21: i64 = load 8 [v8, 0]
//     v22: i32 = low v21                           ; $a0
//     v23: i32 = high v21                          ; $a1
//     v24: i64 = load 8 [v0, 0]
//     v25: i32 = low v24                           ; $a4
//     v26: i32 = high v24                          ; $a5
//     v27: i64 = hadd v19, v24
//     v28: i32 = low v27                           ; $a2
//     v29: i32 = high v27                          ; $a3
//     v30: i32 = load 4 [0, 0x93000]               ; $a6
//     v31: i32 = add v10, -1                       ; $m2
//     v32: i64 = add64 v14, 30L                    ; $clock
//     set a4, v25
//     set a5, v26
//     branch v10, b4(), b3()
// b3() at 0x4c03c:
//     set m0, v20
//     set m1, v9
//     set m2, v31
//     set m4, 0x93000
//     set a0, v22
//     set a1, v23
//     set a2, v28
//     set a3, v29
//     set a6, v30
//     v33: i64 = add64 v14, 36L                    ; $clock
//     set clock, v33
//     set request0, 1
//     set pc, 0x4c040
//     leave exit
// b4() at 0x4c01c:
//     v34: i32 = ult64 v3, v32
//     guard v34 else x2
//     v35: i32 = add v9, 16                        ; $m1
//     check v9 from 0x50000 size 0x97ff9 align 8 else x2
//     v36: i64 = add64 v14, 36L                    ; $clock
//     store 8 [v9, 0], v27
//     set a2, v28
//     set a3, v29
//     jump b5()
// b5() at 0x4c020:
//     v37: i32 = add v15, -1
//     branch v37, b2(v20, v35, v31, v22, v23, v30, v36, v37), b6()
// b6() at 0x4c020:
//     v38: i64 = add64 v14, 66L
//     v39: i32 = splat16 v30
//     v40: i64 = pack v39, v39
//     v41: i32 = add v10, -2
//     v42: i32 = ult 10, v41
//     v43: i32 = ult v41, -1
//     v44: i32 = and v42, v43
//     branch v44, b7(), b2(v20, v35, v31, v22, v23, v30, v36, v37)
// b7() at 0x4c020:
//     vector history 1 {
//         v45: i32 = ramp v8, 16                       ; $m0
//         v46: i32 = ramp v31, -1                      ; $m2
//         v47: i64 = ramp v36, 36L                     ; $clock
//         v48: i64 = ramp v38, 36L                     ; $clock
//         v49: i32 = ramp v9, 16                       ; $m1
//         v50: i64 = load 8 [v45, 0]
//         v51: i64 = hmul v40, v50
//         v52: i64 = hadd v50, v51
//         v53: i64 = load 8 [v45, 16]
//         v54: i32 = ramp 0, 1
//         while v46 from 1 size -1 align 1 spare 1
//         while v45 from 0x4fff0 size 0x97ff9 align 8 spare 1
//         while v48 from 0L size v3 align 1 spare 1
//         while v49 from 0x4fff0 size 0x97ff9 align 8 spare 1
//         writes 8 [v0, 0]
//         reads 4 [0, 0x93000]
//         store 8 [v49, 16], v52
//         result v55: i32 = v54
//         result v56: i64 = v47
//         result v57: i64 = v50
//     }
//     branch v55, b8(), b2(v20, v35, v31, v22, v23, v30, v36, v37)
// b8() at 0x4c020:
//     v58: i32 = mul v55, 16
//     v59: i32 = add v8, v58
//     v60: i32 = add v59, 16                       ; $m0
//     v61: i32 = mul v55, -1
//     v62: i32 = add v10, v61
//     v63: i32 = add v62, -1                       ; $m2
//     v64: i32 = mul v55, 16
//     v65: i32 = add v9, v64
//     v66: i32 = add v65, 16                       ; $m1
//     v67: i32 = low v57                           ; $a0
//     v68: i32 = high v57                          ; $a1
//     jump b2(v60, v66, v63, v67, v68, v30, v56, v37)
// x0(pc = 0x4c020, m0 = 0x90010, m1 = 0x94000, m2 = 600, m4 = 0x93000, a0 = v5, a1 = v6, a6 = 0x3c00, clock = v7)
// x1(pc = 0x4c020, m0 = v8, m1 = v9, m2 = v10, m4 = 0x93000, a0 = v11, a1 = v12, a6 = v13, clock = v14)
// x2(pc = 0x4c01c, m0 = v20, m1 = v9, m2 = v31, m4 = 0x93000, a0 = v22, a1 = v23, a2 = v28, a3 = v29, a6 = v30, clock = v32)
// }
