//! Appends instructions to a shader's body.

use crate::op::{Bits, Props, evaluate, is_defined};
use crate::{Flags, Instr, Op, Shader, Src, Value};
use smallvec::SmallVec;
use std::ops::{Deref, DerefMut};

pub struct Builder<'a> {
    pub shader: &'a mut Shader,
    /// Given to each new ALU instruction.
    pub flags: Flags,
    pub line: u32,
}

impl Deref for Builder<'_> {
    type Target = Shader;

    #[inline]
    fn deref(&self) -> &Shader {
        self.shader
    }
}

impl DerefMut for Builder<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Shader {
        self.shader
    }
}

impl Shader {
    /// Rebuilds the body. `lower` may emit instructions before each old one, and says whether to keep it.
    pub fn rewrite(&mut self, mut lower: impl FnMut(&mut Builder, Value) -> bool) {
        let capacity = self.body.len() + self.body.len() / 4;
        let old = std::mem::replace(&mut self.body, Vec::with_capacity(capacity));
        let mut b = Builder::new(self);
        for value in old {
            (b.line, b.flags) = (b[value].line, b[value].flags & Flags::FLOAT);
            if lower(&mut b, value) {
                b.body.push(value);
            }
        }
    }
}

macro_rules! shorthands {
    ($($name:ident $op:ident ($($src:ident),*);)*) => {$(
        pub fn $name(&mut self, $($src: Src),*) -> Src {
            self.alu(Op::$op, &[$($src),*])
        }
    )*};
}

impl<'a> Builder<'a> {
    pub fn new(shader: &'a mut Shader) -> Self {
        Builder { shader, flags: Flags::empty(), line: 0 }
    }

    #[inline(always)]
    pub fn push(&mut self, mut instr: Instr, srcs: &[Src]) -> Value {
        instr.line = self.line;
        let value = self.shader.add(instr, srcs);
        self.shader.body.push(value);
        value
    }

    /// Appends an instruction and returns all of its result.
    #[inline]
    pub fn emit(&mut self, instr: Instr, srcs: &[Src]) -> Src {
        let value = self.push(instr, srcs);
        self.whole(value)
    }

    pub fn marker(&mut self, op: Op) -> Value {
        self.push(Instr::effect(op), &[])
    }

    pub fn begin_if(&mut self, condition: Src) -> Value {
        self.push(Instr::effect(Op::If), &[condition])
    }

    /// `if condition { then }`, with nothing in the other arm.
    pub fn if_then<T>(&mut self, condition: Src, then: impl FnOnce(&mut Self) -> T) -> T {
        self.begin_if(condition);
        let result = then(self);
        self.marker(Op::Else);
        self.marker(Op::EndIf);
        result
    }

    pub fn break_to(&mut self, target: Value, edge: u32) {
        self.push(Instr::effect(Op::Break).with_imm([target.as_u32(), edge]), &[]);
    }

    pub fn phi(&mut self, srcs: &[Src]) -> Src {
        self.emit(Instr::new(Op::Phi, self.bits(srcs[0]), 1), srcs)
    }

    pub fn int(&mut self, bits: u8, value: u64) -> Src {
        self.constant(Bits::new(bits, value))
    }

    pub fn u32(&mut self, value: u32) -> Src {
        self.int(32, value.into())
    }

    pub fn bool(&mut self, value: bool) -> Src {
        self.int(1, value.into())
    }

    pub fn float(&mut self, bits: u8, value: f64) -> Src {
        self.constant(Bits::from_f64(bits, value))
    }

    /// A float constant as wide as `like`.
    pub fn float_like(&mut self, like: Src, value: f64) -> Src {
        self.float(self.bits(like), value)
    }

    /// Gathers scalars. Lanes of one value need no instruction.
    pub fn vec(&mut self, lanes: &[Src]) -> Src {
        let first = lanes[0].value();
        if lanes.iter().all(|lane| lane.value() == first) {
            return Src::swizzled(first, lanes.iter().map(|lane| lane.swizzle(0)));
        }
        self.emit(Instr::new(Op::Vec, self.bits(lanes[0]), lanes.len()), lanes)
    }

    /// A vector whose lane `i` is `lane(self, i)`.
    pub fn vec_of(&mut self, lanes: usize, mut lane: impl FnMut(&mut Self, usize) -> Src) -> Src {
        let lanes: SmallVec<[Src; 8]> = (0..lanes).map(|i| lane(self, i)).collect();
        self.vec(&lanes)
    }

    /// An ALU operation whose operands give its width. Scalars are repeated to match vectors, and constants fold.
    pub fn alu(&mut self, op: Op, srcs: &[Src]) -> Src {
        let bits = op.info().result_bits(|i| self.bits(srcs[i]));
        self.sized_alu(op, bits, srcs)
    }

    pub fn convert(&mut self, op: Op, bits: u8, src: Src) -> Src {
        if matches!(op, Op::F2f | Op::I2i | Op::U2u) && self.bits(src) == bits {
            return src;
        }
        self.sized_alu(op, bits, &[src])
    }

    pub fn sized_alu(&mut self, op: Op, bits: u8, srcs: &[Src]) -> Src {
        let lanes = if op.is(Props::REDUCTION) { 1 } else { srcs.iter().map(|src| src.lanes()).max().unwrap_or(1) };
        let mut operands = [Src::NONE; 4];
        for (operand, &src) in operands.iter_mut().zip(srcs) {
            *operand = self.resolve(src).splat(lanes);
        }
        let operands = &operands[..srcs.len()];
        self.fold_lanes(op, bits, lanes, operands)
            .unwrap_or_else(|| self.emit(Instr::new(op, bits, lanes).with_flags(self.flags), operands))
    }

    fn fold_lanes(&mut self, op: Op, bits: u8, lanes: usize, srcs: &[Src]) -> Option<Src> {
        if !srcs.iter().all(|&src| matches!(self.op(src), Op::Const | Op::Vec)) {
            return None;
        }
        let mut folded = SmallVec::<[Src; 4]>::new();
        for lane in 0..lanes {
            let operands: SmallVec<[Src; 4]> = srcs.iter().map(|src| self.resolve(src.lane(lane))).collect();
            let constant = self.fold(op, bits, &operands)?;
            folded.push(self.constant(constant));
        }
        Some(self.vec(&folded))
    }

    shorthands! {
        fneg Fneg(a); fabs Fabs(a); fadd Fadd(a, b); fsub Fsub(a, b); fmul Fmul(a, b); fdiv Fdiv(a, b);
        flt Flt(a, b); inot Inot(a); iadd Iadd(a, b); isub Isub(a, b); imul Imul(a, b); iand Iand(a, b);
        ior Ior(a, b); ieq Ieq(a, b); ine Ine(a, b); bcsel Bcsel(a, b, c);
    }

    /// `a * b + c`, fused unless contraction is forbidden.
    pub fn fmad(&mut self, a: Src, b: Src, c: Src) -> Src {
        if self.flags.contains(Flags::NO_CONTRACT) {
            let product = self.fmul(a, b);
            return self.fadd(product, c);
        }
        self.alu(Op::Ffma, &[a, b, c])
    }

    /// An integer operation with a constant second operand. Operations that change nothing are skipped.
    pub fn alu_imm(&mut self, op: Op, a: Src, imm: u64) -> Src {
        if matches!((op, imm), (Op::Iadd | Op::Ior | Op::Ishl | Op::Ushr, 0) | (Op::Imul, 1)) {
            return a;
        }
        let bits = op.info().inputs[1].bits.unwrap_or(self.bits(a));
        let imm = self.int(bits, imm);
        self.alu(op, &[a, imm])
    }

    /// A float operation with a constant second operand.
    pub fn alu_float(&mut self, op: Op, a: Src, imm: f64) -> Src {
        let imm = self.float_like(a, imm);
        self.alu(op, &[a, imm])
    }

    /// The same bits in lanes of another width, lowest first.
    pub fn bitcast(&mut self, src: Src, bits: u8) -> Src {
        let from = self.bits(src);
        let parts = usize::from(from.max(bits) / from.min(bits));
        if from == bits {
            src
        } else if from > bits {
            self.vec_of(src.lanes() * parts, |b, i| b.part_of(src.lane(i / parts), bits, i % parts))
        } else if bits == 64 {
            let words = self.bitcast(src, 32);
            self.vec_of(words.lanes() / 2, |b, i| b.alu(Op::Pack64, &[words.lane(2 * i), words.lane(2 * i + 1)]))
        } else {
            self.vec_of(src.lanes() / parts, |b, i| {
                let zero = b.int(8, 0);
                let part = |part: usize| if part < parts { src.lane(i * parts + part) } else { zero };
                let word = match from {
                    16 => b.alu(Op::Pack32, &[part(0), part(1)]),
                    _ => b.alu(Op::Pack4x8, &[0, 1, 2, 3].map(part)),
                };
                b.convert(Op::U2u, bits, word)
            })
        }
    }

    fn part_of(&mut self, scalar: Src, bits: u8, index: usize) -> Src {
        let offset = usize::from(bits) * index;
        let word = match self.bits(scalar) {
            64 => self.alu(if offset < 32 { Op::Unpack64X } else { Op::Unpack64Y }, &[scalar]),
            _ => self.convert(Op::U2u, 32, scalar),
        };
        let shifted = self.alu_imm(Op::Ushr, word, offset as u64 % 32);
        self.convert(Op::U2u, bits, shifted)
    }

    /// `count` bits of a 32-bit value, starting at `offset`.
    pub fn field(&mut self, a: Src, offset: u32, count: u32) -> Src {
        let (offset, count) = (self.u32(offset), self.u32(count));
        self.alu(Op::Ubfe, &[a, offset, count])
    }
}

impl Shader {
    /// The result of an ALU operation whose operands are all constants.
    #[inline]
    pub fn fold(&self, op: Op, bits: u8, srcs: &[Src]) -> Option<Bits> {
        let mut constants = [Bits::new(1, 0); 4];
        for (constant, &src) in constants.iter_mut().zip(srcs) {
            *constant = self.as_constant(src)?;
        }
        let constants = &constants[..srcs.len()];
        // An undefined result may be anything, and zero simplifies best.
        if is_defined(op, constants).is_some_and(|defined| defined.value == 0) {
            return Some(Bits::new(bits, 0));
        }
        (!op.is(Props::REDUCTION)).then(|| evaluate(op, bits, constants, &self.info))
    }
}
