// A `.L` label is no symbol, so only `.worker` says who runs the code there.
// run: workers=0
.supervisor
main:
  setzi $m1, .Lwork
  runall $m1, $m0, 0
  sync 2
  br $lr
.Lwork:
.worker
  get $m0, $WSR
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 0
