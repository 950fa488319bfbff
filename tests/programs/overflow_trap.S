// An enabled trap stops both engines before the bundle has changed anything.
// run: fp=oflo
main:
  setzi $a0, 0x7bff
  { st32 $a0, $mworker_base, 0; f16v2add $a0, $a0, $a0 }
  exitz $mzero
// ---- gives
// stop: Fault(FloatingPoint(4))
// vector iterations: 0
