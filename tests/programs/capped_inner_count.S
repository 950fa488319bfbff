// An inner loop rolls up to four bytes into a word. Only the last word is short.
.align 8
main:
  setzi $m0, 0x90001
  setzi $m1, 0x94000
  setzi $m7, 1003
  setzi $m4, 0x55
1:
  min $m6, $m7, 4
  sub $m7, $m7, $m6
  { rpt $m6, 2; fnop }
  { ldz8step $m2, $mzero, $m0+=, 1; fnop }
  { xor $m2, $m2, $m4; fnop }
  { roll8r $m3, $m3, $m2; fnop }
  st32step $m3, $mzero, $m1+=, 1
  brnz $m7, 1b
  exitz $mzero
// ---- gives
// stop: Exit(true)
// vector iterations: 248
// loop: vectorised
// loop: a value depends on its own value in an earlier iteration
