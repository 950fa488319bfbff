// Nothing is found before memory ends.
main:
  setzi $m0, 0xE7000
  setzi $m1, 0x12345
1:
  ld32step $m3, $mzero, $m0+=, 1
  cmpeq $m3, $m3, $m1
  brz $m3, 1b
  exitz $mzero
// ---- gives
// stop: Fault(OutOfRange { address: e8000, width: Word })
// vector iterations: 958
// loop: vectorised
