//! Scalar ALU, program control and scalar memory opcodes.

macro_rules! scalar {
    ($next:ident $($later:ident)*; $($rows:tt)*) => { $next! { $($later)*; $($rows)*

        Sop1 [B32] <- [B32], Salu, [] {
            s_mov_b32=0, s_brev_b32=4, s_ctz_i32_b32=8, s_clz_i32_u32=10, s_cls_i32=12, s_sext_i32_i8=14,
            s_sext_i32_i16=15, s_movrels_b32=64, s_movreld_b32=66
        }
        Sop1 [B64] <- [B64], Salu, [] { s_mov_b64=1, s_brev_b64=5, s_movrels_b64=65, s_movreld_b64=67, s_swappc_b64=73 }
        Sop1 [B32] <- [B32, Unused, Tied], Salu, [READS_SCC] { s_cmov_b32=2 }
        Sop1 [B64] <- [B64, Unused, Tied], Salu, [READS_SCC] { s_cmov_b64=3 }
        Sop1 [B32] <- [B64], Salu, [] { s_ctz_i32_b64=9, s_clz_i32_u64=11 }
        Sop1 [B32] <- [I64], Salu, [] { s_cls_i32_i64=13 }
        Sop1 [B32] <- [B32, Unused, Tied], Salu, [] { s_bitset0_b32=16, s_bitset1_b32=18 }
        Sop1 [B64] <- [B32, Unused, Tied], Salu, [] { s_bitset0_b64=17, s_bitset1_b64=19 }
        Sop1 [B64] <- [B32], Salu, [] { s_bitreplicate_b64_b32=20 }
        Sop1 [B32] <- [B32], Salu, [WRITES_SCC] {
            s_abs_i32=21, s_bcnt0_i32_b32=22, s_bcnt1_i32_b32=24, s_quadmask_b32=26, s_wqm_b32=28, s_not_b32=30
        }
        Sop1 [B32] <- [B64], Salu, [WRITES_SCC] { s_bcnt0_i32_b64=23, s_bcnt1_i32_b64=25 }
        Sop1 [B64] <- [B64], Salu, [WRITES_SCC] { s_quadmask_b64=27, s_wqm_b64=29, s_not_b64=31 }
        Sop1 [B32] <- [B32], Salu, [WRITES_SCC WRITES_EXEC] {
            s_and_saveexec_b32=32, s_or_saveexec_b32=34, s_xor_saveexec_b32=36, s_nand_saveexec_b32=38,
            s_nor_saveexec_b32=40, s_xnor_saveexec_b32=42, s_and_not0_saveexec_b32=44, s_or_not0_saveexec_b32=46,
            s_and_not1_saveexec_b32=48, s_or_not1_saveexec_b32=50, s_and_not0_wrexec_b32=52, s_and_not1_wrexec_b32=54
        }
        Sop1 [B64] <- [B64], Salu, [WRITES_SCC WRITES_EXEC] {
            s_and_saveexec_b64=33, s_or_saveexec_b64=35, s_xor_saveexec_b64=37, s_nand_saveexec_b64=39,
            s_nor_saveexec_b64=41, s_xnor_saveexec_b64=43, s_and_not0_saveexec_b64=45, s_or_not0_saveexec_b64=47,
            s_and_not1_saveexec_b64=49, s_or_not1_saveexec_b64=51, s_and_not0_wrexec_b64=53, s_and_not1_wrexec_b64=55
        }
        Sop1 [B64] <- [], Salu, [] { s_getpc_b64=71, s_sendmsg_rtn_b64=77 }
        Sop1 [] <- [B64], Salu, [] { s_setpc_b64=72 }
        Sop1 [] <- [B32], Free, [] { s_barrier_signal=78 }
        Sop1 [] <- [B32], Free, [WRITES_SCC] { s_barrier_signal_isfirst=79 }
        Sop1 [F32] <- [F32], SaluFloat, [] { s_ceil_f32=96, s_floor_f32=97, s_trunc_f32=98, s_rndne_f32=99 }
        Sop1 [F32] <- [B32], SaluFloat, [] { s_cvt_f32_i32=100, s_cvt_f32_u32=101, s_cvt_hi_f32_f16=106 }
        Sop1 [B32] <- [F32], SaluFloat, [] { s_cvt_i32_f32=102, s_cvt_u32_f32=103, s_cvt_f16_f32=104 }
        Sop1 [F32] <- [F16], SaluFloat, [] { s_cvt_f32_f16=105 }
        Sop1 [B32] <- [F16], SaluFloat, [] { s_ceil_f16=107, s_floor_f16=108, s_trunc_f16=109, s_rndne_f16=110 }

        Sop2 [B32] <- [B32, B32], Salu, [WRITES_SCC COMMUTES] {
            s_add_co_u32=0, s_add_co_i32=2, s_absdiff_i32=6, s_min_i32=18, s_min_u32=19, s_max_i32=20, s_max_u32=21,
            s_and_b32=22, s_or_b32=24, s_xor_b32=26, s_nand_b32=28, s_nor_b32=30, s_xnor_b32=32
        }
        Sop2 [B32] <- [B32, B32], Salu, [WRITES_SCC] {
            s_sub_co_u32=1, s_sub_co_i32=3, s_lshl_b32=8, s_lshr_b32=10, s_ashr_i32=12, s_lshl1_add_u32=14,
            s_lshl2_add_u32=15, s_lshl3_add_u32=16, s_lshl4_add_u32=17, s_and_not1_b32=34, s_or_not1_b32=36,
            s_bfe_u32=38, s_bfe_i32=39
        }
        Sop2 [B32] <- [B32, B32], Salu, [WRITES_SCC READS_SCC COMMUTES] { s_add_co_ci_u32=4 }
        Sop2 [B32] <- [B32, B32], Salu, [WRITES_SCC READS_SCC] { s_sub_co_ci_u32=5 }
        Sop2 [B64] <- [B64, B32], Salu, [WRITES_SCC] { s_lshl_b64=9, s_lshr_b64=11, s_bfe_u64=40 }
        Sop2 [I64] <- [I64, B32], Salu, [WRITES_SCC] { s_ashr_i64=13, s_bfe_i64=41 }
        Sop2 [B64] <- [B64, B64], Salu, [WRITES_SCC COMMUTES] {
            s_and_b64=23, s_or_b64=25, s_xor_b64=27, s_nand_b64=29, s_nor_b64=31, s_xnor_b64=33
        }
        Sop2 [B64] <- [B64, B64], Salu, [WRITES_SCC] { s_and_not1_b64=35, s_or_not1_b64=37 }
        Sop2 [B32] <- [B32, B32], Salu, [] {
            s_bfm_b32=42, s_pack_ll_b32_b16=50, s_pack_lh_b32_b16=51, s_pack_hh_b32_b16=52, s_pack_hl_b32_b16=53
        }
        Sop2 [B64] <- [B32, B32], Salu, [] { s_bfm_b64=43 }
        Sop2 [B32] <- [B32, B32], Salu, [COMMUTES] { s_mul_i32=44, s_mul_hi_u32=45, s_mul_hi_i32=46 }
        Sop2 [B32] <- [B32, B32], Salu, [READS_SCC] { s_cselect_b32=48 }
        Sop2 [B64] <- [B64, B64], Salu, [READS_SCC] { s_cselect_b64=49 }
        Sop2 [F32] <- [F32, F32], SaluFloat, [COMMUTES] {
            s_add_f32=64, s_min_num_f32=66, s_max_num_f32=67, s_mul_f32=68, s_minimum_f32=79, s_maximum_f32=80
        }
        Sop2 [F32] <- [F32, F32], SaluFloat, [] { s_sub_f32=65 }
        Sop2 [F32] <- [F32, F32, K32], SaluFloat, [COMMUTES] { s_fmaak_f32=69 }
        Sop2 [F32] <- [F32, K32, F32], SaluFloat, [] { s_fmamk_f32=70 }
        Sop2 [F32] <- [F32, F32, Tied], SaluFloat, [COMMUTES] { s_fmac_f32=71 }
        Sop2 [B32] <- [F32, F32], SaluFloat, [] { s_cvt_pk_rtz_f16_f32=72 }
        Sop2 [B32] <- [F16, F16], SaluFloat, [COMMUTES] {
            s_add_f16=73, s_min_num_f16=75, s_max_num_f16=76, s_mul_f16=77, s_minimum_f16=81, s_maximum_f16=82
        }
        Sop2 [B32] <- [F16, F16], SaluFloat, [] { s_sub_f16=74 }
        Sop2 [B32] <- [F16, F16, Tied], SaluFloat, [COMMUTES] { s_fmac_f16=78 }
        Sop2 [B64] <- [B64, B64], Salu, [COMMUTES] { s_add_nc_u64=83, s_mul_u64=85 }
        Sop2 [B64] <- [B64, B64], Salu, [] { s_sub_nc_u64=84 }

        Sopc [] <- [B32, B32], Salu, [WRITES_SCC] {
            s_cmp_eq_i32=0, s_cmp_lg_i32=1, s_cmp_gt_i32=2, s_cmp_ge_i32=3, s_cmp_lt_i32=4, s_cmp_le_i32=5,
            s_cmp_eq_u32=6, s_cmp_lg_u32=7, s_cmp_gt_u32=8, s_cmp_ge_u32=9, s_cmp_lt_u32=10, s_cmp_le_u32=11,
            s_bitcmp0_b32=12, s_bitcmp1_b32=13
        }
        Sopc [] <- [B64, B32], Salu, [WRITES_SCC] { s_bitcmp0_b64=14, s_bitcmp1_b64=15 }
        Sopc [] <- [B64, B64], Salu, [WRITES_SCC] { s_cmp_eq_u64=16, s_cmp_lg_u64=17 }
        Sopc [] <- [F32, F32], SaluFloat, [WRITES_SCC] {
            s_cmp_lt_f32=65, s_cmp_eq_f32=66, s_cmp_le_f32=67, s_cmp_gt_f32=68, s_cmp_lg_f32=69, s_cmp_ge_f32=70,
            s_cmp_o_f32=71, s_cmp_u_f32=72, s_cmp_nge_f32=73, s_cmp_nlg_f32=74, s_cmp_ngt_f32=75, s_cmp_nle_f32=76,
            s_cmp_neq_f32=77, s_cmp_nlt_f32=78
        }
        Sopc [] <- [F16, F16], SaluFloat, [WRITES_SCC] {
            s_cmp_lt_f16=81, s_cmp_eq_f16=82, s_cmp_le_f16=83, s_cmp_gt_f16=84, s_cmp_lg_f16=85, s_cmp_ge_f16=86,
            s_cmp_o_f16=87, s_cmp_u_f16=88, s_cmp_nge_f16=89, s_cmp_nlg_f16=90, s_cmp_ngt_f16=91, s_cmp_nle_f16=92,
            s_cmp_neq_f16=93, s_cmp_nlt_f16=94
        }

        Sopk [B32] <- [], Salu, [] { s_movk_i32=0, s_getreg_b32=17 }
        Sopk [B32] <- [Unused, Unused, Tied], Salu, [READS_SCC] { s_cmovk_i32=2 }
        Sopk [B32] <- [Unused, Unused, Tied], Salu, [WRITES_SCC] { s_addk_co_i32=15 }
        Sopk [B32] <- [Unused, Unused, Tied], Salu, [] { s_mulk_i32=16 }
        Sopk [] <- [B32], Salu, [] { s_setreg_b32=18 }

        Sopp [] <- [], Salu, [] {
            s_nop=0, s_sethalt=2, s_sleep=3, s_clause=5, s_trap=16, s_round_mode=17, s_denorm_mode=18, s_setprio=53
        }
        Sopp [] <- [], Free, [] {
            s_delay_alu=7, s_wait_alu=8, s_wait_event=11, s_barrier_wait=20, s_wait_loadcnt=64, s_wait_storecnt=65,
            s_wait_samplecnt=66, s_wait_bvhcnt=67, s_wait_expcnt=68, s_wait_dscnt=70, s_wait_kmcnt=71,
            s_wait_loadcnt_dscnt=72, s_wait_storecnt_dscnt=73
        }
        Sopp [] <- [], Free, [NO_IMMEDIATE] { s_wait_idle=10 }
        Sopp [] <- [], Salu, [NO_IMMEDIATE] { s_code_end=31, s_endpgm=48, s_icache_inv=60 }
        Sopp [] <- [], Branch, [BRANCH] { s_branch=32, s_cbranch_execz=37, s_cbranch_execnz=38 }
        Sopp [] <- [], Branch, [READS_SCC BRANCH] { s_cbranch_scc0=33, s_cbranch_scc1=34 }
        Sopp [] <- [Mask], Branch, [BRANCH] { s_cbranch_vccz=35, s_cbranch_vccnz=36 }
        Sopp [] <- [], Branch, [] { s_sendmsg=54 }

        Smem [B32] <- [B64, B32], Smem, [LOAD] { s_load_b32=0, s_load_i8=8, s_load_u8=9, s_load_i16=10, s_load_u16=11 }
        Smem [B64] <- [B64, B32], Smem, [LOAD] { s_load_b64=1 }
        Smem [B128] <- [B64, B32], Smem, [LOAD] { s_load_b128=2 }
        Smem [B256] <- [B64, B32], Smem, [LOAD] { s_load_b256=3 }
        Smem [B512] <- [B64, B32], Smem, [LOAD] { s_load_b512=4 }
        Smem [B96] <- [B64, B32], Smem, [LOAD] { s_load_b96=5 }
        Smem [B32] <- [B128, B32], Smem, [LOAD] {
            s_buffer_load_b32=16, s_buffer_load_i8=24, s_buffer_load_u8=25, s_buffer_load_i16=26, s_buffer_load_u16=27
        }
        Smem [B64] <- [B128, B32], Smem, [LOAD] { s_buffer_load_b64=17 }
        Smem [B128] <- [B128, B32], Smem, [LOAD] { s_buffer_load_b128=18 }
        Smem [B256] <- [B128, B32], Smem, [LOAD] { s_buffer_load_b256=19 }
        Smem [B512] <- [B128, B32], Smem, [LOAD] { s_buffer_load_b512=20 }
        Smem [B96] <- [B128, B32], Smem, [LOAD] { s_buffer_load_b96=21 }
        Smem [] <- [], Smem, [] { s_dcache_inv=33 }
    } };
}
