//--- names of registers
add $bp, $fp, $lr                         // => add $m8, $m9, $m10
add $sp, $mworker_base, $mvertex_base     // => add $m11, $m12, $m13
f32v2add $ap1, $azeros, $apzero           // => f32v2add $a2:3, $a14:15, $a14:15
st64 $ap15, $m0, $mzero, 0                // => st64 $a14:15, $m0, $m15, 0
ld128 $aq1, $m0, $mzero, 0                // => ld128 $a4:7, $m0, $m15, 0
ADD $m0, $m0, 1                           // => add $m0, $m0, 1

//--- suffixes
ld64step $a2 : 3, $mzero, $m1 + =, -1           // => ld64step $a2:3, $m15, $m1+=, -1
ld2x64pace $a0:1, $a2:3, $m4:5 +=, $m6, 0b0110  // => ld2x64pace $a0:1, $a2:3, $m4:5+=, $m6, 6
ldd16b16 $a1, $m2++, $m3, $m4@                  // => ldd16b16 $a1, $m2++, $m3, $m4@
ldb16b16 $a2:3, $m1, $m2++, $m3>>               // => ldb16b16 $a2:3, $m1, $m2++, $m3>>
ld64a32 $a4:7, $m1++, $m2, $m3                  // => ld64a32 $a4:7, $m1++, $m2, $m3
f16v4mul $a0:1, $a2:BU, $a4:5                   // => f16v4mul $a0:1, $a2:BU, $a4:5
f32v2mul $a0:1, $a2:B, $a4:5                    // => f32v2mul $a0:1, $a2:B, $a4:5

//--- slips that the vendor's assembler lets pass
f16v4mul $a0:1, $a2:B, $a4:5      // => f16v4mul $a0:1, $a2:BL, $a4:5
f32v2mul $a0:1, $a2:BL, $a4:5     // => f32v2mul $a0:1, $a2:B, $a4:5
st32 $azero, $m1, $azero, 0       // => st32 $a15, $m1, $m15, 0
.globl f, @function
.type f @function

//--- aliases
mov $m1, $m2          // => or $m1, $m2, 0
mov $a1, $a2          // => or $a1, $a2, 0
mov $m1, $a2          // => atom $m1, $a2
mov $a0:1, $a2:3      // => or64 $a0:1, $a2:3, $a14:15
zero $m1              // => or $m1, $m15, $m15
zero $a1              // => or $a1, $a15, $a15
movnz $m1, $m2, $m3   // => movz $m1, $m2, $m3
swap16 $a1, $a2       // => roll16 $a1, $a2, $a2
sub $m1, $m2, 32767   // => add $m1, $m2, -32767
sub $m1, 5, $m2       // => sub $m1, 5, $m2
subz $m1, 65535, $m2  // => sub $m1, 0xffff, $m2
adds $m1, $m2, -1     // => add $m1, $m2, -1
cmpeqz $m1, $m2, 1    // => cmpeq $m1, $m2, 1
ld32 $m1, $m2, 4095   // => ld32 $m1, $m2, $m15, 0xfff
lds8 $m1, $m2, $m3    // => lds8 $m1, $m2, $m15, $m3
st64 $a0:1, $m2, 1    // => st64 $a0:1, $m2, $m15, 1
stm32 $m1, $m2, $m3   // => stm32 $m1, $m2, $m3
ldconst $m1, 0xFFFFF  // => setzi $m1, 0xfffff
ldconst $a1, 0x1234567  // => setzi $a1, 0x34567 | or $a1, $a1, 0x1200000
ldconst $m1, -1       // => setzi $m1, 0xfffff | or $m1, $m1, 0xfff00000
ldconst $a1, -1.0h    // => setzi $a1, 0xbc00

//--- control registers (ipu21)
get $m0, $WSR         // => get $m0, 1
get $a0, $FP_SCL      // => uget $a0, 10
put $TAS + 0, $a1     // => uput 8, $a1
.set $own, 112
put $own, $m1         // => put 112, $m1
.supervisor
ld64putcs $CWEI_2_3   // => ld64putcs 11
run $m0, $m1, vertex  // => run $m0, $m1, 0x2000
.allow_invalid_execution_mode
get $a0, $TAS         // => uget $a0, 8
.data
vertex: .long 0

//--- labels
1: bri 1f             // => bri 0x4c004
1: bri 1b             // => bri 0x4c004
   setzi $m0, . + 1   // => setzi $m0, 0x4c009
   { brz $m0, 1b; setzi $a0, 1b }   // => { brz $m0, 0x4c004; setzi $a0, 0x4c004 }

//--- code is padded with nop
.byte 1               // => .long 0x00000001
.align 8              // => nop
fnop                  // => fnop
.p2align 4            // => nop

//--- rpt
.align 8
{ rpt times, (2f - 1f) / 8 - 1; fnop }    // => { rpt 5, 1; fnop }
1: { nop; fnop }                          // => { nop; fnop }
{
  ld32 $a2, $m0, 0
  f16v2tof32 $a0:1, $a2
}                                         // => { ld32 $a2, $m0, $m15, 0; f16v2tof32 $a0:1, $a2 }
2: { get $m0, $PC; fnop }                 // => { get $m0, 0; fnop }
times = 5

//--- .allow_optimizations swaps halves and realigns rpt
.allow_optimizations
nop                               // => nop
{ rpt $m0, 2f - 1f - 8; fnop }    // => rpt $m0, 0
1: { setzi $a0, 1b; nop }         // => { nop; setzi $a0, 0x4c008 }
2: { fnop; rpt $m0, 0 }           // => { rpt $m0, 0; fnop }
{ nop; fnop }                     // => { nop; fnop }

//--- what a compiler writes
	.text
	.allow_optimizations
	.file	"3"
	.file	1 "/src" "halve.cpp"
	.section	.func_ptrs_def.halve,"",@progbits
	.long	never_defined
	.section	.text.halve,"axG",@progbits,halve,comdat
	.weak	halve                           # -- Begin function halve
	.hidden	halve
	.p2align	2
	.type	halve,@function
halve:                                  # @halve
	.worker
.Lfunc_begin0:
	.loc	1 4 0 prologue_end
	.cfi_startproc
# %bb.0:                                # if the value's large
	#APP
	setzi $m1, .LJTI0_0                   // => setzi $m1, 0x54000
	#NO_APP
.LBB0_1:
	br $m10                               // => br $m10
.Lfunc_end0:
	.size	halve, .Lfunc_end0-halve
	.cfi_endproc
	.section	.stack_sizes,"Go",@progbits,halve,comdat,.text.halve
	.long	.Lfunc_begin0
	.section	.rodata.halve,"aG",@progbits,halve,comdat
	.p2align	2, 0x0
.LJTI0_0:
	.long	.LBB0_1
	.section	.rodata.str1.1,"aMS",@progbits,1
	.asciz	"text"
	.ident	"clang version 16.0.0"
	.section	".note.GNU-stack","",@progbits
	.addrsig
	.addrsig_sym halve

//--- bad operands
#define counter m4
.globl entry
entry:
f32ad $a0, $a0, $a0             // error: did you mean `f32add`?
add $m0, $countr, 1             // error: `$countr` is not a register | did you mean `$counter`?
add $m16, $m0, 1                // error: `$m16` is not a register
add $m0, $m1                    // error: expected 3 operands, found 2
add $m0, $m1, $m2, $m3          // error: expected 3 operands, found 4
add 1, 2, 3, 4, 5, 6            // error: more than 5 operands
add $m0 $m1, $m2                // error: expected `,`
add $m0, $m1, –1                // error: U+2013
add $m0, $m1, 1 << 32           // error: operand 3 of `add` | not 4294967296
add $m0, $m1, entry             // error: the value is 311296
add r1, r2, r3                  // error: operand 1 of `add` must be an $m register
cmpult $m0, $m0, -1             // error: a number from 0 to 65535
setzi $m0++, 1                  // error: operand 1
setzi $m0+, 1                   // error: expected `+=` or `++`
setzi $a0, 0.5                  // error: needs the suffix `h`
ld32step $m0, $m1, $m2, 1       // error: followed by `+=`
ld32 $m0, $m1, $m2+=, 1         // error: operand 3
ld32 $m0, $m1, $a2, 1           // error: operand 3
ld32 $m0, $m1, 4096             // error: operand 3 of `ld32` | not 4096
ld32 $m0, $m1, $m2, OFFSET      // error: `OFFSET` has not been defined
ld64 $a1:2, $m0, 0              // error: an aligned $a register pair
ld64 $a0:x, $m0, 0              // error: found `x`
ld64 $a15:16, $m0, 0            // error: found `16`
f32v2mul $a0:1, $a2:BU, $a4:5   // error: `$aN:B`
bri $m0                         // error: a code address
bri entry + 2                   // error: must be a multiple of 4
bri entyr                       // error: undefined symbol `entyr` | did you mean `entry`?
mov $a0, $m0                    // error: store the word and load it
mov $m0, 1                      // error: use `setzi`
nop 1                           // error: takes no operands
sub $m0, $m0, 32768             // error: from -32767 to 32767
sub $m0, $m0, -32768            // error: from -32767 to 32767
adds $m0, $m0, 32768            // error: from -32768 to 32767
addz $m0, $m0, -1               // error: from 0 to 65535
ldconst $m0, entry              // error: depends on an address
ldconst $m0, 1 << 32            // error: not 4294967296
f8v2tof16 $a0, $a1              // error: needs --arch ipu21
get $a0, $FP_NFMT               // error: needs --arch ipu21
.byte 0; nop                    // error: 4-byte boundary
.section s, ""; nop             // error: is not loaded

//--- the wrong kind of context
runall $m0, $m1, 0              // error: only the supervisor can execute | `.supervisor`
put $CCCSLOAD, $m0              // error: only the supervisor can use `$CCCSLOAD`
.supervisor
fnop                            // error: only a worker can execute | `.worker`
ld32 $a0, $m0, 0                // error: only a worker
exitz $mzero                    // error: only a worker
get $m0, $WSR                   // error: only a worker can use `$WSR`

//--- bad bundles
{ nop; nop }                                  // error: a main instruction and then an aux
{ fnop; nop }                                 // error: a main instruction and then an aux
{ nop }                                       // error: this has 1
{}                                            // error: this has 0
{ nop; fnop; fnop }                           // error: this is a third
{ nop; { fnop }                               // error: another bundle cannot be inside
{ nop; fnop                                   // error: no closing `}`
nop }                                         // error: `}` has no `{`
{ exitz $mzero; fnop }                        // error: cannot be part of a bundle
{ ldconst $m0, 1; fnop }                      // error: cannot be inside a bundle
{ nop; .long 0; fnop }                        // error: cannot be inside a bundle
{ ld32 $a1, $m0, 0; f16v2tof32 $a0:1, $a2 }   // error: both halves of the bundle write $a1
{ ld64 $azeros, $m0, 0; setzi $azero, 1 }     // error: both halves of the bundle write $a15
{ ld32 $a13, $m0, 0; fnop }                   // error: both halves of the bundle write $a13
{ ld64a32 $a4:7, $m0++, $m1, $m2; zero $a4 }  // error: both halves of the bundle write $a4
{ ld64a32 $a4:7, $m0++, $m1, $m2; zero $a5 }  // error: both halves of the bundle write $a5

//--- bad rpt
{ rpt 1, 0; fnop }; { nop; fnop }                   // error: 8-byte boundary | `.align 8`
.align 8; rpt 1, 0; { nop; fnop }                   // error: bundle the `rpt` with `fnop`
.align 8; nop; { rpt 1, 0; fnop }; { nop; fnop }    // error: put a `nop` before this bundle
.align 8; nop; rpt 1, 0; nop; nop                   // error: only bundles
.align 8; nop; rpt 1, 0; { br $lr; fnop }           // error: a control instruction
.align 8; nop; rpt 1, 0; { get $m0, 0; fnop }       // error: may not hold `get`
.align 8; nop; rpt 1, 0; { nop; uput $TAS, $a0 }    // error: may not hold `uput`
.align 8; nop; rpt 1, n; { nop; fnop }; { put 0, $m0; fnop }; n = 1   // error: may not hold `put`
.align 8; nop; rpt 1, 1; { nop; fnop }              // error: past the end
.align 8; nop; rpt 1, (2f - 1f) / 8 - 1; 1: 2:      // error: the value is -1

//--- registers may be in either letter case, unless a symbol is spelt so
ADD $M0, $MZERO, $Sp            // => add $m0, $m15, $m11
F16V4MUL $A0:1, $A2:bl, $A4:5   // => f16v4mul $a0:1, $a2:BL, $a4:5
get $m0, $wsr                   // => get $m0, 1
$M1 = 5
$pc = 6
add $m0, $m0, $M1               // => add $m0, $m0, 5
add $m0, $m0, $pc               // => add $m0, $m0, 6

//--- a branch to a number counts instructions, unless the number is defined later
.set earlier, 0x13001
bri 0x13000               // => bri 0x4c000
call $lr, earlier         // => call $m10, 0x4c004
brz $m0, 1; brnz $m0, 2   // => brz $m0, 4 | brnz $m0, 8
brneg $m0, 3              // => brneg $m0, 12
brpos $m0, 4              // => brpos $m0, 16
brnzdec $m0, 0x7FFFF      // => brnzdec $m0, 0x1ffffc
bri later                 // => bri 0x4c008
.set later, 0x4C008

//--- rare aliases
strap                                       // => put 255, $m15
f16v4sisov2amp $a0:1, $a2:3, $a4:5, 48      // => f16v4sisoamp $a0:1, $a2:3, $a4:5, 48
f16v4sisov2slic $a0:1, $a2:3, $a4:5, 48     // => f16v4sisoslic $a0:1, $a2:3, $a4:5, 48
f16v8acc $aq15                              // => f16v8acc $a12:15

//--- .allow_invalid_operands rounds registers down
.allow_invalid_operands
ld64 $a3:4, $m0, 0        // => ld64 $a2:3, $m0, $m15, 0
f16v8acc $a6:9            // => f16v8acc $a4:7
bri 0x93000               // => bri 0x4c000

//--- a name that starts with $ may be defined later
bri $next                 // => bri 0x4c004
$next: setzi $m0, $size   // => setzi $m0, 7
.set $size, 7

//--- errors of branches and of names that start with $
bri 1 << 19               // error: from 0 to 524287
bri -4                    // error: from 0 to 524287
add $m0, $m0, $mzer       // error: not a register | `$mzero`
ld32step $m0, $mzero, $mm1+=, 1   // error: `$mm1` is not a register
.allow_invalid_operands; .error_on_invalid_operands; zero $a1:2   // error: aligned
