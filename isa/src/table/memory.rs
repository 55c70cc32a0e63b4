//! LDS, buffer, global, scratch and export opcodes.

macro_rules! memory {
    ($next:ident $($later:ident)*; $($rows:tt)*) => { $next! { $($later)*; $($rows)*

        Ds [] <- [B32, B32], Lds, [ATOMIC] {
            ds_add_u32=0, ds_sub_u32=1, ds_rsub_u32=2, ds_inc_u32=3, ds_dec_u32=4, ds_min_i32=5, ds_max_i32=6,
            ds_min_u32=7, ds_max_u32=8, ds_and_b32=9, ds_or_b32=10, ds_xor_b32=11, ds_min_num_f32=18, ds_max_num_f32=19,
            ds_add_f32=21, ds_pk_add_f16=154
        }
        Ds [] <- [B32, B32, B32], Lds, [ATOMIC] { ds_mskor_b32=12, ds_cmpstore_b32=16 }
        Ds [] <- [B32, B32], Lds, [STORE] {
            ds_store_b32=13, ds_store_b8=30, ds_store_b16=31, ds_store_b8_d16_hi=160, ds_store_b16_d16_hi=161
        }
        Ds [] <- [B32, B32, B32], Lds, [STORE TWO_ADDRESSES] { ds_store_2addr_b32=14, ds_store_2addr_stride64_b32=15 }
        Ds [B32] <- [B32, B32], Lds, [ATOMIC] {
            ds_add_rtn_u32=32, ds_sub_rtn_u32=33, ds_rsub_rtn_u32=34, ds_inc_rtn_u32=35, ds_dec_rtn_u32=36,
            ds_min_rtn_i32=37, ds_max_rtn_i32=38, ds_min_rtn_u32=39, ds_max_rtn_u32=40, ds_and_rtn_b32=41,
            ds_or_rtn_b32=42, ds_xor_rtn_b32=43, ds_storexchg_rtn_b32=45, ds_min_num_rtn_f32=50, ds_max_num_rtn_f32=51,
            ds_add_rtn_f32=121, ds_pk_add_rtn_f16=170
        }
        Ds [B32] <- [B32, B32, B32], Lds, [ATOMIC] { ds_mskor_rtn_b32=44, ds_cmpstore_rtn_b32=48 }
        Ds [B32] <- [B32], Lds, [LOAD] {
            ds_swizzle_b32=53, ds_load_b32=54, ds_load_i8=57, ds_load_u8=58, ds_load_i16=59, ds_load_u16=60,
            ds_load_u8_d16=162, ds_load_u8_d16_hi=163, ds_load_i8_d16=164, ds_load_i8_d16_hi=165, ds_load_u16_d16=166,
            ds_load_u16_d16_hi=167
        }
        Ds [B64] <- [B32], Lds, [LOAD TWO_ADDRESSES] { ds_load_2addr_b32=55, ds_load_2addr_stride64_b32=56 }
        Ds [] <- [B32, B64], Lds, [ATOMIC] {
            ds_add_u64=64, ds_sub_u64=65, ds_rsub_u64=66, ds_inc_u64=67, ds_dec_u64=68, ds_min_i64=69, ds_max_i64=70,
            ds_min_u64=71, ds_max_u64=72, ds_and_b64=73, ds_or_b64=74, ds_xor_b64=75, ds_min_num_f64=82,
            ds_max_num_f64=83
        }
        Ds [] <- [B32, B64, B64], Lds, [ATOMIC] { ds_mskor_b64=76, ds_cmpstore_b64=80 }
        Ds [] <- [B32, B64], Lds, [STORE] { ds_store_b64=77 }
        Ds [] <- [B32, B64, B64], Lds, [STORE TWO_ADDRESSES] { ds_store_2addr_b64=78, ds_store_2addr_stride64_b64=79 }
        Ds [B64] <- [B32, B64], Lds, [ATOMIC] {
            ds_add_rtn_u64=96, ds_sub_rtn_u64=97, ds_rsub_rtn_u64=98, ds_inc_rtn_u64=99, ds_dec_rtn_u64=100,
            ds_min_rtn_i64=101, ds_max_rtn_i64=102, ds_min_rtn_u64=103, ds_max_rtn_u64=104, ds_and_rtn_b64=105,
            ds_or_rtn_b64=106, ds_xor_rtn_b64=107, ds_storexchg_rtn_b64=109, ds_min_num_rtn_f64=114,
            ds_max_num_rtn_f64=115
        }
        Ds [B64] <- [B32, B64, B64], Lds, [ATOMIC] { ds_mskor_rtn_b64=108, ds_cmpstore_rtn_b64=112 }
        Ds [B64] <- [B32], Lds, [LOAD] { ds_load_b64=118 }
        Ds [B128] <- [B32], Lds, [LOAD TWO_ADDRESSES] { ds_load_2addr_b64=119, ds_load_2addr_stride64_b64=120 }
        Ds [B32] <- [B32, B32], Lds, [LOAD] { ds_permute_b32=178, ds_bpermute_b32=179, ds_bpermute_fi_b32=205 }
        Ds [] <- [B32, B96], Lds, [STORE] { ds_store_b96=222 }
        Ds [] <- [B32, B128], Lds, [STORE] { ds_store_b128=223 }
        Ds [B96] <- [B32], Lds, [LOAD] { ds_load_b96=254 }
        Ds [B128] <- [B32], Lds, [LOAD] { ds_load_b128=255 }

        Buffer [B32] <- [B128, Varies, B32], Vmem, [LOAD] {
            buffer_load_format_x=0, buffer_load_d16_format_x=8, buffer_load_d16_format_xy=9, buffer_load_u8=16,
            buffer_load_i8=17, buffer_load_u16=18, buffer_load_i16=19, buffer_load_b32=20, buffer_load_d16_u8=30,
            buffer_load_d16_i8=31, buffer_load_d16_b16=32, buffer_load_d16_hi_u8=33, buffer_load_d16_hi_i8=34,
            buffer_load_d16_hi_b16=35, buffer_load_d16_hi_format_x=38
        }
        Buffer [B64] <- [B128, Varies, B32], Vmem, [LOAD] {
            buffer_load_format_xy=1, buffer_load_d16_format_xyz=10, buffer_load_d16_format_xyzw=11, buffer_load_b64=21
        }
        Buffer [B96] <- [B128, Varies, B32], Vmem, [LOAD] { buffer_load_format_xyz=2, buffer_load_b96=22 }
        Buffer [B128] <- [B128, Varies, B32], Vmem, [LOAD] { buffer_load_format_xyzw=3, buffer_load_b128=23 }
        Buffer [] <- [B128, Varies, B32, B32], Vmem, [STORE] {
            buffer_store_format_x=4, buffer_store_d16_format_x=12, buffer_store_d16_format_xy=13, buffer_store_b8=24,
            buffer_store_b16=25, buffer_store_b32=26, buffer_store_d16_hi_b8=36, buffer_store_d16_hi_b16=37,
            buffer_store_d16_hi_format_x=39
        }
        Buffer [] <- [B128, Varies, B32, B64], Vmem, [STORE] {
            buffer_store_format_xy=5, buffer_store_d16_format_xyz=14, buffer_store_d16_format_xyzw=15,
            buffer_store_b64=27
        }
        Buffer [] <- [B128, Varies, B32, B96], Vmem, [STORE] { buffer_store_format_xyz=6, buffer_store_b96=28 }
        Buffer [] <- [B128, Varies, B32, B128], Vmem, [STORE] { buffer_store_format_xyzw=7, buffer_store_b128=29 }
        Buffer [B32] <- [B128, Varies, B32, B32], Vmem, [ATOMIC] {
            buffer_atomic_swap_b32=51, buffer_atomic_add_u32=53, buffer_atomic_sub_u32=54, buffer_atomic_min_i32=56,
            buffer_atomic_min_u32=57, buffer_atomic_max_i32=58, buffer_atomic_max_u32=59, buffer_atomic_and_b32=60,
            buffer_atomic_or_b32=61, buffer_atomic_xor_b32=62, buffer_atomic_inc_u32=63, buffer_atomic_dec_u32=64,
            buffer_atomic_min_num_f32=81, buffer_atomic_max_num_f32=82, buffer_atomic_add_f32=86,
            buffer_atomic_pk_add_f16=89
        }
        Buffer [B32] <- [B128, Varies, B32, B64], Vmem, [ATOMIC] { buffer_atomic_cmpswap_b32=52 }
        Buffer [B64] <- [B128, Varies, B32, B64], Vmem, [ATOMIC] {
            buffer_atomic_swap_b64=65, buffer_atomic_add_u64=67, buffer_atomic_sub_u64=68, buffer_atomic_min_i64=69,
            buffer_atomic_min_u64=70, buffer_atomic_max_i64=71, buffer_atomic_max_u64=72, buffer_atomic_and_b64=73,
            buffer_atomic_or_b64=74, buffer_atomic_xor_b64=75, buffer_atomic_inc_u64=76, buffer_atomic_dec_u64=77
        }
        Buffer [B64] <- [B128, Varies, B32, B128], Vmem, [ATOMIC] { buffer_atomic_cmpswap_b64=66 }
        Buffer [B32] <- [B128, Varies, B32], Vmem, [LOAD TYPED] {
            tbuffer_load_format_x=128, tbuffer_load_d16_format_x=136, tbuffer_load_d16_format_xy=137
        }
        Buffer [B64] <- [B128, Varies, B32], Vmem, [LOAD TYPED] {
            tbuffer_load_format_xy=129, tbuffer_load_d16_format_xyz=138, tbuffer_load_d16_format_xyzw=139
        }
        Buffer [B96] <- [B128, Varies, B32], Vmem, [LOAD TYPED] { tbuffer_load_format_xyz=130 }
        Buffer [B128] <- [B128, Varies, B32], Vmem, [LOAD TYPED] { tbuffer_load_format_xyzw=131 }
        Buffer [] <- [B128, Varies, B32, B32], Vmem, [STORE TYPED] {
            tbuffer_store_format_x=132, tbuffer_store_d16_format_x=140, tbuffer_store_d16_format_xy=141
        }
        Buffer [] <- [B128, Varies, B32, B64], Vmem, [STORE TYPED] {
            tbuffer_store_format_xy=133, tbuffer_store_d16_format_xyz=142, tbuffer_store_d16_format_xyzw=143
        }
        Buffer [] <- [B128, Varies, B32, B96], Vmem, [STORE TYPED] { tbuffer_store_format_xyz=134 }
        Buffer [] <- [B128, Varies, B32, B128], Vmem, [STORE TYPED] { tbuffer_store_format_xyzw=135 }

        Global [B32] <- [B64, Varies, Unused], Vmem, [LOAD] {
            global_load_u8=16, global_load_i8=17, global_load_u16=18, global_load_i16=19, global_load_b32=20,
            global_load_d16_u8=30, global_load_d16_i8=31, global_load_d16_b16=32, global_load_d16_hi_u8=33,
            global_load_d16_hi_i8=34, global_load_d16_hi_b16=35
        }
        Global [B64] <- [B64, Varies, Unused], Vmem, [LOAD] { global_load_b64=21 }
        Global [B96] <- [B64, Varies, Unused], Vmem, [LOAD] { global_load_b96=22 }
        Global [B128] <- [B64, Varies, Unused], Vmem, [LOAD] { global_load_b128=23 }
        Global [] <- [B64, Varies, Unused, B32], Vmem, [STORE] {
            global_store_b8=24, global_store_b16=25, global_store_b32=26, global_store_d16_hi_b8=36,
            global_store_d16_hi_b16=37
        }
        Global [] <- [B64, Varies, Unused, B64], Vmem, [STORE] { global_store_b64=27 }
        Global [] <- [B64, Varies, Unused, B96], Vmem, [STORE] { global_store_b96=28 }
        Global [] <- [B64, Varies, Unused, B128], Vmem, [STORE] { global_store_b128=29 }
        Global [] <- [], Vmem, [] { global_inv=43, global_wb=44, global_wbinv=79 }
        Global [B32] <- [B64, Varies, Unused, B32], Vmem, [ATOMIC] {
            global_atomic_swap_b32=51, global_atomic_add_u32=53, global_atomic_sub_u32=54, global_atomic_min_i32=56,
            global_atomic_min_u32=57, global_atomic_max_i32=58, global_atomic_max_u32=59, global_atomic_and_b32=60,
            global_atomic_or_b32=61, global_atomic_xor_b32=62, global_atomic_inc_u32=63, global_atomic_dec_u32=64,
            global_atomic_min_num_f32=81, global_atomic_max_num_f32=82, global_atomic_add_f32=86,
            global_atomic_pk_add_f16=89
        }
        Global [B32] <- [B64, Varies, Unused, B64], Vmem, [ATOMIC] { global_atomic_cmpswap_b32=52 }
        Global [B64] <- [B64, Varies, Unused, B64], Vmem, [ATOMIC] {
            global_atomic_swap_b64=65, global_atomic_add_u64=67, global_atomic_sub_u64=68, global_atomic_min_i64=69,
            global_atomic_min_u64=70, global_atomic_max_i64=71, global_atomic_max_u64=72, global_atomic_and_b64=73,
            global_atomic_or_b64=74, global_atomic_xor_b64=75, global_atomic_inc_u64=76, global_atomic_dec_u64=77
        }
        Global [B64] <- [B64, Varies, Unused, B128], Vmem, [ATOMIC] { global_atomic_cmpswap_b64=66 }

        Scratch [B32] <- [B32, B32, Unused], Vmem, [LOAD] {
            scratch_load_u8=16, scratch_load_i8=17, scratch_load_u16=18, scratch_load_i16=19, scratch_load_b32=20,
            scratch_load_d16_u8=30, scratch_load_d16_i8=31, scratch_load_d16_b16=32, scratch_load_d16_hi_u8=33,
            scratch_load_d16_hi_i8=34, scratch_load_d16_hi_b16=35
        }
        Scratch [B64] <- [B32, B32, Unused], Vmem, [LOAD] { scratch_load_b64=21 }
        Scratch [B96] <- [B32, B32, Unused], Vmem, [LOAD] { scratch_load_b96=22 }
        Scratch [B128] <- [B32, B32, Unused], Vmem, [LOAD] { scratch_load_b128=23 }
        Scratch [] <- [B32, B32, Unused, B32], Vmem, [STORE] {
            scratch_store_b8=24, scratch_store_b16=25, scratch_store_b32=26, scratch_store_d16_hi_b8=36,
            scratch_store_d16_hi_b16=37
        }
        Scratch [] <- [B32, B32, Unused, B64], Vmem, [STORE] { scratch_store_b64=27 }
        Scratch [] <- [B32, B32, Unused, B96], Vmem, [STORE] { scratch_store_b96=28 }
        Scratch [] <- [B32, B32, Unused, B128], Vmem, [STORE] { scratch_store_b128=29 }

        Dsdir [B32] <- [], Lds, [] { ds_param_load=0, ds_direct_load=1 }

        Export [] <- [B32, B32, B32, B32], Export, [] { export=0 }
    } };
}
