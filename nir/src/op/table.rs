//! Every opcode. Names are Mesa's wherever Mesa has the operation.

use super::FloatFunction::*;
use super::Rounding::*;
use super::meaning::*;
use super::{Kind, OpInfo, Props, Scalar, Type};

const fn of(kind: Kind, bits: Option<u8>) -> Type {
    Type { kind, bits }
}

const ANY: Type = of(Kind::Any, None);
const B: Type = of(Kind::Bool, Some(1));
const F: Type = of(Kind::Float, None);
const F32: Type = of(Kind::Float, Some(32));
const I: Type = of(Kind::Int, None);
const I8: Type = of(Kind::Int, Some(8));
const I16: Type = of(Kind::Int, Some(16));
const I32: Type = of(Kind::Int, Some(32));
const I64: Type = of(Kind::Int, Some(64));

macro_rules! opcodes {
    (
        alu($bits:ident) { $($alu:ident $alu_name:literal ($($src:ident: $input:ident),*) -> $output:ident
            $([$($alu_prop:ident)*])? = $meaning:expr;)* }
        reductions { $($($reduction:ident $reduction_name:literal)*: $inputs:tt -> $result:ident;)* }
        others { $($(#[$doc:meta])* $other:ident $name:literal [$($prop:ident)*] $(($($index:ident),*))?;)* }
    ) => {
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
        #[repr(u8)]
        pub enum Op { $($alu,)* $($($reduction,)*)* $($(#[$doc])* $other,)* }

        static TABLE: [OpInfo; Op::ALL.len()] = [
            $(OpInfo {
                name: $alu_name,
                props: Props::ALU.union(Props::PURE)$($(.union(Props::$alu_prop))*)?,
                inputs: &[$($input),*],
                output: $output,
                indices: &[],
            },)*
            $($(OpInfo {
                name: $reduction_name,
                props: Props::ALU.union(Props::PURE).union(Props::REDUCTION),
                inputs: &$inputs,
                output: $result,
                indices: &[],
            },)*)*
            $(OpInfo {
                name: $name,
                props: Props::empty()$(.union(Props::$prop))*,
                inputs: &[],
                output: ANY,
                indices: &[$($(stringify!($index)),*)?],
            },)*
        ];

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$alu,)* $($(Op::$reduction,)*)* $(Op::$other,)*];

            #[inline]
            pub const fn info(self) -> &'static OpInfo {
                &TABLE[self as usize]
            }
        }

        /// What a scalar ALU operation computes, with a result `bits` wide.
        pub fn meaning<S: Scalar>(op: Op, $bits: u8, srcs: &[S]) -> S {
            match (op, srcs) {
                $((Op::$alu, &[$($src),*]) => $meaning,)*
                _ => unreachable!("{op:?} is not a scalar ALU operation of {} operands", srcs.len()),
            }
        }
    };
}

opcodes! {
    alu(bits) {
        Mov "mov" (a: ANY) -> ANY = a;
        Bcsel "bcsel" (a: B, b: ANY, c: ANY) -> ANY = a.select(b, c);

        Fneg "fneg" (a: F) -> F = a.fneg();
        Fabs "fabs" (a: F) -> F = a.fabs();
        Fsat "fsat" (a: F) -> F = fmin(fmax(a, a.float(0.0)), a.float(1.0));
        Fsign "fsign" (a: F) -> F = fsign(a);
        Fcanonicalize "fcanonicalize" (a: F) -> F = a;
        Ffloor "ffloor" (a: F) -> F = a.fround(Down);
        Fceil "fceil" (a: F) -> F = a.fround(Up);
        Ftrunc "ftrunc" (a: F) -> F = a.fround(TowardZero);
        FroundEven "fround_even" (a: F) -> F = a.fround(NearestEven);
        Ffract "ffract" (a: F) -> F = ffract(a);
        Fadd "fadd" (a: F, b: F) -> F [COMMUTATIVE] = a.fadd(b);
        Fsub "fsub" (a: F, b: F) -> F = a.fadd(b.fneg());
        Fmul "fmul" (a: F, b: F) -> F [COMMUTATIVE] = a.fmul(b);
        Fmulz "fmulz" (a: F32, b: F32) -> F32 [COMMUTATIVE] = either_is_zero(a, b).select(a.int(0), a.fmul(b));
        Ffma "ffma" (a: F, b: F, c: F) -> F [COMMUTATIVE] = a.fma(b, c);
        Fdiv "fdiv" (a: F, b: F) -> F = a.fdiv(b);
        Fmod "fmod" (a: F, b: F) -> F = fmod(a, b, Down);
        Frem "frem" (a: F, b: F) -> F = fmod(a, b, TowardZero);
        Fmin "fmin" (a: F, b: F) -> F [COMMUTATIVE] = fmin(a, b);
        Fmax "fmax" (a: F, b: F) -> F [COMMUTATIVE] = fmax(a, b);
        Flrp "flrp" (a: F, b: F, c: F) -> F = a.fmul(c.float(1.0).fadd(c.fneg())).fadd(b.fmul(c));
        Frcp "frcp" (a: F) -> F = transcendental(a, |a| a.float(1.0).fdiv(a));
        Frsq "frsq" (a: F) -> F = transcendental(a, |a| a.function(Rsq));
        Fsqrt "fsqrt" (a: F) -> F = transcendental(a, S::fsqrt);
        Fexp2 "fexp2" (a: F) -> F = transcendental(a, |a| a.function(Exp2));
        Flog2 "flog2" (a: F) -> F = transcendental(a, |a| a.function(Log2));
        Fpow "fpow" (a: F, b: F) -> F =
            meaning(Op::Fexp2, bits, &[b.fabs().is_zero().select(b, meaning(Op::Flog2, bits, &[a]).fmul(b))]);
        Fsin "fsin" (a: F) -> F = a.function(Sin);
        Fcos "fcos" (a: F) -> F = a.function(Cos);
        FsinAmd "fsin_amd" (a: F) -> F = a.function(SinTurns);
        FcosAmd "fcos_amd" (a: F) -> F = a.function(CosTurns);
        Ldexp "ldexp" (a: F, b: I32) -> F = a.ldexp(b);
        FrexpSig "frexp_sig" (a: F) -> F = a.function(FrexpSignificand);
        FrexpExp "frexp_exp" (a: F) -> I32 = a.function(FrexpExponent).float_to_int(32, true);
        Fquantize2f16 "fquantize2f16" (a: F32) -> F32 =
            flush_denormal(a.float_to_float(16, NearestEven)).float_to_float(32, NearestEven);
        CubeId "cube_id_amd" (x: F32, y: F32, z: F32) -> F32 =
            by_cube_face(x, y, z, [0.0, 1.0, 2.0, 3.0, 4.0, 5.0].map(|face| x.float(face)));
        CubeS "cube_sc_amd" (x: F32, y: F32, z: F32) -> F32 = by_cube_face(x, y, z, [z.fneg(), z, x, x, x, x.fneg()]);
        CubeT "cube_tc_amd" (x: F32, y: F32, z: F32) -> F32 =
            by_cube_face(x, y, z, [y.fneg(), y.fneg(), z, z.fneg(), y.fneg(), y.fneg()]);
        CubeMajor "cube_ma_amd" (x: F32, y: F32, z: F32) -> F32 =
            by_cube_face(x, y, z, [x, x, y, y, z, z]).fmul(x.float(2.0));

        Flt "flt" (a: F, b: F) -> B = a.flt(b);
        Fge "fge" (a: F, b: F) -> B = b.fle(a);
        Feq "feq" (a: F, b: F) -> B [COMMUTATIVE] = a.feq(b);
        Fneu "fneu" (a: F, b: F) -> B [COMMUTATIVE] = !a.feq(b);
        Fneo "fneo" (a: F, b: F) -> B [COMMUTATIVE] = a.flt(b) | b.flt(a);
        Ilt "ilt" (a: I, b: I) -> B = a.slt(b);
        Ige "ige" (a: I, b: I) -> B = !a.slt(b);
        Ult "ult" (a: I, b: I) -> B = a.ult(b);
        Uge "uge" (a: I, b: I) -> B = !a.ult(b);
        Ieq "ieq" (a: I, b: I) -> B [COMMUTATIVE] = a.equals(b);
        Ine "ine" (a: I, b: I) -> B [COMMUTATIVE] = !a.equals(b);

        Ineg "ineg" (a: I) -> I = a.int(0) - a;
        Iabs "iabs" (a: I) -> I = a.is_negative().select(a.int(0) - a, a);
        Isign "isign" (a: I) -> I = a.is_negative().select(a.int(-1), (!a.is_zero()).resize(bits, false));
        Iadd "iadd" (a: I, b: I) -> I [COMMUTATIVE] = a + b;
        Isub "isub" (a: I, b: I) -> I = a - b;
        Imul "imul" (a: I, b: I) -> I [COMMUTATIVE] = a * b;
        ImulHigh "imul_high" (a: I, b: I) -> I [COMMUTATIVE] = a.mul_high(b, true);
        UmulHigh "umul_high" (a: I, b: I) -> I [COMMUTATIVE] = a.mul_high(b, false);
        Idiv "idiv" (a: I, b: I) -> I = a.divide(b, true);
        Udiv "udiv" (a: I, b: I) -> I = a.divide(b, false);
        Irem "irem" (a: I, b: I) -> I = a.remainder(b, true);
        Imod "imod" (a: I, b: I) -> I = imod(a, b);
        Umod "umod" (a: I, b: I) -> I = a.remainder(b, false);
        Imin "imin" (a: I, b: I) -> I [COMMUTATIVE] = a.slt(b).select(a, b);
        Imax "imax" (a: I, b: I) -> I [COMMUTATIVE] = a.slt(b).select(b, a);
        Umin "umin" (a: I, b: I) -> I [COMMUTATIVE] = a.ult(b).select(a, b);
        Umax "umax" (a: I, b: I) -> I [COMMUTATIVE] = a.ult(b).select(b, a);
        UaddCarry "uadd_carry" (a: I, b: I) -> I [COMMUTATIVE] = (a + b).ult(a).resize(bits, false);
        UsubBorrow "usub_borrow" (a: I, b: I) -> I = a.ult(b).resize(bits, false);

        Inot "inot" (a: I) -> I = !a;
        Iand "iand" (a: I, b: I) -> I [COMMUTATIVE] = a & b;
        Ior "ior" (a: I, b: I) -> I [COMMUTATIVE] = a | b;
        Ixor "ixor" (a: I, b: I) -> I [COMMUTATIVE] = a ^ b;
        Ishl "ishl" (a: I, b: I32) -> I = a.shift_left(shift_count(a, b));
        Ishr "ishr" (a: I, b: I32) -> I = a.shift_right(shift_count(a, b), true);
        Ushr "ushr" (a: I, b: I32) -> I = a.shift_right(shift_count(a, b), false);
        BitCount "bit_count" (a: I) -> I32 = bit_count(a);
        BitfieldReverse "bitfield_reverse" (a: I) -> I = bit_reverse(a);
        FindLsb "find_lsb" (a: I) -> I32 = last_set(a, (0..a.width()).rev());
        UfindMsb "ufind_msb" (a: I) -> I32 = last_set(a, 0..a.width());
        IfindMsb "ifind_msb" (a: I) -> I32 = last_set(significant(a), 0..a.width());
        UfindMsbRev "ufind_msb_rev" (a: I32) -> I32 = leading_zeros(a);
        IfindMsbRev "ifind_msb_rev" (a: I32) -> I32 = leading_zeros(significant(a));
        BitfieldInsert "bitfield_insert" (a: I, b: I, offset: I32, count: I32) -> I = insert(a, b, offset, count);
        UbitfieldExtract "ubitfield_extract" (a: I, offset: I32, count: I32) -> I = extract(a, offset, count, false);
        IbitfieldExtract "ibitfield_extract" (a: I, offset: I32, count: I32) -> I = extract(a, offset, count, true);
        // The hardware's forms take the offset and the count modulo 32.
        Ubfe "ubfe" (a: I32, b: I32, c: I32) -> I32 = extract(a, shift_count(a, b), shift_count(a, c), false);
        Ibfe "ibfe" (a: I32, b: I32, c: I32) -> I32 = extract(a, shift_count(a, b), shift_count(a, c), true);
        Bfm "bfm" (a: I32, b: I32) -> I32 = low_ones(a, shift_count(a, a)).shift_left(shift_count(a, b));
        BitfieldSelect "bitfield_select" (mask: I, a: I, b: I) -> I = (mask & a) | (!mask & b);
        // The four bytes that start `c` modulo 4 bytes into the pair.
        AlignByte "align_byte_amd" (high: I32, low: I32, c: I32) -> I32 =
            pack(low, high).shift_right(((c & c.int(3)) * c.int(8)).resize(64, false), false).resize(32, false);
        ExtractU8 "extract_u8" (a: I, b: I) -> I = extract(a, b * b.int(8), b.int(8), false);
        ExtractI8 "extract_i8" (a: I, b: I) -> I = extract(a, b * b.int(8), b.int(8), true);
        ExtractU16 "extract_u16" (a: I, b: I) -> I = extract(a, b * b.int(16), b.int(16), false);
        ExtractI16 "extract_i16" (a: I, b: I) -> I = extract(a, b * b.int(16), b.int(16), true);

        Udot4x8 "udot_4x8_uadd" (a: I32, b: I32, c: I32) -> I32 [COMMUTATIVE] = dot_of_bytes(a, b, c, [false, false]);
        Sdot4x8 "sdot_4x8_iadd" (a: I32, b: I32, c: I32) -> I32 [COMMUTATIVE] = dot_of_bytes(a, b, c, [true, true]);
        Sudot4x8 "sudot_4x8_iadd" (a: I32, b: I32, c: I32) -> I32 = dot_of_bytes(a, b, c, [true, false]);

        Fdot2x16 "f16dot2_fadd" (a: I32, b: I32, c: F32) -> F32 [COMMUTATIVE] = dot_of_halves(a, b, c);
        F2f "f2f" (a: F) -> F [CONVERSION] = a.float_to_float(bits, NearestEven);
        F2i "f2i" (a: F) -> I [CONVERSION] = a.float_to_int(bits, true);
        F2u "f2u" (a: F) -> I [CONVERSION] = a.float_to_int(bits, false);
        I2f "i2f" (a: I) -> F [CONVERSION] = a.int_to_float(bits, true);
        U2f "u2f" (a: I) -> F [CONVERSION] = a.int_to_float(bits, false);
        I2i "i2i" (a: I) -> I [CONVERSION] = a.resize(bits, true);
        U2u "u2u" (a: I) -> I [CONVERSION] = a.resize(bits, false);
        B2i "b2i" (a: B) -> I [CONVERSION] = a.resize(bits, false);
        B2f "b2f" (a: B) -> F [CONVERSION] = a.select(a.constant(bits, 0).float(1.0), a.constant(bits, 0));

        Pack64 "pack_64_2x32_split" (a: I32, b: I32) -> I64 = pack(a, b);
        Unpack64X "unpack_64_2x32_split_x" (a: I64) -> I32 = a.resize(32, false);
        Unpack64Y "unpack_64_2x32_split_y" (a: I64) -> I32 = high_half(a);
        Pack32 "pack_32_2x16_split" (a: I16, b: I16) -> I32 = pack(a, b);
        Pack4x8 "pack_32_4x8_split" (a: I8, b: I8, c: I8, d: I8) -> I32 = pack(pack(a, b), pack(c, d));
        Unpack32X "unpack_32_2x16_split_x" (a: I32) -> I16 = a.resize(16, false);
        Unpack32Y "unpack_32_2x16_split_y" (a: I32) -> I16 = high_half(a);
        PackHalf "pack_half_2x16_split" (a: F32, b: F32) -> I32 =
            pack(a.float_to_float(16, NearestEven), b.float_to_float(16, NearestEven));
        PackHalfRtz "pack_half_2x16_rtz_split" (a: F32, b: F32) -> I32 =
            pack(a.float_to_float(16, TowardZero), b.float_to_float(16, TowardZero));
        UnpackHalfX "unpack_half_2x16_split_x" (a: I32) -> F32 = a.resize(16, false).float_to_float(32, NearestEven);
        UnpackHalfY "unpack_half_2x16_split_y" (a: I32) -> F32 = high_half(a).float_to_float(32, NearestEven);
    }

    // `Op::reduction` gives these their meaning.
    reductions {
        Bany2 "bany2" Bany3 "bany3" Bany4 "bany4": [B] -> B;
        Ball2 "ball2" Ball3 "ball3" Ball4 "ball4": [B] -> B;
        BallFequal2 "ball_fequal2" BallFequal3 "ball_fequal3" BallFequal4 "ball_fequal4": [F, F] -> B;
        BanyFnequal2 "bany_fnequal2" BanyFnequal3 "bany_fnequal3" BanyFnequal4 "bany_fnequal4": [F, F] -> B;
        BallIequal2 "ball_iequal2" BallIequal3 "ball_iequal3" BallIequal4 "ball_iequal4": [I, I] -> B;
        BanyInequal2 "bany_inequal2" BanyInequal3 "bany_inequal3" BanyInequal4 "bany_inequal4": [I, I] -> B;
        Fdot2 "fdot2" Fdot3 "fdot3" Fdot4 "fdot4": [F, F] -> F;
    }

    others {
        Const "load_const" [PURE];
        Undef "undefined" [PURE];
        /// One scalar operand for each lane.
        Vec "vec" [PURE];
        Phi "phi" [];
        /// (value): a value as an invocation last computed it, for use after `loop` ends.
        CloseLoop "close_loop" [] (loop);

        If "if" [CONTROL];
        Else "else" [CONTROL];
        EndIf "end_if" [CONTROL];
        Loop "loop" [CONTROL] (unroll);
        EndLoop "end_loop" [CONTROL];
        Block "block" [CONTROL];
        EndBlock "end_block" [CONTROL];
        Break "break" [CONTROL];

        /// (index): element `base + index * stride` of a local, where `index < count`.
        LoadLocal "load_local" [DIVERGENT] (local, base, stride, count);
        /// (index, data)
        StoreLocal "store_local" [EFFECT] (local, base, stride, count);

        /// (array index): a handle to a descriptor.
        Descriptor "descriptor" [PURE] (set, binding, part);
        LoadUbo "load_ubo" [PURE ADDRESSED] (base, align);
        LoadSsbo "load_ssbo" [ADDRESSED] (base, align);
        StoreSsbo "store_ssbo" [EFFECT ADDRESSED] (base, align);
        SsboAtomic "ssbo_atomic" [EFFECT DIVERGENT ADDRESSED] (base, align, atomic);
        /// (buffer): its size in bytes.
        SsboSize "get_ssbo_size" [PURE];
        /// The resource is an address in two 32-bit lanes.
        LoadGlobal "load_global" [ADDRESSED] (base, align);
        StoreGlobal "store_global" [EFFECT ADDRESSED] (base, align);
        GlobalAtomic "global_atomic" [EFFECT DIVERGENT ADDRESSED] (base, align, atomic);
        LoadPushConstant "load_push_constant" [PURE ADDRESSED] (base, align);
        LoadConstant "load_constant" [PURE ADDRESSED] (base, align);
        /// `variable` counts from 1, and 0 may be any.
        LoadShared "load_shared" [ADDRESSED] (base, align, atomic, variable);
        StoreShared "store_shared" [EFFECT ADDRESSED] (base, align, atomic, variable);
        SharedAtomic "shared_atomic" [EFFECT DIVERGENT ADDRESSED] (base, align, atomic, variable);
        LoadScratch "load_scratch" [DIVERGENT ADDRESSED] (base, align);
        StoreScratch "store_scratch" [EFFECT ADDRESSED] (base, align);
        Barrier "barrier" [EFFECT CONVERGENT] (execution, scope, semantics);

        // `index::tex` names the operands of these. A fifth lane of the result is zero if the texels were resident.
        /// Samples with implicit derivatives.
        Tex "tex" [PURE QUAD CONVERGENT] (dim, array);
        /// Samples with an explicit level or gradients.
        TexLod "txl" [PURE] (dim, array);
        TexGather "tg4" [PURE] (dim, array, component);
        TexQueryLod "lod" [PURE QUAD CONVERGENT] (dim, array);
        ImageLoad "image_load" [] (dim, array);
        ImageStore "image_store" [EFFECT] (dim, array);
        ImageAtomic "image_atomic" [EFFECT DIVERGENT] (dim, array, atomic);
        ImageSize "image_size" [PURE] (dim, array);
        ImageLevels "image_levels" [PURE] (dim, array);
        ImageSamples "image_samples" [PURE] (dim, array);

        /// A vertex attribute, or a fragment input that is not interpolated.
        LoadInput "load_input" [PURE DIVERGENT] (slot, component);
        /// A fragment input as one vertex of the primitive gave it.
        LoadInputVertex "load_input_vertex" [PURE DIVERGENT] (slot, component, vertex);
        /// (barycentrics)
        LoadInterpolatedInput "load_interpolated_input" [PURE DIVERGENT] (slot, component);
        LoadBarycentric "load_barycentric" [PURE DIVERGENT] (linear, at);
        /// (offset from the pixel's centre)
        LoadBarycentricAtOffset "load_barycentric_at_offset" [PURE DIVERGENT QUAD CONVERGENT] (linear);
        /// (sample index)
        LoadBarycentricAtSample "load_barycentric_at_sample" [PURE DIVERGENT QUAD CONVERGENT] (linear);
        /// (scalar). Outputs are stored once, at the end of the shader.
        StoreOutput "store_output" [EFFECT] (slot, component, kind);

        VertexIndex "load_vertex_id" [PURE DIVERGENT];
        InstanceIndex "load_instance_index" [PURE DIVERGENT];
        BaseVertex "load_first_vertex" [PURE];
        BaseInstance "load_base_instance" [PURE];
        DrawIndex "load_draw_id" [PURE];
        ViewIndex "load_view_index" [PURE];
        FragCoord "load_frag_coord" [PURE DIVERGENT] (component);
        PixelCoord "load_pixel_coord" [PURE DIVERGENT];
        FrontFace "load_front_face" [PURE DIVERGENT];
        SampleId "load_sample_id" [PURE DIVERGENT];
        SamplePosition "load_sample_pos" [PURE DIVERGENT];
        SampleMaskIn "load_sample_mask_in" [PURE DIVERGENT];
        Layer "load_layer_id" [PURE DIVERGENT];
        ShadingRate "load_frag_shading_rate" [PURE DIVERGENT];
        /// (barycentrics): the weights of the primitive's three vertices, in the order of the draw.
        VertexWeights "load_barycentric_coord" [PURE DIVERGENT];
        /// A time in two lanes.
        Clock "shader_clock" [EFFECT] (scope);
        LocalInvocationId "load_local_invocation_id" [PURE DIVERGENT] (component);
        LocalInvocationIndex "load_local_invocation_index" [PURE DIVERGENT];
        WorkgroupId "load_workgroup_id" [PURE] (component);
        NumWorkgroups "load_num_workgroups" [PURE] (component);
        SubgroupId "load_subgroup_id" [PURE];
        SubgroupInvocation "load_subgroup_invocation" [PURE DIVERGENT];

        Ddx "ddx" [PURE QUAD CONVERGENT] (fine);
        Ddy "ddy" [PURE QUAD CONVERGENT] (fine);
        /// (condition): turns invocations into helpers.
        DemoteIf "demote_if" [EFFECT];
        IsHelper "is_helper_invocation" [DIVERGENT];

        Elect "elect" [DIVERGENT CONVERGENT];
        /// (condition)
        VoteAny "vote_any" [UNIFORM CONVERGENT];
        /// (condition): two 32-bit lanes.
        Ballot "ballot" [UNIFORM CONVERGENT];
        ReadFirstInvocation "read_first_invocation" [UNIFORM CONVERGENT];
        /// (value, uniform invocation)
        ReadInvocation "read_invocation" [UNIFORM CONVERGENT];
        /// (value, invocation)
        Shuffle "shuffle" [CONVERGENT];
        Reduce "reduce" [UNIFORM CONVERGENT] (combiner);
        ClusteredReduce "clustered_reduce" [DIVERGENT CONVERGENT] (combiner, cluster);
        InclusiveScan "inclusive_scan" [DIVERGENT CONVERGENT] (combiner);
        ExclusiveScan "exclusive_scan" [DIVERGENT CONVERGENT] (combiner);
        /// (mask in two lanes, addend): adds the number of set bits that belong to lower invocations.
        Mbcnt "mbcnt_amd" [PURE DIVERGENT];

        /// (a, b, c): `a * b + c`, for 16 by 16 matrices that are spread over the subgroup and packed into words.
        /// `signs` has a bit for each integer factor that is signed.
        MatrixMultiplyAdd "cmat_muladd_amd" [DIVERGENT CONVERGENT] (product, signs, saturate);

        // The rest appear when the driver's ABI is lowered.
        /// A register that is set when the wave starts, and an upper bound on it (0 if there is none).
        ScalarArg "load_scalar_arg_amd" [PURE] (arg, bound);
        VectorArg "load_vector_arg_amd" [PURE DIVERGENT] (arg, bound);
        /// (count): whether the invocation's index is below the 7 bits of `count` that start at `base`.
        InvocationBelow "is_subgroup_invocation_lt_amd" [PURE DIVERGENT] (base);
        /// The address of the shader's constant data, in two lanes.
        ConstantDataAddress "load_constant_base_ptr" [PURE];
        /// (descriptor, index): vertex data, converted if `format` is not 0.
        LoadBuffer "load_buffer_amd" [PURE] (base, format);
        /// (descriptor, index, data, scalar offset): one slot of the attribute ring.
        StoreAttribute "store_buffer_amd" [EFFECT] (base);
        /// (x, y, z, w), each optional.
        Export "export_amd" [EFFECT] (target, done);
        /// (image, sampler, data, address...): an image instruction with the hardware's operands. With
        /// [`D16`](super::index::tex::D16) in `dmask`, each lane of the result holds two half floats.
        ImageAmd "image_amd" [] (opcode, hardware_dim, dmask, access);
        /// (words): one operation for each half of a word. In `halves` and `negations`, bit `i` is about operand `i` of
        /// the low half's operation, and bit `4 + i` about that of the high half's.
        PackedHalves "packed_f16_amd" [PURE] (packed, halves, negations);
        /// (value): each invocation reads the lane of its quad that two bits of `lanes` name.
        QuadSwizzle "quad_swizzle_amd" [PURE QUAD CONVERGENT] (lanes);
    }
}
