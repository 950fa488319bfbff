// Entered in the middle, loading for the next iteration and storing the last, with a parameter and
// a spill. The scale of the first iteration differs from the rest.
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
// vector iterations: 598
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
//     v39: i32 = ult 10, v38
//     branch v39, b7(), b16()
// b7() at 0x4c020:
//     v40: i32 = ult v38, -1
//     branch v40, b8(), b16()
// b8() at 0x4c020:
//     v41: i64 = add64 v14, 66L
//     v42: i32 = ult64 v41, v3
//     branch v42, b9(), b16()
// b9() at 0x4c020:
//     v43: i32 = ult v38, 0x71c71c7
//     v44: i32 = select v43, v38, 0x71c71c7
//     v45: i64 = xor v41, -1L
//     v46: i64 = add64 v3, v45
//     v47: i32 = low v46
//     v48: i32 = high v46
//     v49: i32 = select v48, -1, v47
//     v50: i32 = div v49, 36
//     v51: i32 = ult v50, v44
//     v52: i32 = select v51, v50, v44
//     branch v52, b10(), b16()
// b10() at 0x4c020:
//     v53: i32 = span v8, 16, v52 from 0x4fff0 size 0x97ff9 align 8
//     branch v53, b11(), b16()
// b11() at 0x4c020:
//     v54: i32 = span v9, 16, v52 from 0x4fff0 size 0x97ff9 align 8
//     branch v54, b12(), b16()
// b12() at 0x4c020:
//     v55: i32 = splat16 v30
//     v56: i64 = pack v55, v55
//     v57: i32 = sub v8, v9
//     v58: i32 = sub v9, v8
//     v59: i32 = add v52, -1
//     v60: i32 = mul v59, 16
//     v61: i32 = mul v52, 16
//     v62: i32 = sub v57, v60
//     v63: i32 = add v62, -24
//     v64: i32 = sub v58, v61
//     v65: i32 = add v64, -8
//     v66: i32 = and v63, v65
//     v67: i32 = sub v0, v9
//     v68: i32 = sub v9, v0
//     v69: i32 = sub v67, v60
//     v70: i32 = add v69, -24
//     v71: i32 = add v68, -8
//     v72: i32 = and v70, v71
//     v73: i32 = sub 0, v9
//     v74: i32 = sub v73, v60
//     v75: i32 = add v74, 0x92fe8
//     v76: i32 = add v9, 0xfff6cffc
//     v77: i32 = and v75, v76
//     v78: i32 = sub v8, v0
//     v79: i32 = add v78, -8
//     v80: i32 = sub v0, v8
//     v81: i32 = sub v80, v61
//     v82: i32 = add v81, -8
//     v83: i32 = and v79, v82
//     v84: i32 = add v78, 8
//     v85: i32 = add v81, -24
//     v86: i32 = and v84, v85
//     v87: i32 = sub 0, v0
//     v88: i32 = add v87, 0x92ff8
//     v89: i32 = add v0, 0xfff6cffc
//     v90: i32 = and v88, v89
//     v91: i32 = or v66, v72
//     v92: i32 = or v77, v91
//     v93: i32 = or v83, v92
//     v94: i32 = or v86, v93
//     v95: i32 = or v90, v94
//     v96: i32 = slt v95, 0
//     branch v96, b13(), b14()
// b13() at 0x4c020:
//     v97: i32 = add v57, -24
//     v98: i32 = add v58, 8
//     v99: i32 = max v97, v98
//     v100: i32 = shr v99, 4
//     v101: i32 = mul v100, 16
//     v102: i32 = sub v99, v101
//     v103: i32 = add v57, v58
//     v104: i32 = sub v103, v102
//     v105: i32 = or v99, v104
//     v106: i32 = add v57, -8
//     v107: i32 = and v66, v105
//     v108: i32 = and v106, v107
//     v109: i32 = or v108, v72
//     v110: i32 = or v77, v109
//     v111: i32 = or v83, v110
//     v112: i32 = or v86, v111
//     v113: i32 = or v90, v112
//     v114: i32 = slt v113, 0
//     branch v114, b16(), b14()
// b14() at 0x4c020:
//     vector v52 {
//         v115: i32 = ramp v8, 16                      ; $m0
//         v116: i32 = ramp v9, 16                      ; $m1
//         v117: i64 = load 8 [v115, 0]
//         v118: i64 = hmul v56, v117
//         v119: i64 = hadd v117, v118
//         store 8 [v116, 16], v119
//         result v120: i64 = v117
//     }
//     jump b15()
// b15() at 0x4c020:
//     v121: i32 = mul v52, 16
//     v122: i32 = add v8, v121
//     v123: i32 = add v122, 16                     ; $m0
//     v124: i32 = mul v52, -1
//     v125: i32 = add v10, v124
//     v126: i32 = add v125, -1                     ; $m2
//     v127: i32 = mul v52, 36
//     v128: i64 = pack v127, 0
//     v129: i64 = add64 v36, v128                  ; $clock
//     v130: i32 = mul v52, 16
//     v131: i32 = add v9, v130
//     v132: i32 = add v131, 16                     ; $m1
//     v133: i32 = low v120                         ; $a0
//     v134: i32 = high v120                        ; $a1
//     jump b2(v123, v132, v126, v133, v134, v30, v129, v37)
// b16() at 0x4c020:
//     jump b2(v20, v35, v31, v22, v23, v30, v36, v37)
// x0(pc = 0x4c020, m0 = 0x90010, m1 = 0x94000, m2 = 600, m4 = 0x93000, a0 = v5, a1 = v6, a6 = 0x3c00, clock = v7)
// x1(pc = 0x4c020, m0 = v8, m1 = v9, m2 = v10, m4 = 0x93000, a0 = v11, a1 = v12, a6 = v13, clock = v14)
// x2(pc = 0x4c01c, m0 = v20, m1 = v9, m2 = v31, m4 = 0x93000, a0 = v22, a1 = v23, a2 = v28, a3 = v29, a6 = v30, clock = v32)
// }
