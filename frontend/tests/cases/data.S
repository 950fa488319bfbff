//--- GNU's precedence
.byte 1 + 2 << 3, 1 + 3 & 2, 2 | 1 * 4, 7 - 2 - 1     // bytes: 11 03 06 04
.byte 1 + 1 == 2, 3 < 2, 1 < 2 && 2, 0 || 0, !5, !0   // bytes: ff 00 01 00 00 01
.byte ~1, -7 / 2, -7 % 4, -1 >> 60, 1 <> 2            // bytes: fe fd fd 0f ff
.byte 1 ! ~14, [1 + 2] * 2                            // bytes: 0f 06

//--- numbers
.byte 10, 010, 0x1F, 0b101, 7u, 'a', '\n', ';'        // bytes: 0a 08 1f 05 07 61 0a 3b
0: .byte 0b0100, . - 0b, 10f - 0b                     // bytes: 04 01 03
10:

//--- widths
.short 0x1234, -1             // bytes: 34 12 ff ff
.long 0x12345678              // bytes: 78 56 34 12
.quad -2                      // bytes: fe ff ff ff ff ff ff ff
.float 1.5, -2                // bytes: 00 00 c0 3f 00 00 00 c0
.double 1                     // bytes: 00 00 00 00 00 00 f0 3f
.uleb128 300                  // bytes: ac 02
.sleb128 -65, 63              // bytes: bf 7f 3f

//--- other spellings of widths
.dc.b 1, 2; .dc 3; .dc.w 4; .value 5; .2byte 6   // bytes: 01 02 03 00 04 00 05 00 06 00
.dc.l 7; .dc.a 8; .4byte 9                       // bytes: 07 00 00 00 08 00 00 00 09 00 00 00
.dc.s 1.5; .single -2                            // bytes: 00 00 c0 3f 00 00 00 c0
.dc.d 1                                          // bytes: 00 00 00 00 00 00 f0 3f
.octa 0x0F0E0D0C0B0A09080706050403020100  // bytes: 00 01 02 03 04 05 06 07 08 09 0a 0b 0c 0d 0e 0f

//--- blocks of one value, and of zeros
.dcb.b 3, 0xAB; .dcb 1, -2; .dcb.w 2, 0x102   // bytes: ab ab ab fe ff 02 01 02 01
.dcb.l 2, 2f - 1f; .dcb.l 0, 1; .dcb.b -1, 1  // bytes: 0c 00 00 00 0c 00 00 00
.dcb.s 2, 1.5                                 // bytes: 00 00 c0 3f 00 00 c0 3f
.dcb.d 1, -1                                  // bytes: 00 00 00 00 00 00 f0 bf
1: .ds.x 1; 2: .byte 1                        // bytes: 00 00 00 00 00 00 00 00 00 00 00 00 01
.ds.b 1; .byte 2; .ds 1; .byte 3; .ds.b -1    // bytes: 00 02 00 00 03
.ds.l 1; .byte 4; .ds.d 1; .byte 5            // bytes: 00 00 00 00 04 00 00 00 00 00 00 00 00 05

//--- special floats
.float nan, -NaN, inf, - 0.0      // bytes: ff ff ff 7f ff ff ff ff 00 00 80 7f 00 00 00 80
.float 0x1.8p1, 0x1p-149          // bytes: 00 00 40 40 01 00 00 00
.float 0x1.000003P+0              // bytes: 02 00 80 3f
.double 0x.8p-1073, nan           // bytes: 01 00 00 00 00 00 00 00 ff ff ff ff ff ff ff 7f

//--- a filler is cut to size
.data
.fill 1, 8, -1                // bytes: ff ff ff ff 00 00 00 00
.fill 1, 9, 1                 // bytes: 01 00 00 00 00 00 00 00
.fill 2, 1, 0x1FE; .fill -1; .fill 3, 0   // bytes: fe fe
.balignw 8, 0x1234            // bytes: 34 12 34 12 34 12
.p2alignl 4, 0x11223344       // bytes: 44 33 22 11 44 33 22 11
.space 1, 0x1AB               // bytes: ab

//--- halves round once, to the nearest
.half 1.0h, -2.0h, -0.0h, infh, -infh   // bytes: 00 3c 00 c0 00 80 00 7c 00 fc
.half 6e-8h, 65519.0h, 65520.0h         // bytes: 01 00 ff 7b 00 7c
.half 1.00048828125h                    // bytes: 00 3c
.half 1.00048828126h                    // bytes: 01 3c

//--- strings
.ascii "a;#", "\101\x42\\"    // bytes: 61 3b 23 41 42 5c
.asciz "é\0"                  // bytes: c3 a9 00 00
.ascii "a" "b"; .string "c"   // bytes: 61 62 63 00

//--- room and alignment
.data
.byte 1; .align 4             // bytes: 01 00 00 00
.space 2, 0xEE; .zero 1       // bytes: ee ee 00
.p2align 3, 0xAA              // bytes: aa
.fill 2, 2, 0x0102            // bytes: 02 01 02 01
.balign 16, , 2
.org 14                       // bytes: 00 00
. = . + 1                     // bytes: 00

//--- an equate has its latest value, or if it has had none yet, its last
.byte early                   // bytes: 02
.equ early, 1
.byte early                   // bytes: 01
.set early, early + 1
.byte early                   // bytes: 02
.equ length, end - start
start: .byte length * 2       // bytes: 02
end:
.if length == 1; .byte 9; .endif    // bytes: 09

//--- addresses
.data
here: "odd name": a.b$c:
.long here + 1, "odd name", a.b$c   // bytes: 01 40 05 00 00 40 05 00 00 40 05 00
.short (there + 4)@relative@16@s2   // bytes: 05 20
.short there - here                 // bytes: 10 00
.section .rodata
there: .byte 0                      // bytes: 00

//--- sections are reopened, and notes are dropped
.section .data.a; .byte 1
.section ".data.b", "aw", @progbits; .byte 5
.previous; .byte 2
.pushsection .data.b; .byte 6; .popsection
.byte 3
.section .debug_info; .long nowhere; .uleb128 later - .
.section notes, "", @progbits; .byte 9
.section ".data.a"; .byte 4         // bytes: 01 02 03 04 05 06

//--- errors
taken:
.equ fixed, 1
.byte 256                     // error: 256 does not fit in 8 bits
.short -32769                 // error: does not fit in 16 bits
.byte taken                   // error: does not fit in 8 bits
.long 1 2                     // error: expected the end of the statement, found `2`
.long 1,                      // error: expected an operand
.long (1                      // error: expected `)`
.long 09                      // error: octal
.long 1 << 64                 // error: cannot shift
.long 1 / (2f - 1f); 1: 2:    // error: division by zero
.quad 0x10000000000000000     // error: does not fit in 64 bits
.long 3b                      // error: no label `3:` comes before
.long 3f                      // error: no label `3:` follows
.long .Ltaken                 // error: the local label `.Ltaken` is not defined
.long $m0                     // error: cannot be part of an expression
.long taken@got               // error: not a kind of relocation
.half 1.0                     // error: needs the suffix `h`
.float one                    // error: not a floating-point number
.float 0x1.00000000000001p0   // error: not a floating-point number
.octa -1                      // error: expected a number
.dcb.b 2, 256                 // error: does not fit in 8 bits
.dcb.l 1 << 40, 0             // error: outgrows
.ds.x 1 << 62                 // error: outgrows
.byte 0; .balignw 4           // error: cannot fill 3 bytes
.incbin "absent.bin"          // error: cannot find the include file `absent.bin`
.ascii "\q"                   // error: not a valid escape
.space -1                     // error: cannot be negative
.space taken                  // error: depends on an address
.align 3                      // error: a power of two
.byte 0; .org 0               // error: backwards
taken:                        // error: `taken` is already defined | the first definition is here
taken = 1                     // error: already defined
.equiv fixed, 2               // error: already defined
a = b; b = a; .long a         // error: defined by itself
1x:                           // error: not a name or a number
.size taken . - taken         // error: expected `,`
.popsection                   // error: has no `.pushsection`
.section .text.f, FUNCTION_IS_WORKER    // error: StackSizeDefs.hpp
.section .note; x: .text; .long x       // error: not part of the program
