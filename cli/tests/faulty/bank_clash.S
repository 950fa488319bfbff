#define in  m0
#define out m1
.globl __runCodelet_Apart
__runCodelet_Apart:
    ld32 $in, $mvertex_base, 0
    ld32 $out, $mvertex_base, 1
    ld64 $a0:1, $in, $mzero, 0
    tapack $m2:3, $in, $mzero, $out
    ldst64pace $a2:3, $a0:1, $m2:3+=, $mzero, 0 // error: worker 0 faulted: 0x540c0 and 0x54180 are in one memory bank, and one instruction accesses both
// says: 0x540c0 is `in[0]`
// says: 0x54180 is `out[0]`
// says: which the class allows
    exitz $mzero
