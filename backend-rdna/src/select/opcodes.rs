//! The NIR operations that are one instruction on either unit.

use rdnac_isa::Opcode::{self, *};
use rdnac_nir::Op;
use rdnac_nir::op::index::Atomic;

#[derive(Clone, Copy)]
pub struct AluOpcodes {
    pub vector: Opcode,
    pub scalar: Option<Opcode>,
}

/// Vector shifts take their operands in reverse.
#[inline]
pub fn alu_opcodes(op: Op) -> Option<AluOpcodes> {
    let both = |vector, scalar| Some(AluOpcodes { vector, scalar: Some(scalar) });
    let only = |vector| Some(AluOpcodes { vector, scalar: None });
    match op {
        Op::Fadd => both(v_add_f32, s_add_f32),
        Op::Fsub => both(v_sub_f32, s_sub_f32),
        Op::Fmul => both(v_mul_f32, s_mul_f32),
        Op::Fmulz => only(v_mul_dx9_zero_f32),
        Op::Ffma => only(v_fma_f32),
        Op::Fmin => both(v_min_num_f32, s_min_num_f32),
        Op::Fmax => both(v_max_num_f32, s_max_num_f32),
        Op::Ffloor => both(v_floor_f32, s_floor_f32),
        Op::Fceil => both(v_ceil_f32, s_ceil_f32),
        Op::Ftrunc => both(v_trunc_f32, s_trunc_f32),
        Op::FroundEven => both(v_rndne_f32, s_rndne_f32),
        Op::Ffract => only(v_fract_f32),
        Op::Frcp => both(v_rcp_f32, v_s_rcp_f32),
        Op::Frsq => both(v_rsq_f32, v_s_rsq_f32),
        Op::Fsqrt => both(v_sqrt_f32, v_s_sqrt_f32),
        Op::Fexp2 => both(v_exp_f32, v_s_exp_f32),
        Op::Flog2 => both(v_log_f32, v_s_log_f32),
        Op::FsinAmd => only(v_sin_f32),
        Op::FcosAmd => only(v_cos_f32),
        Op::Ldexp => only(v_ldexp_f32),
        Op::FrexpSig => only(v_frexp_mant_f32),
        Op::FrexpExp => only(v_frexp_exp_i32_f32),
        Op::CubeId => only(v_cubeid_f32),
        Op::CubeS => only(v_cubesc_f32),
        Op::CubeT => only(v_cubetc_f32),
        Op::CubeMajor => only(v_cubema_f32),

        Op::Flt => both(v_cmp_lt_f32, s_cmp_lt_f32),
        Op::Fge => both(v_cmp_ge_f32, s_cmp_ge_f32),
        Op::Feq => both(v_cmp_eq_f32, s_cmp_eq_f32),
        Op::Fneu => both(v_cmp_neq_f32, s_cmp_neq_f32),
        Op::Fneo => both(v_cmp_lg_f32, s_cmp_lg_f32),
        Op::Ilt => both(v_cmp_lt_i32, s_cmp_lt_i32),
        Op::Ige => both(v_cmp_ge_i32, s_cmp_ge_i32),
        Op::Ult => both(v_cmp_lt_u32, s_cmp_lt_u32),
        Op::Uge => both(v_cmp_ge_u32, s_cmp_ge_u32),
        Op::Ieq => both(v_cmp_eq_u32, s_cmp_eq_u32),
        Op::Ine => both(v_cmp_ne_u32, s_cmp_lg_u32),

        Op::Iadd => both(v_add_nc_u32, s_add_co_i32),
        Op::Isub => both(v_sub_nc_u32, s_sub_co_i32),
        Op::Imul => both(v_mul_lo_u32, s_mul_i32),
        Op::ImulHigh => both(v_mul_hi_i32, s_mul_hi_i32),
        Op::UmulHigh => both(v_mul_hi_u32, s_mul_hi_u32),
        Op::Imin => both(v_min_i32, s_min_i32),
        Op::Imax => both(v_max_i32, s_max_i32),
        Op::Umin => both(v_min_u32, s_min_u32),
        Op::Umax => both(v_max_u32, s_max_u32),
        Op::Inot => both(v_not_b32, s_not_b32),
        Op::Iand => both(v_and_b32, s_and_b32),
        Op::Ior => both(v_or_b32, s_or_b32),
        Op::Ixor => both(v_xor_b32, s_xor_b32),
        Op::Ishl => both(v_lshlrev_b32, s_lshl_b32),
        Op::Ishr => both(v_ashrrev_i32, s_ashr_i32),
        Op::Ushr => both(v_lshrrev_b32, s_lshr_b32),
        Op::BitCount => both(v_bcnt_u32_b32, s_bcnt1_i32_b32),
        Op::BitfieldReverse => both(v_bfrev_b32, s_brev_b32),
        Op::FindLsb => both(v_ctz_i32_b32, s_ctz_i32_b32),
        Op::UfindMsbRev => both(v_clz_i32_u32, s_clz_i32_u32),
        Op::IfindMsbRev => both(v_cls_i32, s_cls_i32),
        Op::Ubfe => both(v_bfe_u32, s_bfe_u32),
        Op::Ibfe => both(v_bfe_i32, s_bfe_i32),
        Op::Bfm => both(v_bfm_b32, s_bfm_b32),
        Op::BitfieldSelect => only(v_bfi_b32),
        Op::AlignByte => only(v_alignbyte_b32),

        Op::F2i => both(v_cvt_i32_f32, s_cvt_i32_f32),
        Op::F2u => both(v_cvt_u32_f32, s_cvt_u32_f32),
        Op::I2f => both(v_cvt_f32_i32, s_cvt_f32_i32),
        Op::U2f => both(v_cvt_f32_u32, s_cvt_f32_u32),
        Op::PackHalfRtz => both(v_cvt_pk_rtz_f16_f32, s_cvt_pk_rtz_f16_f32),
        Op::UnpackHalfX => both(v_cvt_f32_f16, s_cvt_f32_f16),
        Op::UnpackHalfY => both(v_cvt_f32_f16, s_cvt_hi_f32_f16),
        _ => None,
    }
}

pub struct AtomicOpcodes {
    pub buffer: Opcode,
    pub image: Opcode,
    /// Without and with a result.
    pub shared: [Opcode; 2],
}

pub fn atomic_opcodes(atomic: Atomic) -> AtomicOpcodes {
    let (buffer, image, shared) = match atomic {
        Atomic::Iadd => (buffer_atomic_add_u32, image_atomic_add_uint, [ds_add_u32, ds_add_rtn_u32]),
        Atomic::Isub => (buffer_atomic_sub_u32, image_atomic_sub_uint, [ds_sub_u32, ds_sub_rtn_u32]),
        Atomic::Imin => (buffer_atomic_min_i32, image_atomic_min_int, [ds_min_i32, ds_min_rtn_i32]),
        Atomic::Umin => (buffer_atomic_min_u32, image_atomic_min_uint, [ds_min_u32, ds_min_rtn_u32]),
        Atomic::Imax => (buffer_atomic_max_i32, image_atomic_max_int, [ds_max_i32, ds_max_rtn_i32]),
        Atomic::Umax => (buffer_atomic_max_u32, image_atomic_max_uint, [ds_max_u32, ds_max_rtn_u32]),
        Atomic::Iand => (buffer_atomic_and_b32, image_atomic_and, [ds_and_b32, ds_and_rtn_b32]),
        Atomic::Ior => (buffer_atomic_or_b32, image_atomic_or, [ds_or_b32, ds_or_rtn_b32]),
        Atomic::Ixor => (buffer_atomic_xor_b32, image_atomic_xor, [ds_xor_b32, ds_xor_rtn_b32]),
        Atomic::Xchg => (buffer_atomic_swap_b32, image_atomic_swap, [ds_store_b32, ds_storexchg_rtn_b32]),
        Atomic::Cmpxchg => (buffer_atomic_cmpswap_b32, image_atomic_cmpswap, [ds_cmpstore_b32, ds_cmpstore_rtn_b32]),
        Atomic::Fadd => (buffer_atomic_add_f32, image_atomic_add_flt, [ds_add_f32, ds_add_rtn_f32]),
        Atomic::Fmin => (buffer_atomic_min_num_f32, image_atomic_min_flt, [ds_min_num_f32, ds_min_num_rtn_f32]),
        Atomic::Fmax => (buffer_atomic_max_num_f32, image_atomic_max_flt, [ds_max_num_f32, ds_max_num_rtn_f32]),
    };
    AtomicOpcodes { buffer, image, shared }
}

/// The form of a 32-bit atomic on a buffer or shared memory that has this width, and takes an address if asked to.
pub fn atomic_variant(opcode: Opcode, bits: u8, takes_address: bool) -> Opcode {
    let name = opcode.name().replace("32", &bits.to_string());
    let name = if takes_address { name.replace("buffer", "global") } else { name };
    Opcode::from_name(&name).expect("the frontend allows only atomics that exist")
}

/// An operation on lane masks.
#[derive(Clone, Copy)]
pub enum Mask {
    Move,
    Not,
    And,
    Or,
    Xor,
    Xnor,
    AndNot,
    OrNot,
    Select,
    WholeQuads,
    FirstLane,
    Field,
    OrSaveExec,
    AndSaveExec,

    AndNotSaveExec,
}

impl Mask {
    pub fn opcode(self, wave_size: u32) -> Opcode {
        let by_size = match self {
            Mask::Move => [s_mov_b32, s_mov_b64],
            Mask::Not => [s_not_b32, s_not_b64],
            Mask::And => [s_and_b32, s_and_b64],
            Mask::Or => [s_or_b32, s_or_b64],
            Mask::Xor => [s_xor_b32, s_xor_b64],
            Mask::Xnor => [s_xnor_b32, s_xnor_b64],
            Mask::AndNot => [s_and_not1_b32, s_and_not1_b64],
            Mask::OrNot => [s_or_not1_b32, s_or_not1_b64],
            Mask::Select => [s_cselect_b32, s_cselect_b64],
            Mask::WholeQuads => [s_wqm_b32, s_wqm_b64],
            Mask::FirstLane => [s_ctz_i32_b32, s_ctz_i32_b64],
            Mask::Field => [s_bfe_u32, s_bfe_u64],
            Mask::OrSaveExec => [s_or_saveexec_b32, s_or_saveexec_b64],
            Mask::AndSaveExec => [s_and_saveexec_b32, s_and_saveexec_b64],
            Mask::AndNotSaveExec => [s_and_not0_saveexec_b32, s_and_not0_saveexec_b64],
        };
        by_size[usize::from(wave_size == 64)]
    }
}
