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
//     v20: i32 = ult v19, -2
//     v21: i32 = ult 30, v19
//     v22: i32 = and v20, v21
//     branch v22, b5(), b1(v10, v13, v16, v15, v18)
// b5() at 0x4c018:
//     v23: i32 = add v7, -2
//     v24: i32 = ult v19, 0xe38e38d
//     v25: i32 = select v24, v23, 0xe38e38e
//     v26: i64 = xor v16, -1L
//     v27: i64 = add64 v2, v26
//     v28: i32 = low v27
//     v29: i32 = high v27
//     v30: i32 = select v29, -1, v28
//     v31: i32 = ult64 v16, v2
//     v32: i32 = div v30, 18
//     v33: i32 = ult v32, v25
//     v34: i32 = select v33, v32, v25
//     v35: i32 = sub v4, v5
//     v36: i32 = add v35, -4
//     v37: i32 = sub v5, v4
//     v38: i32 = add v37, -4
//     v39: i32 = add v34, -1
//     v40: i32 = mul v39, 4
//     v41: i32 = mul v34, 4
//     v42: i32 = slt v36, v40
//     v43: i32 = slt v38, v41
//     v44: i32 = and v42, v43
//     v45: i32 = max v36, v38
//     v46: i32 = shr v45, 2
//     v47: i32 = mul v46, 4
//     v48: i32 = sub v45, v47
//     v49: i32 = add v35, v37
//     v50: i32 = add v49, -4
//     v51: i32 = slt v45, 0
//     v52: i32 = slt v50, v48
//     v53: i32 = or v51, v52
//     v54: i32 = slt v35, 0
//     v55: i32 = and v44, v53
//     v56: i32 = and v54, v55
//     v57: i32 = ult 0, v34
//     v58: i32 = eq v56, 0
//     v59: i32 = and v20, v31
//     v60: i32 = and v57, v59
//     v61: i32 = and v58, v60
//     v62: i32 = span v4, 4, v34 from 0x4fffc size 0x97ffd align 4
//     v63: i32 = and v61, v62
//     v64: i32 = span v5, 4, v34 from 0x4fffc size 0x97ffd align 4
//     v65: i32 = and v63, v64
//     branch v65, b6(), b1(v10, v13, v16, v15, v18)
// b6() at 0x4c018:
//     vector v34 {
//         v66: i32 = ramp v4, 4
//         v67: i32 = ramp v5, 4
//         v68: i32 = load 4 [v66, 4]                   ; $m3
//         v69: i32 = add v68, 1                        ; $m3
//         store 4 [v67, 4], v69
//     }
//     jump b7()
// b7() at 0x4c018:
//     v70: i32 = mul v34, 18
//     v71: i64 = pack v70, 0
//     v72: i64 = add64 v16, v71                    ; $clock
//     v73: i32 = mul v34, 4
//     v74: i32 = add v4, v73
//     v75: i32 = add v74, 4                        ; $m0
//     v76: i32 = mul v34, 4
//     v77: i32 = add v5, v76
//     v78: i32 = add v77, 4                        ; $m1
//     v79: i32 = mul v34, -1
//     v80: i32 = add v7, v79
//     v81: i32 = add v80, -1                       ; $repeat_count
//     jump b1(v75, v78, v72, v81, v18)
// x0(pc = 0x4c018, m0 = v4, m1 = v5, clock = v6, repeat_count = v7)
// }
