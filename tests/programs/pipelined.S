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
//     v38: i32 = add v10, -2
//     v39: i32 = ult v38, -1
//     v40: i32 = ult 10, v38
//     v41: i32 = and v39, v40
//     branch v41, b7(), b2(v20, v35, v31, v22, v23, v30, v36, v37)
// b7() at 0x4c020:
//     v42: i64 = add64 v14, 66L
//     v43: i32 = splat16 v30
//     v44: i64 = pack v43, v43
//     v45: i32 = ult v38, 0x71c71c7
//     v46: i32 = select v45, v38, 0x71c71c7
//     v47: i64 = xor v42, -1L
//     v48: i64 = add64 v3, v47
//     v49: i32 = low v48
//     v50: i32 = high v48
//     v51: i32 = select v50, -1, v49
//     v52: i32 = ult64 v42, v3
//     v53: i32 = div v51, 36
//     v54: i32 = ult v53, v46
//     v55: i32 = select v54, v53, v46
//     v56: i32 = sub v8, v9
//     v57: i32 = add v56, -24
//     v58: i32 = sub v9, v8
//     v59: i32 = add v58, 8
//     v60: i32 = add v55, -1
//     v61: i32 = mul v60, 16
//     v62: i32 = mul v55, 16
//     v63: i32 = add v62, 16
//     v64: i32 = slt v57, v61
//     v65: i32 = slt v59, v63
//     v66: i32 = and v64, v65
//     v67: i32 = max v57, v59
//     v68: i32 = shr v67, 4
//     v69: i32 = mul v68, 16
//     v70: i32 = sub v67, v69
//     v71: i32 = add v56, v58
//     v72: i32 = slt v67, 0
//     v73: i32 = slt v71, v70
//     v74: i32 = or v72, v73
//     v75: i32 = add v56, -8
//     v76: i32 = slt v75, 0
//     v77: i32 = and v66, v74
//     v78: i32 = and v76, v77
//     v79: i32 = sub v0, v9
//     v80: i32 = add v79, -24
//     v81: i32 = sub v9, v0
//     v82: i32 = add v81, 8
//     v83: i32 = slt v80, v61
//     v84: i32 = slt v82, 16
//     v85: i32 = and v83, v84
//     v86: i32 = sub 0, v9
//     v87: i32 = add v86, 0x92fe8
//     v88: i32 = add v9, 0xfff6d00c
//     v89: i32 = slt v87, v61
//     v90: i32 = slt v88, 16
//     v91: i32 = and v89, v90
//     v92: i32 = sub v8, v0
//     v93: i32 = add v92, -8
//     v94: i32 = sub v0, v8
//     v95: i32 = add v94, -8
//     v96: i32 = slt v93, 0
//     v97: i32 = slt v95, v62
//     v98: i32 = and v96, v97
//     v99: i32 = add v92, 8
//     v100: i32 = add v94, -24
//     v101: i32 = slt v99, 0
//     v102: i32 = slt v100, v62
//     v103: i32 = and v101, v102
//     v104: i32 = sub 0, v0
//     v105: i32 = add v104, 0x92ff8
//     v106: i32 = add v0, 0xfff6cffc
//     v107: i32 = slt v105, 0
//     v108: i32 = slt v106, 0
//     v109: i32 = and v107, v108
//     v110: i32 = or v78, v85
//     v111: i32 = or v91, v110
//     v112: i32 = or v98, v111
//     v113: i32 = or v103, v112
//     v114: i32 = or v109, v113
//     v115: i32 = ult 0, v55
//     v116: i32 = eq v114, 0
//     v117: i32 = and v39, v52
//     v118: i32 = and v115, v117
//     v119: i32 = and v116, v118
//     v120: i32 = span v8, 16, v55 from 0x4fff0 size 0x97ff9 align 8
//     v121: i32 = and v119, v120
//     v122: i32 = span v9, 16, v55 from 0x4fff0 size 0x97ff9 align 8
//     v123: i32 = and v121, v122
//     branch v123, b8(), b2(v20, v35, v31, v22, v23, v30, v36, v37)
// b8() at 0x4c020:
//     vector v55 {
//         v124: i32 = ramp v8, 16                      ; $m0
//         v125: i32 = ramp v9, 16                      ; $m1
//         v126: i64 = load 8 [v124, 0]
//         v127: i64 = hmul v44, v126
//         v128: i64 = hadd v126, v127
//         store 8 [v125, 16], v128
//         result v129: i64 = v126
//     }
//     jump b9()
// b9() at 0x4c020:
//     v130: i32 = mul v55, 16
//     v131: i32 = add v8, v130
//     v132: i32 = add v131, 16                     ; $m0
//     v133: i32 = mul v55, -1
//     v134: i32 = add v10, v133
//     v135: i32 = add v134, -1                     ; $m2
//     v136: i32 = mul v55, 36
//     v137: i64 = pack v136, 0
//     v138: i64 = add64 v36, v137                  ; $clock
//     v139: i32 = mul v55, 16
//     v140: i32 = add v9, v139
//     v141: i32 = add v140, 16                     ; $m1
//     v142: i32 = low v129                         ; $a0
//     v143: i32 = high v129                        ; $a1
//     jump b2(v132, v141, v135, v142, v143, v30, v138, v37)
// x0(pc = 0x4c020, m0 = 0x90010, m1 = 0x94000, m2 = 600, m4 = 0x93000, a0 = v5, a1 = v6, a6 = 0x3c00, clock = v7)
// x1(pc = 0x4c020, m0 = v8, m1 = v9, m2 = v10, m4 = 0x93000, a0 = v11, a1 = v12, a6 = v13, clock = v14)
// x2(pc = 0x4c01c, m0 = v20, m1 = v9, m2 = v31, m4 = 0x93000, a0 = v22, a1 = v23, a2 = v28, a3 = v29, a6 = v30, clock = v32)
// }
