//! Vector comparisons. The low bits of a code say which outcomes give true: 1 less, 2 equal, 4 greater, 8 unordered.

macro_rules! compare {
    ($next:ident $($later:ident)*; $($rows:tt)*) => { $next! { $($later)*; $($rows)*

        Vopc [Mask] <- [F16, F16], Valu, [CLAMP DPP] {
            v_cmp_lt_f16=1, v_cmp_eq_f16=2, v_cmp_le_f16=3, v_cmp_gt_f16=4, v_cmp_lg_f16=5, v_cmp_ge_f16=6,
            v_cmp_o_f16=7, v_cmp_u_f16=8, v_cmp_nge_f16=9, v_cmp_nlg_f16=10, v_cmp_ngt_f16=11, v_cmp_nle_f16=12,
            v_cmp_neq_f16=13, v_cmp_nlt_f16=14
        }
        Vopc [Mask] <- [F32, F32], Valu, [CLAMP DPP] {
            v_cmp_lt_f32=17, v_cmp_eq_f32=18, v_cmp_le_f32=19, v_cmp_gt_f32=20, v_cmp_lg_f32=21, v_cmp_ge_f32=22,
            v_cmp_o_f32=23, v_cmp_u_f32=24, v_cmp_nge_f32=25, v_cmp_nlg_f32=26, v_cmp_ngt_f32=27, v_cmp_nle_f32=28,
            v_cmp_neq_f32=29, v_cmp_nlt_f32=30
        }
        Vopc [Mask] <- [F64, F64], Double, [CLAMP] {
            v_cmp_lt_f64=33, v_cmp_eq_f64=34, v_cmp_le_f64=35, v_cmp_gt_f64=36, v_cmp_lg_f64=37, v_cmp_ge_f64=38,
            v_cmp_o_f64=39, v_cmp_u_f64=40, v_cmp_nge_f64=41, v_cmp_nlg_f64=42, v_cmp_ngt_f64=43, v_cmp_nle_f64=44,
            v_cmp_neq_f64=45, v_cmp_nlt_f64=46
        }
        Vopc [Mask] <- [B16, B16], Valu, [DPP] {
            v_cmp_lt_i16=49, v_cmp_eq_i16=50, v_cmp_le_i16=51, v_cmp_gt_i16=52, v_cmp_ne_i16=53, v_cmp_ge_i16=54,
            v_cmp_lt_u16=57, v_cmp_eq_u16=58, v_cmp_le_u16=59, v_cmp_gt_u16=60, v_cmp_ne_u16=61, v_cmp_ge_u16=62
        }
        Vopc [Mask] <- [B32, B32], Valu, [DPP] {
            v_cmp_lt_i32=65, v_cmp_eq_i32=66, v_cmp_le_i32=67, v_cmp_gt_i32=68, v_cmp_ne_i32=69, v_cmp_ge_i32=70,
            v_cmp_lt_u32=73, v_cmp_eq_u32=74, v_cmp_le_u32=75, v_cmp_gt_u32=76, v_cmp_ne_u32=77, v_cmp_ge_u32=78
        }
        Vopc [Mask] <- [I64, I64], Valu64, [] {
            v_cmp_lt_i64=81, v_cmp_eq_i64=82, v_cmp_le_i64=83, v_cmp_gt_i64=84, v_cmp_ne_i64=85, v_cmp_ge_i64=86
        }
        Vopc [Mask] <- [B64, B64], Valu64, [] {
            v_cmp_lt_u64=89, v_cmp_eq_u64=90, v_cmp_le_u64=91, v_cmp_gt_u64=92, v_cmp_ne_u64=93, v_cmp_ge_u64=94
        }
        Vopc [Mask] <- [F16, B16], Valu, [DPP] { v_cmp_class_f16=125 }
        Vopc [Mask] <- [F32, B32], Valu, [DPP] { v_cmp_class_f32=126 }
        Vopc [Mask] <- [F64, B32], Double, [] { v_cmp_class_f64=127 }
        Vopc [] <- [F16, F16], Valu, [WRITES_EXEC CLAMP DPP] {
            v_cmpx_lt_f16=129, v_cmpx_eq_f16=130, v_cmpx_le_f16=131, v_cmpx_gt_f16=132, v_cmpx_lg_f16=133,
            v_cmpx_ge_f16=134, v_cmpx_o_f16=135, v_cmpx_u_f16=136, v_cmpx_nge_f16=137, v_cmpx_nlg_f16=138,
            v_cmpx_ngt_f16=139, v_cmpx_nle_f16=140, v_cmpx_neq_f16=141, v_cmpx_nlt_f16=142
        }
        Vopc [] <- [F32, F32], Valu, [WRITES_EXEC CLAMP DPP] {
            v_cmpx_lt_f32=145, v_cmpx_eq_f32=146, v_cmpx_le_f32=147, v_cmpx_gt_f32=148, v_cmpx_lg_f32=149,
            v_cmpx_ge_f32=150, v_cmpx_o_f32=151, v_cmpx_u_f32=152, v_cmpx_nge_f32=153, v_cmpx_nlg_f32=154,
            v_cmpx_ngt_f32=155, v_cmpx_nle_f32=156, v_cmpx_neq_f32=157, v_cmpx_nlt_f32=158
        }
        Vopc [] <- [F64, F64], Double, [WRITES_EXEC CLAMP] {
            v_cmpx_lt_f64=161, v_cmpx_eq_f64=162, v_cmpx_le_f64=163, v_cmpx_gt_f64=164, v_cmpx_lg_f64=165,
            v_cmpx_ge_f64=166, v_cmpx_o_f64=167, v_cmpx_u_f64=168, v_cmpx_nge_f64=169, v_cmpx_nlg_f64=170,
            v_cmpx_ngt_f64=171, v_cmpx_nle_f64=172, v_cmpx_neq_f64=173, v_cmpx_nlt_f64=174
        }
        Vopc [] <- [B16, B16], Valu, [WRITES_EXEC DPP] {
            v_cmpx_lt_i16=177, v_cmpx_eq_i16=178, v_cmpx_le_i16=179, v_cmpx_gt_i16=180, v_cmpx_ne_i16=181,
            v_cmpx_ge_i16=182, v_cmpx_lt_u16=185, v_cmpx_eq_u16=186, v_cmpx_le_u16=187, v_cmpx_gt_u16=188,
            v_cmpx_ne_u16=189, v_cmpx_ge_u16=190
        }
        Vopc [] <- [B32, B32], Valu, [WRITES_EXEC DPP] {
            v_cmpx_lt_i32=193, v_cmpx_eq_i32=194, v_cmpx_le_i32=195, v_cmpx_gt_i32=196, v_cmpx_ne_i32=197,
            v_cmpx_ge_i32=198, v_cmpx_lt_u32=201, v_cmpx_eq_u32=202, v_cmpx_le_u32=203, v_cmpx_gt_u32=204,
            v_cmpx_ne_u32=205, v_cmpx_ge_u32=206
        }
        Vopc [] <- [I64, I64], Valu64, [WRITES_EXEC] {
            v_cmpx_lt_i64=209, v_cmpx_eq_i64=210, v_cmpx_le_i64=211, v_cmpx_gt_i64=212, v_cmpx_ne_i64=213,
            v_cmpx_ge_i64=214
        }
        Vopc [] <- [B64, B64], Valu64, [WRITES_EXEC] {
            v_cmpx_lt_u64=217, v_cmpx_eq_u64=218, v_cmpx_le_u64=219, v_cmpx_gt_u64=220, v_cmpx_ne_u64=221,
            v_cmpx_ge_u64=222
        }
        Vopc [] <- [F16, B16], Valu, [WRITES_EXEC DPP] { v_cmpx_class_f16=253 }
        Vopc [] <- [F32, B32], Valu, [WRITES_EXEC DPP] { v_cmpx_class_f32=254 }
        Vopc [] <- [F64, B32], Double, [WRITES_EXEC] { v_cmpx_class_f64=255 }
    } };
}
