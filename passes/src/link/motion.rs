//! Computes in the vertex shader what the fragment shader makes of several varyings, so that one takes their place.
//!
//! Interpolation is a weighted mean. It commutes with sums, and with products by what all vertices share.

use super::{Class, VARYINGS, is_load, loads, per_vertex_values, stores, varying};
use cranelift_entity::SecondaryMap;
use rdnac_nir::op::{Bits, Props};
use rdnac_nir::{Builder, Flags, Instr, Op, Shader, Src, Value};
use smallvec::SmallVec;

/// An operand in the fragment shader that the vertex shader can compute.
#[derive(Clone, Copy)]
enum Operand {
    Constant(Bits),
    /// A varying that nothing else uses.
    Varying {
        load: Src,
        varying: usize,
        class: Class,
        negated: bool,
    },
}

struct Motion {
    stores: [Option<Value>; VARYINGS],
    /// For the varyings that are written, and loaded once.
    classes: [Option<Class>; VARYINGS],
    uses: SecondaryMap<Value, u32>,
}

/// Says whether anything moved.
pub fn move_to_vertex_shader(vertex: &mut Shader, fragment: &mut Shader) -> bool {
    if vertex.info.denorms != fragment.info.denorms {
        return false;
    }
    let mut motion = Motion { stores: stores(vertex), classes: [None; VARYINGS], uses: SecondaryMap::new() };
    let (per_vertex, mut seen) = (per_vertex_values(vertex), [false; VARYINGS]);
    for (load, varying) in loads(fragment) {
        let store = motion.stores[varying].filter(|_| !std::mem::replace(&mut seen[varying], true));
        motion.classes[varying] = store.map(|store| Class::of(&per_vertex, vertex.src(store, 0), fragment[load].op));
    }
    for src in fragment.body.iter().flat_map(|&user| fragment.srcs(user)) {
        motion.uses[src.value()] += 1;
    }
    let mut moved = false;
    for at in 0..fragment.body.len() {
        moved |= motion.try_move(vertex, fragment, fragment.body[at]).is_some();
    }
    moved
}

impl Motion {
    fn operand(&self, fragment: &Shader, src: Src) -> Option<Operand> {
        let src = fragment.resolve(src);
        if let Some(constant) = fragment.as_constant(src) {
            return Some(Operand::Constant(constant));
        }
        let negated = fragment.op(src) == Op::Fneg;
        let load = if negated { fragment.resolve(fragment.src(src.value(), 0)) } else { src };
        let is_private = self.uses[src.value()] == 1 && self.uses[load.value()] == 1;
        let varying = varying(Some(&fragment[load.value()]).filter(|instr| is_private && is_load(instr))?)?;
        Some(Operand::Varying { load, varying, class: self.classes[varying]?, negated })
    }

    fn try_move(&mut self, vertex: &mut Shader, fragment: &mut Shader, value: Value) -> Option<()> {
        let instr = fragment[value];
        if !instr.op.is(Props::ALU) || instr.bits != 32 || instr.lanes() != 1 {
            return None;
        }
        let operands: SmallVec<[Operand; 4]> =
            fragment.srcs(value).iter().map(|&src| self.operand(fragment, src)).collect::<Option<_>>()?;
        let varyings = || {
            operands.iter().filter_map(|operand| match *operand {
                Operand::Varying { load, varying, class, .. } => Some((load, varying, class)),
                Operand::Constant(_) => None,
            })
        };
        // The result travels in the place of an operand that is loaded as it must be.
        let (load, varying, class) = varyings().min_by_key(|&(.., class)| class == Class::Uniform)?;
        let loading = |load: Src| (fragment.op(load), fragment.src(load.value(), 0));
        let agree = varyings().all(|(other, _, class)| class == Class::Uniform || loading(other) == loading(load));
        if varyings().count() < 2 || !agree || (class == Class::Interpolated && !is_affine(&instr, &operands)) {
            return None;
        }

        let (mut b, store) = (Builder::new(vertex), self.stores[varying]?);
        b.flags = instr.flags;
        let mut srcs = SmallVec::<[Src; 4]>::new();
        for &operand in &operands {
            srcs.push(match operand {
                Operand::Constant(constant) => b.constant(constant),
                Operand::Varying { varying, negated, .. } => {
                    let data = b.src(self.stores[varying]?, 0);
                    if negated { b.fneg(data) } else { data }
                }
            });
        }
        let result = b.sized_alu(instr.op, 32, &srcs);
        // The later store wins, and packing drops the other.
        self.stores[varying] = Some(b.push(b[store], &[result]));
        fragment.replace(value, load);
        self.uses[load.value()] = self.uses[value];
        Some(())
    }
}

/// Whether the instruction commutes with interpolation, and may be rounded in another order.
fn is_affine(instr: &Instr, operands: &[Operand]) -> bool {
    let is_interpolated = |operand: &Operand| matches!(operand, Operand::Varying { class: Class::Interpolated, .. });
    !instr.flags.intersects(Flags::FLOAT)
        && match instr.op {
            Op::Fadd | Op::Fsub => true,
            Op::Fmul | Op::Ffma => !operands[..2].iter().all(is_interpolated),
            _ => false,
        }
}
