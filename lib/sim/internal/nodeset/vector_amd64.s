#include "textflag.h"

// The number of bits in each of the 16 half bytes.
DATA bitsInNibble<>+0(SB)/8, $0x0302020102010100
DATA bitsInNibble<>+8(SB)/8, $0x0403030203020201
GLOBL bitsInNibble<>(SB), RODATA|NOPTR, $16

// Y4 is that table, Y5 masks a half byte, Y6 is zero, and Y7 holds four running counts.
#define BEGIN_COUNT \
	VBROADCASTI128 bitsInNibble<>(SB), Y4; \
	MOVQ           $0x0f0f0f0f0f0f0f0f, AX; \
	VMOVQ          AX, X5; \
	VPBROADCASTQ   X5, Y5; \
	VPXOR          Y6, Y6, Y6; \
	VPXOR          Y7, Y7, Y7; \
	XORQ           AX, AX

// Adds the bits of Y0 to the counts.
#define COUNT \
	VPSRLW  $4, Y0, Y1; \
	VPAND   Y5, Y0, Y0; \
	VPAND   Y5, Y1, Y1; \
	VPSHUFB Y0, Y4, Y0; \
	VPSHUFB Y1, Y4, Y1; \
	VPADDB  Y1, Y0, Y0; \
	VPSADBW Y6, Y0, Y0; \
	VPADDQ  Y0, Y7, Y7

// Leaves the sum of the counts in AX.
#define END_COUNT \
	VEXTRACTI128 $1, Y7, X0; \
	VPADDQ       X0, X7, X0; \
	VPSRLDQ      $8, X0, X1; \
	VPADDQ       X1, X0, X0; \
	VMOVQ        X0, AX; \
	VZEROUPPER

// func setAndAVX2(s, a, b *uint64, words int) int
TEXT ·setAndAVX2(SB), NOSPLIT, $0-40
	MOVQ s+0(FP), DI
	MOVQ a+8(FP), SI
	MOVQ b+16(FP), DX
	MOVQ words+24(FP), CX
	BEGIN_COUNT

loop:
	VMOVDQU (SI)(AX*8), Y0
	VPAND   (DX)(AX*8), Y0, Y0
	VMOVDQU Y0, (DI)(AX*8)
	COUNT
	ADDQ    $4, AX
	CMPQ    AX, CX
	JB      loop
	END_COUNT
	MOVQ    AX, ret+32(FP)
	RET

// func countInAVX2(a, b *uint64, words int) int
TEXT ·countInAVX2(SB), NOSPLIT, $0-32
	MOVQ a+0(FP), SI
	MOVQ b+8(FP), DX
	MOVQ words+16(FP), CX
	BEGIN_COUNT

loop:
	VMOVDQU (SI)(AX*8), Y0
	VPAND   (DX)(AX*8), Y0, Y0
	COUNT
	ADDQ    $4, AX
	CMPQ    AX, CX
	JB      loop
	END_COUNT
	MOVQ    AX, ret+24(FP)
	RET

// func edgeWordsAVX2(before *uint64, words int) uint64
// A word has no edge if all its bits equal the last bit of the word before. The loop runs from the last word down.
TEXT ·edgeWordsAVX2(SB), NOSPLIT, $0-24
	MOVQ  before+0(FP), SI
	MOVQ  words+8(FP), CX
	VPXOR Y1, Y1, Y1
	XORQ  AX, AX

loop:
	VPCMPGTQ  -32(SI)(CX*8), Y1, Y0
	VPCMPEQQ  -24(SI)(CX*8), Y0, Y0
	VMOVMSKPD Y0, BX
	XORQ      $15, BX
	SHLQ      $4, AX
	ORQ       BX, AX
	SUBQ      $4, CX
	JNZ       loop
	VZEROUPPER
	MOVQ      AX, ret+16(FP)
	RET

// Shifts into R9 the bits of the four values at an offset from DX that are above the limit in Y1.
#define ABOVE(offset) \
	VMOVDQU   offset(DX), Y0; \
	VPCMPGTQ  Y1, Y0, Y0; \
	VMOVMSKPD Y0, BX; \
	SHLQ      $4, R9; \
	ORQ       BX, R9

// func setAtMostAVX2(s, among *uint64, values *int64, words int, limit int64) int
TEXT ·setAtMostAVX2(SB), NOSPLIT, $0-48
	MOVQ         s+0(FP), DI
	MOVQ         among+8(FP), SI
	MOVQ         values+16(FP), DX
	MOVQ         words+24(FP), CX
	VPBROADCASTQ limit+32(FP), Y1
	XORQ         AX, AX

loop:
	MOVQ  (SI), R8
	TESTQ R8, R8
	JZ    store
	XORQ  R9, R9
	ABOVE(480)
	ABOVE(448)
	ABOVE(416)
	ABOVE(384)
	ABOVE(352)
	ABOVE(320)
	ABOVE(288)
	ABOVE(256)
	ABOVE(224)
	ABOVE(192)
	ABOVE(160)
	ABOVE(128)
	ABOVE(96)
	ABOVE(64)
	ABOVE(32)
	ABOVE(0)
	NOTQ    R9
	ANDQ    R9, R8
	POPCNTQ R8, BX
	ADDQ    BX, AX

store:
	MOVQ R8, (DI)
	ADDQ $8, SI
	ADDQ $8, DI
	ADDQ $512, DX
	DECQ CX
	JNZ  loop
	VZEROUPPER
	MOVQ AX, ret+40(FP)
	RET
