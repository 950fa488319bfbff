#define in  m0
#define out m1
.globl __runCodelet_Floats
__runCodelet_Floats:
    ld32 $in, $mvertex_base, 0
    ld32 $out, $mvertex_base, 1
    st64 $azeros, $out, $mzero, 0
#ifdef FAULTY
    setzi $m11, far
#else
    setzi $m11, counter
#endif
    st32 $in, $m11, $mzero, 0 // error: worker 0 writes outside its outputs, scratch and stack
// says: is in the code
    exitz $mzero
// A store to the bank that is being fetched from would fault.
.space 0x4000
far: nop
.data
.align 4
counter: .int 0
