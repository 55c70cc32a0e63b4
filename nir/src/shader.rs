//! A shader: the arena of instructions, and their order.

use crate::op::Bits;
use crate::{Instr, Op, Progress, Src, Value};
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;
use std::ops::{Index, IndexMut};

#[derive(
    Clone, Copy, PartialEq, Eq, Debug, Default, strum::Display, strum::EnumString, serde::Serialize, serde::Deserialize,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Vertex,
    Fragment,
    #[default]
    Compute,
}

#[derive(
    Clone, Copy, PartialEq, Eq, Debug, Default, strum::Display, strum::EnumString, serde::Serialize, serde::Deserialize,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum DenormMode {
    #[default]
    Any,
    Preserve,
    Flush,
}

/// Facts about a whole shader.
#[derive(Clone, Debug, PartialEq)]
pub struct Info {
    pub stage: Stage,
    pub workgroup_size: [u32; 3],
    pub wave_size: u32,
    /// What `SubgroupSize` reads, which older shaders may see as larger than the wave.
    pub subgroup_size: u32,
    pub shared_bytes: u32,
    /// Per invocation.
    pub scratch_bytes: u32,
    pub early_fragment_tests: bool,
    /// `SampleMask` tells which samples have passed the early tests.
    pub post_depth_coverage: bool,
    /// For 16-, 32- and 64-bit floats.
    pub denorms: [DenormMode; 3],
    /// How arithmetic rounds, if not to nearest: for 32-bit floats, and then for the others.
    pub toward_zero: [bool; 2],
    /// Whether the time has come to lower arithmetic of widths that the hardware lacks.
    pub splits_widths: bool,
}

impl Default for Info {
    fn default() -> Info {
        Info {
            stage: Stage::Compute,
            workgroup_size: [1; 3],
            wave_size: 64,
            subgroup_size: 64,
            shared_bytes: 0,
            scratch_bytes: 0,
            early_fragment_tests: false,
            post_depth_coverage: false,
            denorms: Default::default(),
            toward_zero: [false; 2],
            splits_widths: false,
        }
    }
}

impl Info {
    pub fn invocations(&self) -> u32 {
        self.workgroup_size.iter().product()
    }

    pub fn rounds_toward_zero(&self, bits: u8) -> bool {
        self.toward_zero[usize::from(bits != 32)]
    }

    pub fn denorm_mode(&self, bits: u8) -> DenormMode {
        self.denorms[usize::from(bits / 32)]
    }
}

/// A variable private to an invocation, addressed in scalar elements.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Local {
    pub elements: u32,
    /// Width of its widest element.
    pub bits: u8,
    /// Whether its elements differ in width.
    pub mixed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SourceLine {
    /// Index into [`Shader::files`].
    pub file: u32,
    pub number: u32,
}

/// Nearly every instruction has at most this many operands.
const FEW: usize = 3;

/// An instruction in the arena.
#[derive(Clone, Copy, Debug)]
struct Slot {
    instr: Instr,
    /// Padded with [`Src::NONE`]. If there are more, they start at `first_long` in [`Shader::long_srcs`] instead.
    few_srcs: [Src; FEW],
    src_count: u32,
    first_long: u32,
}

impl Slot {
    #[inline]
    fn new(instr: Instr) -> Slot {
        Slot { instr, few_srcs: [Src::NONE; FEW], src_count: 0, first_long: 0 }
    }

    #[inline]
    fn long_range(&self) -> std::ops::Range<usize> {
        self.first_long as usize..(self.first_long + self.src_count) as usize
    }

    #[inline(always)]
    fn set_srcs(&mut self, srcs: &[Src], long_srcs: &mut Vec<Src>) {
        let had = std::mem::replace(&mut self.src_count, srcs.len() as u32);
        self.instr.progress = Progress::New;
        if srcs.len() <= FEW {
            let src = |i: usize| srcs.get(i).copied().unwrap_or(Src::NONE);
            self.few_srcs = [src(0), src(1), src(2)];
        } else if self.src_count <= had {
            long_srcs[self.long_range()].copy_from_slice(srcs);
        } else {
            self.first_long = long_srcs.len() as u32;
            long_srcs.extend_from_slice(srcs);
        }
    }
}

/// One entry point, with every call inlined.
///
/// [`body`](Shader::body) lists the instructions in program order. Control flow is structured, and written as
/// markers in that list, so a pass is a loop over a slice and nesting never costs stack:
///
/// - `if` … `else` … `end_if`. Phis after it have two operands, and exist only if both arms reach their end.
/// - `loop` … `end_loop` repeats until a `break`. Phis after `loop` take the entry value, then the back edge's.
/// - `block` … `end_block` runs once, and is left only by `break`.
/// - `break` leaves any enclosing loop or block, and must end its arm. It names the operand that it selects in the
///   phis that follow the construct.
///
/// Constants and undefined values are interned, and are not in the body.
#[derive(Clone, Debug)]
pub struct Shader {
    pub info: Info,
    pub body: Vec<Value>,
    pub locals: Vec<Local>,
    /// The bytes that each variable in shared memory takes. See [`Instr::shared_variable`].
    pub shared: Vec<std::ops::Range<u32>>,
    /// Tables that `load_constant` reads.
    pub constant_data: Vec<u8>,
    pub lines: Vec<SourceLine>,
    pub files: Vec<String>,
    /// Stands for the rules that each instruction's [`Progress`] is about.
    pub progress_key: u8,
    slots: PrimaryMap<Value, Slot>,
    /// The operands of the instructions that have more than [`FEW`].
    long_srcs: Vec<Src>,
    interned: FxHashMap<(u8, Option<u64>), Value>,
}

impl Shader {
    pub fn new(info: Info) -> Shader {
        Shader::with_capacity(info, 0)
    }

    pub fn with_capacity(info: Info, instrs: usize) -> Shader {
        let mut shader = Shader {
            info,
            body: Vec::with_capacity(instrs),
            locals: vec![],
            shared: vec![],
            constant_data: vec![],
            lines: vec![SourceLine::default()],
            files: vec![],
            progress_key: 0,
            slots: PrimaryMap::with_capacity(instrs),
            long_srcs: Vec::with_capacity(instrs),
            interned: FxHashMap::with_capacity_and_hasher(64, Default::default()),
        };
        // Value 0 is what `Src::NONE` points at.
        shader.add(Instr::effect(Op::Undef), &[]);
        shader
    }

    /// Every value's index is below this.
    #[inline]
    pub fn value_count(&self) -> usize {
        self.slots.len()
    }

    /// A default for each value so far. It grows for later ones.
    pub fn side_table<T: Clone + Default>(&self) -> SecondaryMap<Value, T> {
        let mut table = SecondaryMap::new();
        table.resize(self.value_count());
        table
    }

    /// Creates an instruction, without placing it in the body.
    #[inline(always)]
    pub fn add(&mut self, instr: Instr, srcs: &[Src]) -> Value {
        let value = self.slots.push(Slot::new(instr));
        self.set_srcs(value, srcs);
        value
    }

    #[inline]
    pub fn srcs(&self, value: Value) -> &[Src] {
        let slot = &self.slots[value];
        slot.few_srcs.get(..slot.src_count as usize).unwrap_or_else(|| &self.long_srcs[slot.long_range()])
    }

    /// Visits each operand with its index, and may visit [`Src::NONE`] too. Hot loops use this, since a loop whose
    /// length varies costs a mispredicted branch for most instructions.
    #[inline(always)]
    pub fn visit_srcs(&self, value: Value, mut visit: impl FnMut(usize, Src)) {
        let slot @ &Slot { few_srcs: [a, b, c], .. } = &self.slots[value];
        if slot.src_count as usize <= FEW {
            visit(0, a);
            visit(1, b);
            visit(2, c);
        } else {
            self.long_srcs[slot.long_range()].iter().enumerate().for_each(|(i, &src)| visit(i, src));
        }
    }

    /// Whether some operand passes a test, which [`Src::NONE`] must fail.
    #[inline(always)]
    pub fn any_src(&self, value: Value, test: impl Fn(Src) -> bool) -> bool {
        let mut any = false;
        self.visit_srcs(value, |_, src| any |= test(src));
        any
    }

    #[inline]
    pub fn srcs_mut(&mut self, value: Value) -> &mut [Src] {
        let slot = &mut self.slots[value];
        slot.instr.progress = Progress::New;
        let long = slot.long_range();
        slot.few_srcs.get_mut(..slot.src_count as usize).unwrap_or_else(|| &mut self.long_srcs[long])
    }

    /// Operand `i`, or [`Src::NONE`] past the last one.
    #[inline]
    pub fn src(&self, value: Value, i: usize) -> Src {
        let slot = &self.slots[value];
        let srcs = if slot.src_count as usize <= FEW { &slot.few_srcs } else { &self.long_srcs[slot.long_range()] };
        srcs.get(i).copied().unwrap_or(Src::NONE)
    }

    #[inline]
    pub fn set_srcs(&mut self, value: Value, srcs: &[Src]) {
        self.slots[value].set_srcs(srcs, &mut self.long_srcs);
    }

    #[inline]
    pub fn set_progress(&mut self, value: Value, progress: Progress) {
        self.slots[value].instr.progress = progress;
    }

    /// All lanes of a value that has at most [`Src::MAX_LANES`].
    #[inline]
    pub fn whole(&self, value: Value) -> Src {
        match self[value].lanes() {
            1 => value.into(),
            lanes => Src::swizzled(value, 0..lanes.min(Src::MAX_LANES)),
        }
    }

    #[inline]
    pub fn op(&self, src: Src) -> Op {
        self[src.value()].op
    }

    #[inline]
    pub fn bits(&self, src: Src) -> u8 {
        self[src.value()].bits
    }

    /// The width of what a memory access loads or stores.
    pub fn accessed_bits(&self, access: Value) -> u8 {
        self.src(access, crate::op::index::memory::DATA).get().map_or(self[access].bits, |data| self.bits(data))
    }

    fn intern(&mut self, bits: u8, value: Option<u64>) -> Src {
        let slots = &mut self.slots;
        let interned = self.interned.entry((bits, value)).or_insert_with(|| {
            slots.push(Slot::new(match value {
                Some(value) => Instr::new(Op::Const, bits, 1).with_imm([value as u32, (value >> 32) as u32]),
                None => Instr::new(Op::Undef, bits, 1),
            }))
        });
        (*interned).into()
    }

    pub fn constant(&mut self, constant: Bits) -> Src {
        self.intern(constant.width, Some(constant.value))
    }

    pub fn undef(&mut self, bits: u8) -> Src {
        self.intern(bits, None)
    }

    /// The constant that every lane of `src` is.
    #[inline]
    pub fn as_constant(&self, src: Src) -> Option<Bits> {
        self[src.value()].as_constant()
    }

    #[inline]
    pub fn as_u32(&self, src: Src) -> Option<u32> {
        self.as_constant(src).map(|constant| constant.value as u32)
    }

    /// Drops every instruction that is not in the body and renumbers the rest, which keeps side tables small.
    pub fn compact(&mut self) {
        let old = std::mem::replace(&mut self.slots, PrimaryMap::with_capacity(2 * self.body.len()));
        let (old_long_srcs, mut body) = (std::mem::take(&mut self.long_srcs), std::mem::take(&mut self.body));
        self.interned.clear();
        self.add(Instr::effect(Op::Undef), &[]);
        let mut renamed = vec![None; old.len()];
        renamed[0] = Some(Value::default());
        for value in &mut body {
            *value = *renamed[value.index()].insert(self.slots.push(old[*value]));
        }
        for &value in &body {
            let mut rename = |shader: &mut Shader, src: Src| {
                src.with_value(*renamed[src.value().index()].get_or_insert_with(|| {
                    let floating = &old[src.value()].instr;
                    shader.intern(floating.bits, floating.as_constant().map(|constant| constant.value)).value()
                }))
            };
            let slot @ Slot { few_srcs: [a, b, c], instr, .. } = self.slots[value];
            if slot.src_count as usize <= FEW {
                self.slots[value].few_srcs = [rename(self, a), rename(self, b), rename(self, c)];
            } else {
                self.slots[value].first_long = self.long_srcs.len() as u32;
                for &src in &old_long_srcs[slot.long_range()] {
                    let src = rename(self, src);
                    self.long_srcs.push(src);
                }
            }
            if matches!(instr.op, Op::Break | Op::CloseLoop) {
                self.slots[value].instr.imm[0] = rename(self, instr.break_target().into()).value().as_u32();
            }
        }
        self.body = body;
    }

    /// The phis at the start of `instrs`.
    pub fn leading_phis<'a>(&self, instrs: &'a [Value]) -> &'a [Value] {
        &instrs[..instrs.iter().take_while(|&&value| self[value].op == Op::Phi).count()]
    }

    /// The instructions of the body, in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Value, &Instr)> {
        self.body.iter().map(|&value| (value, &self[value]))
    }
}

impl Index<Value> for Shader {
    type Output = Instr;

    #[inline]
    fn index(&self, value: Value) -> &Instr {
        &self.slots[value].instr
    }
}

impl IndexMut<Value> for Shader {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Instr {
        let instr = &mut self.slots[value].instr;
        instr.progress = Progress::New;
        instr
    }
}
