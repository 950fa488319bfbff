// An instruction that can only fault is left to the interpreter.
main:
  get $m0, 77
  exitz $mzero
// ---- gives
// stop: Fault(Csr(4d))
// vector iterations: 0
// interpreted: there is no CSR 77 for this instruction to reach
