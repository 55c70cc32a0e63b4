//! Image opcodes. The addresses follow the listed sources, and the flags say what they hold.

macro_rules! image {
    ($next:ident $($later:ident)*; $($rows:tt)*) => { $next! { $($later)*; $($rows)*

        Image [Varies] <- [B256, Unused, Unused], Vmem, [LOAD] { image_load=0, image_get_resinfo=23 }
        Image [Varies] <- [B256, Unused, Unused], Vmem, [LOAD LOD] { image_load_mip=1 }
        Image [] <- [B256, Unused, Varies], Vmem, [STORE] { image_store=6 }
        Image [] <- [B256, Unused, Varies], Vmem, [STORE LOD] { image_store_mip=7 }
        Image [Varies] <- [B256, Unused, Varies], Vmem, [ATOMIC] {
            image_atomic_swap=10, image_atomic_cmpswap=11, image_atomic_add_uint=12, image_atomic_sub_uint=13,
            image_atomic_min_int=14, image_atomic_min_uint=15, image_atomic_max_int=16, image_atomic_max_uint=17,
            image_atomic_and=18, image_atomic_or=19, image_atomic_xor=20, image_atomic_inc_uint=21,
            image_atomic_dec_uint=22, image_atomic_add_flt=131, image_atomic_min_flt=132, image_atomic_max_flt=133,
            image_atomic_pk_add_f16=134
        }

        Sample [Varies] <- [B256, Unused, Unused], Vmem, [LOAD GATHER] { image_msaa_load=24 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD] { image_sample=27, image_sample_lz=31, image_get_lod=56 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD GRADIENTS] { image_sample_d=28 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD LOD] { image_sample_l=29 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD BIAS] { image_sample_b=30 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD COMPARE] { image_sample_c=32, image_sample_c_lz=36 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD COMPARE GRADIENTS] { image_sample_c_d=33 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD COMPARE LOD] { image_sample_c_l=34 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD BIAS COMPARE] { image_sample_c_b=35 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD OFFSET] { image_sample_o=37, image_sample_lz_o=41 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD OFFSET GRADIENTS] { image_sample_d_o=38 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD OFFSET LOD] { image_sample_l_o=39 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD OFFSET BIAS] { image_sample_b_o=40 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD OFFSET COMPARE] {
            image_sample_c_o=42, image_sample_c_lz_o=46
        }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD OFFSET COMPARE GRADIENTS] { image_sample_c_d_o=43 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD OFFSET COMPARE LOD] { image_sample_c_l_o=44 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD OFFSET BIAS COMPARE] { image_sample_c_b_o=45 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD GATHER] { image_gather4=47, image_gather4_lz=50 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD LOD GATHER] { image_gather4_l=48 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD BIAS GATHER] { image_gather4_b=49 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD COMPARE GATHER] {
            image_gather4_c=51, image_gather4_c_lz=52
        }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD OFFSET GATHER] {
            image_gather4_o=53, image_gather4_lz_o=54
        }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD OFFSET COMPARE GATHER] { image_gather4_c_lz_o=55 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD GRADIENTS G16] { image_sample_d_g16=57 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD COMPARE GRADIENTS G16] { image_sample_c_d_g16=58 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD OFFSET GRADIENTS G16] { image_sample_d_o_g16=59 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD OFFSET COMPARE GRADIENTS G16] { image_sample_c_d_o_g16=60 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD LOD_CLAMP] { image_sample_cl=64 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD GRADIENTS LOD_CLAMP] { image_sample_d_cl=65 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD BIAS LOD_CLAMP] { image_sample_b_cl=66 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD COMPARE LOD_CLAMP] { image_sample_c_cl=67 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD COMPARE GRADIENTS LOD_CLAMP] { image_sample_c_d_cl=68 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD BIAS COMPARE LOD_CLAMP] { image_sample_c_b_cl=69 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD OFFSET LOD_CLAMP] { image_sample_cl_o=70 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD OFFSET GRADIENTS LOD_CLAMP] { image_sample_d_cl_o=71 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD OFFSET BIAS LOD_CLAMP] { image_sample_b_cl_o=72 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD OFFSET COMPARE LOD_CLAMP] { image_sample_c_cl_o=73 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD OFFSET COMPARE GRADIENTS LOD_CLAMP] {
            image_sample_c_d_cl_o=74
        }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD OFFSET BIAS COMPARE LOD_CLAMP] { image_sample_c_b_cl_o=75 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD COMPARE GRADIENTS G16 LOD_CLAMP] {
            image_sample_c_d_cl_g16=84
        }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD OFFSET GRADIENTS G16 LOD_CLAMP] {
            image_sample_d_cl_o_g16=85
        }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD OFFSET COMPARE GRADIENTS G16 LOD_CLAMP] {
            image_sample_c_d_cl_o_g16=86
        }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD GRADIENTS G16 LOD_CLAMP] { image_sample_d_cl_g16=95 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD LOD_CLAMP GATHER] { image_gather4_cl=96 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD BIAS LOD_CLAMP GATHER] { image_gather4_b_cl=97 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD COMPARE LOD_CLAMP GATHER] { image_gather4_c_cl=98 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD COMPARE LOD GATHER] { image_gather4_c_l=99 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD BIAS COMPARE GATHER] { image_gather4_c_b=100 }
        Sample [Varies] <- [B256, B128, Unused], Vmem, [LOAD BIAS COMPARE LOD_CLAMP GATHER] { image_gather4_c_b_cl=101 }
    } };
}
