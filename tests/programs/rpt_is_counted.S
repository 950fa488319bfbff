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
// vector iterations: 598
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
//     branch v20, b5(), b14()
// b5() at 0x4c018:
//     v21: i32 = ult v19, -2
//     branch v21, b6(), b14()
// b6() at 0x4c018:
//     v22: i32 = ult64 v16, v2
//     branch v22, b7(), b14()
// b7() at 0x4c018:
//     v23: i32 = add v7, -2
//     v24: i32 = ult v19, 0xe38e38d
//     v25: i32 = select v24, v23, 0xe38e38e
//     v26: i64 = xor v16, -1L
//     v27: i64 = add64 v2, v26
//     v28: i32 = low v27
//     v29: i32 = high v27
//     v30: i32 = select v29, -1, v28
//     v31: i32 = div v30, 18
//     v32: i32 = ult v31, v25
//     v33: i32 = select v32, v31, v25
//     branch v33, b8(), b14()
// b8() at 0x4c018:
//     v34: i32 = span v4, 4, v33 from 0x4fffc size 0x97ffd align 4
//     branch v34, b9(), b14()
// b9() at 0x4c018:
//     v35: i32 = span v5, 4, v33 from 0x4fffc size 0x97ffd align 4
//     branch v35, b10(), b14()
// b10() at 0x4c018:
//     v36: i32 = sub v4, v5
//     v37: i32 = sub v5, v4
//     v38: i32 = add v33, -1
//     v39: i32 = mul v38, 4
//     v40: i32 = mul v33, 4
//     v41: i32 = sub v36, v39
//     v42: i32 = add v41, -4
//     v43: i32 = sub v37, v40
//     v44: i32 = add v43, -4
//     v45: i32 = and v42, v44
//     v46: i32 = slt v45, 0
//     branch v46, b11(), b12()
// b11() at 0x4c018:
//     v47: i32 = add v36, -4
//     v48: i32 = add v37, -4
//     v49: i32 = max v47, v48
//     v50: i32 = shr v49, 2
//     v51: i32 = mul v50, 4
//     v52: i32 = sub v49, v51
//     v53: i32 = add v36, v37
//     v54: i32 = sub v53, v52
//     v55: i32 = add v54, -4
//     v56: i32 = or v49, v55
//     v57: i32 = and v45, v56
//     v58: i32 = and v36, v57
//     v59: i32 = slt v58, 0
//     branch v59, b14(), b12()
// b12() at 0x4c018:
//     vector v33 {
//         v60: i32 = ramp v4, 4
//         v61: i32 = ramp v5, 4
//         v62: i32 = load 4 [v60, 4]                   ; $m3
//         v63: i32 = add v62, 1                        ; $m3
//         store 4 [v61, 4], v63
//     }
//     jump b13()
// b13() at 0x4c018:
//     v64: i32 = mul v33, 18
//     v65: i64 = pack v64, 0
//     v66: i64 = add64 v16, v65                    ; $clock
//     v67: i32 = mul v33, 4
//     v68: i32 = add v4, v67
//     v69: i32 = add v68, 4                        ; $m0
//     v70: i32 = mul v33, 4
//     v71: i32 = add v5, v70
//     v72: i32 = add v71, 4                        ; $m1
//     v73: i32 = mul v33, -1
//     v74: i32 = add v7, v73
//     v75: i32 = add v74, -1                       ; $repeat_count
//     jump b1(v69, v72, v66, v75, v18)
// b14() at 0x4c018:
//     jump b1(v10, v13, v16, v15, v18)
// x0(pc = 0x4c018, m0 = v4, m1 = v5, clock = v6, repeat_count = v7)
// }
