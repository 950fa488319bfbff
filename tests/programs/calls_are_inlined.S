// Each call has its own copy of the callee, even if the return address goes through memory.
main:
  call $lr, double
  call $lr, double
  exitz $mzero
double:
  st32 $lr, $mworker_base, 0
  add $m0, $m0, $m0
  ld32 $lr, $mworker_base, 0
  br $lr
// ---- gives
// stop: Exit(true)
// vector iterations: 0
