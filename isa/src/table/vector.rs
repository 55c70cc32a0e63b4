//! Vector ALU opcodes, except comparisons.

macro_rules! vector {
    ($next:ident $($later:ident)*; $($rows:tt)*) => { $next! { $($later)*; $($rows)*

        Vop1 [] <- [], Valu, [SHORT_ONLY] { v_nop=0 }
        Vop1 [B32] <- [B32], Valu, [SINGLE_PASS DPP] { v_mov_b32=1 }
        Vop1 [B32] <- [B32], Valu, [SHORT_ONLY SCALAR_RESULT READS_LANES] { v_readfirstlane_b32=2 }
        Vop1 [B32] <- [F64], Double, [CLAMP OMOD] { v_cvt_i32_f64=3, v_cvt_u32_f64=21, v_frexp_exp_i32_f64=60 }
        Vop1 [F64] <- [B32], Double, [CLAMP OMOD] { v_cvt_f64_i32=4, v_cvt_f64_u32=22 }
        Vop1 [F32] <- [B32], Valu, [CLAMP OMOD DPP] {
            v_cvt_f32_i32=5, v_cvt_f32_u32=6, v_cvt_off_f32_i4=14, v_cvt_f32_ubyte0=17, v_cvt_f32_ubyte1=18,
            v_cvt_f32_ubyte2=19, v_cvt_f32_ubyte3=20
        }
        Vop1 [B32] <- [F32], Valu, [CLAMP OMOD DPP] { v_cvt_u32_f32=7, v_cvt_i32_f32=8 }
        Vop1 [F16] <- [F32], Valu, [CLAMP OMOD DPP] { v_cvt_f16_f32=10 }
        Vop1 [F32] <- [F16], Valu, [CLAMP OMOD DPP] { v_cvt_f32_f16=11 }
        Vop1 [B32] <- [F32], Valu, [CLAMP DPP] {
            v_cvt_nearest_i32_f32=12, v_cvt_floor_i32_f32=13, v_frexp_exp_i32_f32=63
        }
        Vop1 [F32] <- [F64], Double, [CLAMP OMOD] { v_cvt_f32_f64=15 }
        Vop1 [F64] <- [F32], Double, [CLAMP OMOD] { v_cvt_f64_f32=16 }
        Vop1 [F64] <- [F64], Double, [CLAMP OMOD] {
            v_trunc_f64=23, v_ceil_f64=24, v_rndne_f64=25, v_floor_f64=26, v_frexp_mant_f64=61, v_fract_f64=62
        }
        Vop1 [B16] <- [B16], Valu, [SINGLE_PASS DPP] { v_mov_b16=28 }
        Vop1 [F32] <- [F32], Valu, [CLAMP OMOD DPP] {
            v_fract_f32=32, v_trunc_f32=33, v_ceil_f32=34, v_rndne_f32=35, v_floor_f32=36, v_frexp_mant_f32=64
        }
        Vop1 [F32] <- [F32], Transcendental, [CLAMP OMOD DPP] {
            v_exp_f32=37, v_log_f32=39, v_rcp_f32=42, v_rcp_iflag_f32=43, v_rsq_f32=46, v_sqrt_f32=51, v_sin_f32=53,
            v_cos_f32=54
        }
        Vop1 [F64] <- [F64], DoubleTranscendental, [CLAMP OMOD] { v_rcp_f64=47, v_rsq_f64=49, v_sqrt_f64=52 }
        Vop1 [B32] <- [B32], Valu, [DPP] {
            v_not_b32=55, v_bfrev_b32=56, v_clz_i32_u32=57, v_ctz_i32_b32=58, v_cls_i32=59
        }
        Vop1 [B32] <- [B32], Valu, [SINGLE_PASS] { v_movreld_b32=66 }
        Vop1 [B32] <- [B32], Valu, [VECTOR_SOURCES SINGLE_PASS] { v_movrels_b32=67, v_movrelsd_b32=68 }
        Vop1 [F16] <- [B16], Valu, [CLAMP OMOD DPP] { v_cvt_f16_u16=80, v_cvt_f16_i16=81 }
        Vop1 [B16] <- [F16], Valu, [CLAMP OMOD DPP] {
            v_cvt_u16_f16=82, v_cvt_i16_f16=83, v_frexp_exp_i16_f16=90, v_cvt_norm_i16_f16=99, v_cvt_norm_u16_f16=100
        }
        Vop1 [F16] <- [F16], Transcendental, [CLAMP OMOD DPP] {
            v_rcp_f16=84, v_sqrt_f16=85, v_rsq_f16=86, v_log_f16=87, v_exp_f16=88, v_sin_f16=96, v_cos_f16=97
        }
        Vop1 [F16] <- [F16], Valu, [CLAMP OMOD DPP] {
            v_frexp_mant_f16=89, v_floor_f16=91, v_ceil_f16=92, v_trunc_f16=93, v_rndne_f16=94, v_fract_f16=95
        }
        Vop1 [B16] <- [B32], Valu, [DPP] { v_sat_pk_u8_i16=98 }
        Vop1 [B32, B32] <- [B32, B32], Valu, [SHORT_ONLY VECTOR_SOURCES] { v_swap_b32=101 }
        Vop1 [B16, B16] <- [B16, B16], Valu, [SHORT_ONLY VECTOR_SOURCES] { v_swap_b16=102 }
        Vop1 [B32] <- [B32], Valu, [SHORT_ONLY VECTOR_SOURCES PERMLANE] { v_permlane64_b32=103 }
        Vop1 [B16] <- [B16], Valu, [DPP] { v_not_b16=105 }
        Vop1 [B32] <- [B16], Valu, [DPP] { v_cvt_i32_i16=106, v_cvt_u32_u16=107 }

        Vop2 [B32] <- [B32, B32, Mask], Valu, [SINGLE_PASS SELECT DPP] { v_cndmask_b32=1 }
        Vop2 [F64] <- [F64, F64], Double, [COMMUTES CLAMP OMOD] {
            v_add_f64=2, v_mul_f64=6, v_min_num_f64=13, v_max_num_f64=14
        }
        Vop2 [F32] <- [F32, F32], Valu, [COMMUTES SINGLE_PASS CLAMP OMOD DPP] {
            v_add_f32=3, v_mul_dx9_zero_f32=7, v_mul_f32=8, v_min_num_f32=21, v_max_num_f32=22
        }
        Vop2 [F32] <- [F32, F32], Valu, [SINGLE_PASS CLAMP OMOD DPP] { v_sub_f32=4, v_subrev_f32=5 }
        Vop2 [B32] <- [B32, B32], Valu, [COMMUTES CLAMP DPP] { v_mul_i32_i24=9, v_mul_u32_u24=11, v_add_nc_u32=37 }
        Vop2 [B32] <- [B32, B32], Valu, [COMMUTES DPP] {
            v_mul_hi_i32_i24=10, v_mul_hi_u32_u24=12, v_min_i32=17, v_max_i32=18, v_min_u32=19, v_max_u32=20,
            v_and_b32=27, v_or_b32=28, v_xor_b32=29, v_xnor_b32=30
        }
        Vop2 [B32] <- [B32, B32], Valu, [DPP] { v_lshlrev_b32=24, v_lshrrev_b32=25, v_ashrrev_i32=26 }
        Vop2 [B64] <- [B32, B64], Valu64, [ONE_SCALAR] { v_lshlrev_b64=31 }
        Vop2 [B32, Mask] <- [B32, B32, Mask], Valu, [COMMUTES CLAMP DPP] { v_add_co_ci_u32=32 }
        Vop2 [B32, Mask] <- [B32, B32, Mask], Valu, [CLAMP DPP] { v_sub_co_ci_u32=33, v_subrev_co_ci_u32=34 }
        Vop2 [B32] <- [B32, B32], Valu, [CLAMP DPP] { v_sub_nc_u32=38, v_subrev_nc_u32=39 }
        Vop2 [F32] <- [F32, F32, Tied], Valu, [COMMUTES SINGLE_PASS CLAMP OMOD DPP] { v_fmac_f32=43 }
        Vop2 [F32] <- [F32, K32, F32], Valu, [SHORT_ONLY SINGLE_PASS] { v_fmamk_f32=44 }
        Vop2 [F32] <- [F32, F32, K32], Valu, [SHORT_ONLY COMMUTES SINGLE_PASS] { v_fmaak_f32=45 }
        Vop2 [F16x2] <- [F32, F32], Valu, [CLAMP OMOD DPP] { v_cvt_pk_rtz_f16_f32=47 }
        Vop2 [F16] <- [F16, F16], Valu, [COMMUTES SINGLE_PASS CLAMP OMOD DPP] {
            v_min_num_f16=48, v_max_num_f16=49, v_add_f16=50, v_mul_f16=53
        }
        Vop2 [F16] <- [F16, F16], Valu, [SINGLE_PASS CLAMP OMOD DPP] { v_sub_f16=51, v_subrev_f16=52 }
        Vop2 [F16] <- [F16, F16, Tied], Valu, [COMMUTES SINGLE_PASS CLAMP OMOD DPP] { v_fmac_f16=54 }
        Vop2 [F16] <- [F16, K16, F16], Valu, [SHORT_ONLY SINGLE_PASS] { v_fmamk_f16=55 }
        Vop2 [F16] <- [F16, F16, K16], Valu, [SHORT_ONLY COMMUTES SINGLE_PASS] { v_fmaak_f16=56 }
        Vop2 [F16] <- [F16, B16], Valu, [CLAMP OMOD DPP] { v_ldexp_f16=59 }
        Vop2 [F16x2] <- [F16x2, F16x2, Tied], Valu, [SHORT_ONLY COMMUTES] { v_pk_fmac_f16=60 }

        Vop3 [F32] <- [F32, F32, F32], Valu, [COMMUTES SINGLE_PASS CLAMP OMOD] { v_fma_dx9_zero_f32=521 }
        Vop3 [B32] <- [B32, B32, B32], Valu, [COMMUTES CLAMP DPP] {
            v_mad_i32_i24=522, v_mad_u32_u24=523, v_sad_u8=546, v_sad_hi_u8=547, v_sad_u16=548, v_sad_u32=549
        }
        Vop3 [F32] <- [F32, F32, F32], Valu, [CLAMP OMOD DPP] {
            v_cubeid_f32=524, v_cubesc_f32=525, v_cubetc_f32=526, v_cubema_f32=527, v_med3_num_f32=561
        }
        Vop3 [B32] <- [B32, B32, B32], Valu, [DPP] {
            v_bfe_u32=528, v_bfe_i32=529, v_bfi_b32=530, v_lerp_u8=533, v_perm_b32=580, v_lshl_add_u32=582,
            v_lshl_or_b32=598
        }
        Vop3 [F32] <- [F32, F32, F32], Valu, [COMMUTES SINGLE_PASS CLAMP OMOD DPP] { v_fma_f32=531 }
        Vop3 [F64] <- [F64, F64, F64], Double, [COMMUTES CLAMP OMOD] { v_fma_f64=532 }
        Vop3 [B32] <- [B32, B32, B16], Valu, [CLAMP DPP] { v_alignbit_b32=534, v_alignbyte_b32=535 }
        Vop3 [B32] <- [B32, B32, B32], Valu, [COMMUTES DPP] {
            v_min3_i32=538, v_min3_u32=539, v_max3_i32=541, v_max3_u32=542, v_med3_i32=544, v_med3_u32=545,
            v_xor3_b32=576, v_xad_u32=581, v_add_lshl_u32=583, v_add3_u32=597, v_and_or_b32=599, v_or3_b32=600,
            v_maxmin_u32=610, v_minmax_u32=611, v_maxmin_i32=612, v_minmax_i32=613
        }
        Vop3 [B32] <- [F32, B32, B32], Valu, [CLAMP DPP] { v_cvt_pk_u8_f32=550 }
        Vop3 [F32] <- [F32, F32, F32], Valu, [CLAMP OMOD] { v_div_fixup_f32=551 }
        Vop3 [F64] <- [F64, F64, F64], Double, [CLAMP OMOD] { v_div_fixup_f64=552 }
        Vop3 [F32] <- [F32, F32, F32], Valu, [COMMUTES CLAMP OMOD DPP] {
            v_min3_num_f32=553, v_max3_num_f32=554, v_minimum3_f32=557, v_maximum3_f32=558, v_minmax_num_f32=616,
            v_maxmin_num_f32=617, v_minimummaximum_f32=620, v_maximumminimum_f32=621
        }
        Vop3 [F16] <- [F16, F16, F16], Valu, [COMMUTES CLAMP OMOD DPP] {
            v_min3_num_f16=555, v_max3_num_f16=556, v_minimum3_f16=559, v_maximum3_f16=560, v_minmax_num_f16=618,
            v_maxmin_num_f16=619, v_minimummaximum_f16=622, v_maximumminimum_f16=623
        }
        Vop3 [F16] <- [F16, F16, F16], Valu, [CLAMP OMOD DPP] { v_med3_num_f16=562, v_div_fixup_f16=596 }
        Vop3 [F32] <- [F32, F32, F32, Mask], Valu, [CLAMP OMOD] { v_div_fmas_f32=567 }
        Vop3 [F64] <- [F64, F64, F64, Mask], Double, [CLAMP OMOD] { v_div_fmas_f64=568 }
        Vop3 [B32] <- [B32, B32, B32], Valu, [CLAMP DPP] { v_msad_u8=569 }
        Vop3 [B16] <- [B16, B16, B16], Valu, [COMMUTES SINGLE_PASS CLAMP DPP] { v_mad_u16=577, v_mad_i16=595 }
        Vop3 [F16] <- [F16, F16, F16], Valu, [COMMUTES SINGLE_PASS CLAMP OMOD DPP] { v_fma_f16=584 }
        Vop3 [B16] <- [B16, B16, B16], Valu, [COMMUTES CLAMP DPP] {
            v_min3_i16=586, v_min3_u16=587, v_max3_i16=589, v_max3_u16=590, v_med3_i16=592, v_med3_u16=593
        }
        Vop3 [B32] <- [B16, B16, B32], Valu, [COMMUTES CLAMP DPP] { v_mad_u32_u16=601, v_mad_i32_i16=602 }
        Vop3 [B32] <- [B32, B32, B32], Valu, [READS_LANES PERMLANE] { v_permlane16_b32=603, v_permlanex16_b32=604 }
        Vop3 [B16] <- [B16, B16, Mask], Valu, [SINGLE_PASS SELECT DPP] { v_cndmask_b16=605 }
        Vop3 [F16] <- [F16x2, F16x2, F16], Valu, [COMMUTES SINGLE_PASS DPP] { v_dot2_f16_f16=614 }
        Vop3 [F32] <- [F32], ScalarTranscendental, [SCALAR_RESULT SCALAR_SOURCES SINGLE_PASS CLAMP OMOD] {
            v_s_exp_f32=640, v_s_log_f32=642, v_s_rcp_f32=644, v_s_rsq_f32=646, v_s_sqrt_f32=648
        }
        Vop3 [B32] <- [F16], ScalarTranscendental, [SCALAR_RESULT SCALAR_SOURCES SINGLE_PASS CLAMP OMOD] {
            v_s_exp_f16=641, v_s_log_f16=643, v_s_rcp_f16=645, v_s_rsq_f16=647, v_s_sqrt_f16=649
        }
        Vop3 [B16] <- [B16, B16], Valu, [COMMUTES SINGLE_PASS CLAMP DPP] { v_add_nc_u16=771, v_add_nc_i16=781 }
        Vop3 [B16] <- [B16, B16], Valu, [SINGLE_PASS CLAMP DPP] { v_sub_nc_u16=772, v_sub_nc_i16=782 }
        Vop3 [B16] <- [B16, B16], Valu, [COMMUTES SINGLE_PASS DPP] {
            v_mul_lo_u16=773, v_max_u16=777, v_max_i16=778, v_min_u16=779, v_min_i16=780, v_and_b16=866, v_or_b16=867,
            v_xor_b16=868
        }
        Vop3 [B32] <- [F32, F32], Valu, [CLAMP DPP] {
            v_cvt_pk_i16_f32=774, v_cvt_pk_u16_f32=775, v_cvt_pk_norm_i16_f32=801, v_cvt_pk_norm_u16_f32=802
        }
        Vop3 [B32] <- [B32, B32], Valu, [VECTOR_SOURCES PERMLANE] {
            v_permlane16_var_b32=783, v_permlanex16_var_b32=784
        }
        Vop3 [B32] <- [F16, F16], Valu, [CLAMP DPP] {
            v_pack_b32_f16=785, v_cvt_pk_norm_i16_f16=786, v_cvt_pk_norm_u16_f16=787
        }
        Vop3 [F32] <- [F32, B32], Valu, [CLAMP OMOD DPP] { v_ldexp_f32=796 }
        Vop3 [B32] <- [B32, B32], Valu, [DPP] {
            v_bfm_b32=797, v_bcnt_u32_b32=798, v_mbcnt_lo_u32_b32=799, v_mbcnt_hi_u32_b32=800, v_cvt_pk_u16_u32=803,
            v_cvt_pk_i16_i32=804
        }
        Vop3 [B32] <- [B32, B32], Valu, [CLAMP DPP] { v_sub_nc_i32=805 }
        Vop3 [B32] <- [B32, B32], Valu, [COMMUTES CLAMP DPP] { v_add_nc_i32=806 }
        Vop3 [F64] <- [F64, B32], Double, [CLAMP OMOD] { v_ldexp_f64=811 }
        Vop3 [B32] <- [B32, B32], ValuQuarter, [COMMUTES] { v_mul_lo_u32=812, v_mul_hi_u32=813, v_mul_hi_i32=814 }
        Vop3 [B16] <- [B16, B16], Valu, [SINGLE_PASS DPP] { v_lshlrev_b16=824, v_lshrrev_b16=825, v_ashrrev_i16=826 }
        Vop3 [B64] <- [B32, B64], Valu64, [ONE_SCALAR] { v_lshrrev_b64=829 }
        Vop3 [I64] <- [B32, I64], Valu64, [ONE_SCALAR] { v_ashrrev_i64=830 }
        Vop3 [F64] <- [F64, F64], Double, [COMMUTES CLAMP OMOD] { v_minimum_f64=833, v_maximum_f64=834 }
        Vop3 [B32] <- [B32, B32], Valu, [SCALAR_RESULT READS_LANES] { v_readlane_b32=864 }
        Vop3 [B32] <- [B32, B32, Tied], Valu, [SCALAR_SOURCES SINGLE_PASS] { v_writelane_b32=865 }
        Vop3 [F32] <- [F32, F32], Valu, [COMMUTES CLAMP OMOD DPP] { v_minimum_f32=869, v_maximum_f32=870 }
        Vop3 [F16] <- [F16, F16], Valu, [COMMUTES CLAMP OMOD DPP] { v_minimum_f16=871, v_maximum_f16=872 }

        Vop3sd [F32, Mask] <- [F32, F32, F32], Valu, [CLAMP OMOD] { v_div_scale_f32=764 }
        Vop3sd [F64, Mask] <- [F64, F64, F64], Double, [CLAMP OMOD] { v_div_scale_f64=765 }
        Vop3sd [B64, Mask] <- [B32, B32, B64], Valu64, [COMMUTES CLAMP] { v_mad_co_u64_u32=766 }
        Vop3sd [I64, Mask] <- [B32, B32, I64], Valu64, [COMMUTES CLAMP] { v_mad_co_i64_i32=767 }
        Vop3sd [B32, Mask] <- [B32, B32], Valu, [COMMUTES CLAMP DPP] { v_add_co_u32=768 }
        Vop3sd [B32, Mask] <- [B32, B32], Valu, [CLAMP DPP] { v_sub_co_u32=769, v_subrev_co_u32=770 }

        Vop3p [B32] <- [B32, B32, B32], Valu, [PACKED COMMUTES CLAMP] { v_pk_mad_i16=0, v_pk_mad_u16=9 }
        Vop3p [B32] <- [B32, B32], Valu, [PACKED COMMUTES CLAMP] {
            v_pk_mul_lo_u16=1, v_pk_add_i16=2, v_pk_max_i16=7, v_pk_min_i16=8, v_pk_add_u16=10, v_pk_max_u16=12,
            v_pk_min_u16=13
        }
        Vop3p [B32] <- [B32, B32], Valu, [PACKED CLAMP] {
            v_pk_sub_i16=3, v_pk_lshlrev_b16=4, v_pk_lshrrev_b16=5, v_pk_ashrrev_i16=6, v_pk_sub_u16=11
        }
        Vop3p [F16x2] <- [F16x2, F16x2, F16x2], Valu, [PACKED COMMUTES CLAMP] { v_pk_fma_f16=14 }
        Vop3p [F16x2] <- [F16x2, F16x2], Valu, [PACKED COMMUTES CLAMP] {
            v_pk_add_f16=15, v_pk_mul_f16=16, v_pk_min_num_f16=27, v_pk_max_num_f16=28, v_pk_minimum_f16=29,
            v_pk_maximum_f16=30
        }
        Vop3p [F32] <- [F16x2, F16x2, F32], Valu, [COMMUTES SINGLE_PASS CLAMP DPP] { v_dot2_f32_f16=19 }
        Vop3p [B32] <- [B32, B32, B32], Valu, [CLAMP] { v_dot4_i32_iu8=22, v_dot8_i32_iu4=24 }
        Vop3p [B32] <- [B32, B32, B32], Valu, [COMMUTES CLAMP] { v_dot4_u32_u8=23, v_dot8_u32_u4=25 }
        Vop3p [F32] <- [B32, B32, F32], Valu, [COMMUTES SINGLE_PASS CLAMP DPP] { v_dot2_f32_bf16=26 }
        Vop3p [F32] <- [Mix, Mix, Mix], Valu, [SINGLE_PASS CLAMP DPP] { v_fma_mix_f32=32 }
        Vop3p [B32] <- [Mix, Mix, Mix], Valu, [SINGLE_PASS CLAMP DPP] { v_fma_mixlo_f16=33, v_fma_mixhi_f16=34 }
        Vop3p [Matrix8] <- [Matrix4, Matrix4, Matrix8], Wmma, [VECTOR_SOURCES SINGLE_PASS] {
            v_wmma_f32_16x16x16_f16=64, v_wmma_f32_16x16x16_bf16=65
        }
        Vop3p [Matrix4] <- [Matrix4, Matrix4, Matrix4], Wmma, [VECTOR_SOURCES SINGLE_PASS] {
            v_wmma_f16_16x16x16_f16=66, v_wmma_bf16_16x16x16_bf16=67
        }
        Vop3p [Matrix8] <- [Matrix2, Matrix2, Matrix8], WmmaInteger, [VECTOR_SOURCES SINGLE_PASS CLAMP] {
            v_wmma_i32_16x16x16_iu8=68
        }
        Vop3p [Matrix8] <- [Matrix2, Matrix2, Matrix8], WmmaInteger, [VECTOR_SOURCES SINGLE_PASS] {
            v_wmma_f32_16x16x16_fp8_fp8=70, v_wmma_f32_16x16x16_fp8_bf8=71, v_wmma_f32_16x16x16_bf8_fp8=72,
            v_wmma_f32_16x16x16_bf8_bf8=73
        }

        Vinterp [F32] <- [F32, F32, F32], Valu, [VECTOR_SOURCES SINGLE_PASS CLAMP] {
            v_interp_p10_f32=0, v_interp_p2_f32=1
        }
        Vinterp [F32] <- [F16, F32, F16], Valu, [VECTOR_SOURCES SINGLE_PASS CLAMP] {
            v_interp_p10_f16_f32=2, v_interp_p10_rtz_f16_f32=4
        }
        Vinterp [F16] <- [F16, F32, F32], Valu, [VECTOR_SOURCES SINGLE_PASS CLAMP] {
            v_interp_p2_f16_f32=3, v_interp_p2_rtz_f16_f32=5
        }
    } };
}
