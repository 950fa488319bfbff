//! The x86 instruction for each node.

use crate::fused::node::Lane::{Half, Word};
use crate::fused::node::{Binary, Shift, Ternary, Test, Unary};
use iced_x86::Code::{self, *};

/// An instruction for AVX2, and for AVX-512.
pub type Codes = [Code; 2];

pub const LOAD: Codes = [VEX_Vmovdqu_ymm_ymmm256, EVEX_Vmovdqu32_zmm_k1z_zmmm512];
pub const STORE: Codes = [VEX_Vmovdqu_ymmm256_ymm, EVEX_Vmovdqu32_zmmm512_k1z_zmm];
pub const EXTEND_BYTES: Codes = [VEX_Vpmovzxbd_ymm_xmmm64, EVEX_Vpmovzxbd_zmm_k1z_xmmm128];
pub const EXTEND_HALVES: Codes = [VEX_Vpmovzxwd_ymm_xmmm128, EVEX_Vpmovzxwd_zmm_k1z_ymmm256];

impl Unary {
    #[rustfmt::skip]
    pub fn codes(self) -> Codes {
        match self {
            Unary::Shift(Shift::Left, _) => [VEX_Vpslld_ymm_ymm_imm8, EVEX_Vpslld_zmm_k1z_zmmm512b32_imm8],
            Unary::Shift(Shift::Right, _) => [VEX_Vpsrld_ymm_ymm_imm8, EVEX_Vpsrld_zmm_k1z_zmmm512b32_imm8],
            Unary::Shift(Shift::Signed, _) => [VEX_Vpsrad_ymm_ymm_imm8, EVEX_Vpsrad_zmm_k1z_zmmm512b32_imm8],
            Unary::Sqrt => [VEX_Vsqrtps_ymm_ymmm256, EVEX_Vsqrtps_zmm_k1z_zmmm512b32_er],
            Unary::FloatFromInt => [VEX_Vcvtdq2ps_ymm_ymmm256, EVEX_Vcvtdq2ps_zmm_k1z_zmmm512b32_er],
            Unary::FloatToInt => [VEX_Vcvttps2dq_ymm_ymmm256, EVEX_Vcvttps2dq_zmm_k1z_zmmm512b32_sae],
            Unary::Round(_) => [VEX_Vroundps_ymm_ymmm256_imm8, EVEX_Vrndscaleps_zmm_k1z_zmmm512b32_imm8_sae],
            Unary::Upper => [VEX_Vextracti128_xmmm128_ymm_imm8, EVEX_Vextracti64x4_ymmm256_k1z_zmm_imm8],
            Unary::Widen => [VEX_Vcvtph2ps_ymm_xmmm128, EVEX_Vcvtph2ps_zmm_k1z_ymmm256_sae],
            Unary::ZeroExtend => EXTEND_HALVES,
            Unary::Narrow => [VEX_Vcvtps2ph_xmmm128_ymm_imm8, EVEX_Vcvtps2ph_ymmm256_k1z_zmm_imm8_sae],
            Unary::SwapMiddle => [VEX_Vpermq_ymm_ymmm256_imm8, INVALID],
        }
    }
}

impl Binary {
    #[rustfmt::skip]
    pub fn codes(self) -> Codes {
        match self {
            Binary::Add => [VEX_Vpaddd_ymm_ymm_ymmm256, EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32],
            Binary::Sub(Half) => [VEX_Vpsubw_ymm_ymm_ymmm256, EVEX_Vpsubw_zmm_k1z_zmm_zmmm512],
            Binary::Sub(Word) => [VEX_Vpsubd_ymm_ymm_ymmm256, EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32],
            Binary::Excess => [VEX_Vpsubusw_ymm_ymm_ymmm256, EVEX_Vpsubusw_zmm_k1z_zmm_zmmm512],
            Binary::Mul => [VEX_Vpmulld_ymm_ymm_ymmm256, EVEX_Vpmulld_zmm_k1z_zmm_zmmm512b32],
            Binary::Min(Half) => [VEX_Vpminsw_ymm_ymm_ymmm256, EVEX_Vpminsw_zmm_k1z_zmm_zmmm512],
            Binary::Min(Word) => [VEX_Vpminsd_ymm_ymm_ymmm256, EVEX_Vpminsd_zmm_k1z_zmm_zmmm512b32],
            Binary::Max(Half) => [VEX_Vpmaxsw_ymm_ymm_ymmm256, EVEX_Vpmaxsw_zmm_k1z_zmm_zmmm512],
            Binary::Max(Word) => [VEX_Vpmaxsd_ymm_ymm_ymmm256, EVEX_Vpmaxsd_zmm_k1z_zmm_zmmm512b32],
            Binary::UnsignedMin(Half) => [VEX_Vpminuw_ymm_ymm_ymmm256, EVEX_Vpminuw_zmm_k1z_zmm_zmmm512],
            Binary::UnsignedMin(Word) => [VEX_Vpminud_ymm_ymm_ymmm256, EVEX_Vpminud_zmm_k1z_zmm_zmmm512b32],
            Binary::UnsignedMax(Half) => [VEX_Vpmaxuw_ymm_ymm_ymmm256, EVEX_Vpmaxuw_zmm_k1z_zmm_zmmm512],
            Binary::UnsignedMax(Word) => [VEX_Vpmaxud_ymm_ymm_ymmm256, EVEX_Vpmaxud_zmm_k1z_zmm_zmmm512b32],
            Binary::And => [VEX_Vpand_ymm_ymm_ymmm256, EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32],
            Binary::NotAnd => [VEX_Vpandn_ymm_ymm_ymmm256, EVEX_Vpandnd_zmm_k1z_zmm_zmmm512b32],
            Binary::Or => [VEX_Vpor_ymm_ymm_ymmm256, EVEX_Vpord_zmm_k1z_zmm_zmmm512b32],
            Binary::Xor => [VEX_Vpxor_ymm_ymm_ymmm256, EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32],
            Binary::Shift(Shift::Left) => [VEX_Vpsllvd_ymm_ymm_ymmm256, EVEX_Vpsllvd_zmm_k1z_zmm_zmmm512b32],
            Binary::Shift(Shift::Right) => [VEX_Vpsrlvd_ymm_ymm_ymmm256, EVEX_Vpsrlvd_zmm_k1z_zmm_zmmm512b32],
            Binary::Shift(Shift::Signed) => [VEX_Vpsravd_ymm_ymm_ymmm256, EVEX_Vpsravd_zmm_k1z_zmm_zmmm512b32],
            Binary::FloatAdd => [VEX_Vaddps_ymm_ymm_ymmm256, EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er],
            Binary::FloatSub => [VEX_Vsubps_ymm_ymm_ymmm256, EVEX_Vsubps_zmm_k1z_zmm_zmmm512b32_er],
            Binary::FloatMul => [VEX_Vmulps_ymm_ymm_ymmm256, EVEX_Vmulps_zmm_k1z_zmm_zmmm512b32_er],
            Binary::FloatDiv => [VEX_Vdivps_ymm_ymm_ymmm256, EVEX_Vdivps_zmm_k1z_zmm_zmmm512b32_er],
            Binary::HalfAdd | Binary::HalfSub | Binary::HalfMul => [INVALID; 2],
            Binary::Join => [VEX_Vinserti128_ymm_ymm_xmmm128_imm8, EVEX_Vinserti64x4_zmm_k1z_zmm_ymmm256_imm8],
            Binary::DealWords(_) => [VEX_Vshufps_ymm_ymm_ymmm256_imm8, INVALID],
            Binary::InterleaveWords(false) => [VEX_Vpunpckldq_ymm_ymm_ymmm256, INVALID],
            Binary::InterleaveWords(true) => [VEX_Vpunpckhdq_ymm_ymm_ymmm256, INVALID],
            Binary::InterleavePairs(false) => [VEX_Vpunpcklqdq_ymm_ymm_ymmm256, INVALID],
            Binary::InterleavePairs(true) => [VEX_Vpunpckhqdq_ymm_ymm_ymmm256, INVALID],
        }
    }
}

impl Ternary {
    #[rustfmt::skip]
    pub fn codes(self) -> Codes {
        match self {
            Ternary::MulAdd => [VEX_Vfmadd231ps_ymm_ymm_ymmm256, EVEX_Vfmadd231ps_zmm_k1z_zmm_zmmm512b32_er],
            Ternary::Pick => [INVALID, EVEX_Vpermt2d_zmm_k1z_zmm_zmmm512b32],
            Ternary::Logic(_) => [INVALID, EVEX_Vpternlogd_zmm_k1z_zmm_zmmm512b32_imm8],
        }
    }
}

impl Test {
    /// AVX2 has no unsigned comparison and no test of bits, so those are made from equality.
    #[rustfmt::skip]
    pub fn codes(self) -> Codes {
        match self {
            Test::Equal(Half) => [VEX_Vpcmpeqw_ymm_ymm_ymmm256, EVEX_Vpcmpeqw_kr_k1_zmm_zmmm512],
            Test::Equal(Word) => [VEX_Vpcmpeqd_ymm_ymm_ymmm256, EVEX_Vpcmpeqd_kr_k1_zmm_zmmm512b32],
            Test::Less(Half) => [VEX_Vpcmpgtw_ymm_ymm_ymmm256, EVEX_Vpcmpgtw_kr_k1_zmm_zmmm512],
            Test::Less(Word) => [VEX_Vpcmpgtd_ymm_ymm_ymmm256, EVEX_Vpcmpgtd_kr_k1_zmm_zmmm512b32],
            Test::Below(Half) => [VEX_Vpcmpeqw_ymm_ymm_ymmm256, EVEX_Vpcmpuw_kr_k1_zmm_zmmm512_imm8],
            Test::Below(Word) => [VEX_Vpcmpeqd_ymm_ymm_ymmm256, EVEX_Vpcmpud_kr_k1_zmm_zmmm512b32_imm8],
            Test::Disjoint(Half) => [VEX_Vpcmpeqw_ymm_ymm_ymmm256, EVEX_Vptestnmw_kr_k1_zmm_zmmm512],
            Test::Disjoint(Word) => [VEX_Vpcmpeqd_ymm_ymm_ymmm256, EVEX_Vptestnmd_kr_k1_zmm_zmmm512b32],
            Test::Float(_) => [VEX_Vcmpps_ymm_ymm_ymmm256_imm8, EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae],
        }
    }

    #[rustfmt::skip]
    pub fn blend_codes(self) -> Codes {
        match self {
            Test::Equal(Half) | Test::Less(Half) | Test::Below(Half) | Test::Disjoint(Half) => {
                [VEX_Vpblendvb_ymm_ymm_ymmm256_ymm, EVEX_Vpblendmw_zmm_k1z_zmm_zmmm512]
            }
            _ => [VEX_Vblendvps_ymm_ymm_ymmm256_ymm, EVEX_Vpblendmd_zmm_k1z_zmm_zmmm512b32],
        }
    }
}
