//! Refuses an instruction whose operands have the wrong types, so that everything after the frontend can trust them.
//!
//! Checking the few kinds of NIR that it became takes far less than checking each of SPIR-V's.

use super::Translator;
use crate::error::{Result, invalid, within_limit};
use crate::inst::Inst;
use crate::limits;
use rdnac_nir::op::index::{Dim, memory, tex};
use rdnac_nir::op::{Kind, Props};
use rdnac_nir::{Op, Shader, Src, Stage, Value, validate_types};

impl Translator<'_> {
    /// Checks what has been built since the last time, which `inst` is to blame for.
    #[inline(always)]
    pub(super) fn verify(&mut self, inst: Inst) -> Result<()> {
        let count = self.b.value_count();
        if self.verified < count {
            verify_from(&self.b, self.verified, inst)?;
            self.trust();
        }
        within_limit("the number of instructions after inlining", count as u64, limits::INSTRUCTIONS as u64)?;
        self.spend(1 + inst.operands.len())
    }

    /// Skips the checks of what has just been built. The most common instructions check their operands as they go.
    #[inline]
    pub(super) fn trust(&mut self) {
        self.verified = self.b.value_count();
    }

    /// Counts work that may build no instruction, and that a small module can ask for without end.
    #[inline]
    pub(super) fn spend(&mut self, words: usize) -> Result<()> {
        self.words += words as u64;
        within_word_limit(self.words)
    }
}

#[inline]
pub fn within_word_limit(words: u64) -> Result<()> {
    within_limit("the size in words after inlining, with variables and composites,", words, limits::WORDS)
}

fn verify_from(shader: &Shader, first: usize, inst: Inst) -> Result<()> {
    let problem = (first as u32..shader.value_count() as u32).find_map(|index| problem(shader, Value::from_u32(index)));
    problem.map_or(Ok(()), |problem| Err(invalid!("{} {problem}", inst.describe())))
}

fn problem(shader: &Shader, value: Value) -> Option<&'static str> {
    let op = shader[value].op;
    if matches!(op, Op::Const | Op::Undef) || op.is(Props::CONTROL) {
        return None;
    }
    let fits = if op.is(Props::ALU) { has_alu_widths(shader, value) } else { has_operand_shapes(shader, value) };
    if !fits || validate_types(shader, value).is_err() {
        return Some("has an operand or a result of the wrong type");
    }
    stage_of(op).filter(|&stage| stage != shader.info.stage).map(|_| "is not allowed in this stage")
}

/// Floats have at least 16 bits, and there is no arithmetic on Booleans.
fn has_alu_widths(shader: &Shader, value: Value) -> bool {
    let (op, info) = (shader[value].op, shader[value].op.info());
    let allows = |kind: Kind, bits: u8| match kind {
        _ if bits >= 16 => true,
        Kind::Float => false,
        Kind::Int if bits == 1 => {
            let each = op.reduction().map_or(op, |(_, each, _)| each);
            matches!(each, Op::Inot | Op::Iand | Op::Ior | Op::Ixor | Op::Ieq | Op::Ine)
        }
        _ => true,
    };
    allows(info.output.kind, shader[value].bits)
        && info.inputs.iter().zip(shader.srcs(value)).all(|(input, &src)| allows(input.kind, shader.bits(src)))
}

fn has_operand_shapes(shader: &Shader, value: Value) -> bool {
    let (instr, srcs) = (&shader[value], shader.srcs(value));
    let shape = |src: Src| (shader.bits(src), src.lanes());
    let is =
        |at: usize, bits: u8, lanes: usize| srcs.get(at).is_none_or(|&it| !it.is_some() || shape(it) == (bits, lanes));
    let is_scalar_result = |at: usize| is(at, instr.bits, 1);
    match instr.op {
        Op::LoadLocal | Op::StoreLocal | Op::Descriptor | Op::LoadBarycentricAtSample => is(0, 32, 1),
        Op::LoadBarycentricAtOffset => is(0, 32, 2),
        Op::VoteAny | Op::Ballot => is(0, 1, 1),
        Op::Mbcnt => is(0, 32, 2) && is(1, 32, 1),
        Op::ReadInvocation | Op::Shuffle => is(0, 32, 1) && is(1, 32, 1),
        Op::SsboAtomic | Op::GlobalAtomic | Op::SharedAtomic => {
            is(memory::OFFSET, 32, 1) && is_scalar_result(memory::DATA) && is_scalar_result(memory::COMPARE)
        }
        op if op.is(Props::ADDRESSED) => is(memory::OFFSET, 32, 1),
        Op::Tex
        | Op::TexLod
        | Op::TexGather
        | Op::TexQueryLod
        | Op::ImageLoad
        | Op::ImageStore
        | Op::ImageAtomic
        | Op::ImageSize => {
            let (axes, lanes) = (Dim::from(instr.imm[0]).coordinates(), |at| shader.src(value, at).lanes());
            // An atomic's operands are as wide as its result, which is two words for a 64-bit texel.
            let (data_lanes, compare_lanes) =
                if instr.op == Op::ImageAtomic { (instr.lanes(), instr.lanes()) } else { (4, 1) };
            srcs.iter().all(|&src| !src.is_some() || shader.bits(src) == 32)
                && [tex::LOD, tex::MIN_LOD].into_iter().all(|at| lanes(at) <= 1)
                && is(tex::COMPARE, 32, compare_lanes)
                && [tex::OFFSET, tex::DDX, tex::DDY].into_iter().all(|at| is(at, 32, axes))
                && (instr.op == Op::ImageSize || lanes(tex::COORD) >= axes)
                && lanes(tex::DATA) <= data_lanes
                && (instr.op != Op::ImageAtomic || lanes(tex::DATA) == data_lanes)
        }
        _ => true,
    }
}

/// The one stage that has this instruction.
fn stage_of(op: Op) -> Option<Stage> {
    use Op::*;
    match op {
        VertexIndex | InstanceIndex | BaseVertex | BaseInstance | DrawIndex => Some(Stage::Vertex),
        FragCoord
        | PixelCoord
        | FrontFace
        | SampleId
        | SamplePosition
        | SampleMaskIn
        | Layer
        | ShadingRate
        | LoadInputVertex
        | LoadBarycentric
        | LoadBarycentricAtOffset
        | LoadBarycentricAtSample
        | DemoteIf
        | IsHelper => Some(Stage::Fragment),
        LocalInvocationId | LocalInvocationIndex | WorkgroupId | NumWorkgroups | SubgroupId | LoadShared
        | StoreShared | SharedAtomic => Some(Stage::Compute),
        _ => None,
    }
}
