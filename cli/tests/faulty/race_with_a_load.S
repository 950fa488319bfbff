// Worker 0 takes a word that worker 5 changes only later. Dropping what it loaded would be harmless.
.globl __runCodelet_Shared
__runCodelet_Shared:
    ld32 $m1, $mvertex_base, 1
    get $m2, $WSR
    brz $m2, first
    cmpeq $m3, $m2, 5
    brz $m3, done
    st32 $m2, $m1, $mzero, 1 // note: worker 5 writes it here
done:
    exitz $mzero
first:
    ld32 $m3, $m1, $mzero, 1 // error: worker 0 reads a word that worker 5 writes, with no `sync` between
    and $m3, $m3, 4
#ifndef FAULTY
    zero $m3
#endif
    st32 $m3, $m1, $mzero, 0 // note: it is used here
// says: `out[0]` depends on it, so the result rests on timing
    exitz $mzero
