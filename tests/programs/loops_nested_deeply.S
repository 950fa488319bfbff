// An access weighs more for each loop around it, which must not overflow.
main:
  setzi $m0, 0x90000
  setzi $m1, 0x98000
.irp depth,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24
.Ltop\depth:
  ld32 $m2, $m0, 0
.endr
  st32step $m2, $mzero, $m1+=, 1
.irp depth,24,23,22,21,20,19,18,17,16,15,14,13,12,11,10,9,8,7,6,5,4,3,2,1
  cmpult $m3, $m1, $m2
  cmpult $m4, $m1, $m0
  and $m3, $m3, $m4
  brnz $m3, .Ltop\depth
.endr
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 0
// loop: vectorised
