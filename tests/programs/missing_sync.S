// A second `runall` faults, since it issues as soon as one worker has ended.
// run: workers=0
.supervisor
main:
  setzi $m1, work
  runall $m1, $m0, 0
  runall $m1, $m0, 0
  br $lr
.worker
work:
  get $m0, $WSR
1:
  brnzdec $m0, 1b
  exitz $mzero
// ---- gives
// stop: Fault(WorkersActive)
// vector iterations: 0
// loop: vectorised
