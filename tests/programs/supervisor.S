// The supervisor launches workers all at once and one by one.
// run: workers=0
.supervisor
main:
  setzi $m1, work
  runall $m1, $m0, 2
  sync 2
  run $m1, $mzero, 0x4000
  sync 2
  br $lr
.worker
work:
  get $m0, $COUNT_L
  st32 $m0, $mvertex_base, 0
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 0
