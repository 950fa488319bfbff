// Worker 0 adds up a word that worker 1 changes meanwhile. The load comes after the exit's test, so
// only a whole iteration after the plan shows in the log that the word was still being read.
// run: workers=6
main:
  setzi $m0, 0x90000
  get $m1, $WSR
  and $m1, $m1, 7
  setzi $m4, 1000
  brz $m1, 2f
  cmpeq $m1, $m1, 1
  brz $m1, 3f
1:
  brnzdec $m4, 1b
  st32 $m4, $m0, $mzero, 0
  exitz $mzero
2:
  add $m6, $m6, $m5
  brz $m4, 3f
  ld32 $m5, $m0, $mzero, 0
  add $m4, $m4, -1
  bri 2b
3:
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 26441
// loop: vectorised
// loop: vectorised
