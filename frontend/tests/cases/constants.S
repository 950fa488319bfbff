//--- CSRs and their fields
#include <arch/gc_tile_defines.h>
CSR_W_WSR__INDEX CSR_W_TAS__INDEX CSR_S_CCCSLOAD__INDEX                   // text: 1 264 80
CSR_C_DBG_DATA__INDEX CSR_W_COUNT_U__INDEX CSR_S_SCOUNT_L__INDEX          // text: 112 97 96
CSR_W_FP_CTL__RND__SHIFT CSR_W_FP_CTL__RND__SIZE CSR_W_FP_CTL__RND__MASK  // text: 16 3 7
CSR_S_CTXT_STS__W5__SHIFT CSR_W_PRNG_SEED__VALUE__MASK                    // text: 12 4294967295
CSR_W_PC__RESET CSR_W_FP_STS__RESET                                       // text: 311296 0

//--- parameters and enumerations
#include <poplar/TileConstants.hpp>
TMEM_REGION0_SIZE TMEM_REGION1_SIZE TMEM_SIZE TMEM_SIZE_WORDS   // text: 208 416 624 159744
TMEM_ELEMSIZE TMEM_BASE_ADDR_WORD CTXT_WORKERS                  // text: 16384 77824 6
TEXCPT_PBRK0 TEXCPT_CONFLICT TEXCPT_INVALID_OP TEXCPT_MEMERR    // text: 2 6 9 14
TFPU_ROUND_ZERO TFPU_F16_MIN_DENORM_EXP TFPU_F32_BIAS           // text: 3 -24 127
LSU_PACKED_X3_STRIDES__STRIDE2__SHIFT                           // text: 20

//--- 8-bit floats have no constants before ipu21
#include <arch/gc_tile_defines.h>
CSR_W_FP_SCL__INDEX TAMP_F8V8_E4_P0   // text: CSR_W_FP_SCL__INDEX TAMP_F8V8_E4_P0

//--- the constants of 8-bit floats (ipu21)
#include <arch/gc_tile_defines.h>
CSR_S_FP_INFMT__INDEX CSR_S_FP_ISCL__INDEX CSR_W_FP_NFMT__ARF_FMT__SHIFT   // text: 49 51 1
#if TAMP_F8V8_E4_P3 == TAMP_F16V4_E4_P3 && TSLIC_F8V8_1x4_W1 == TSLIC_F16V4_1x4_W1
alike // text: alike
#endif
