//! Locals that are still indexed dynamically after optimization.

use super::{accessed_local, constant_element};
use itertools::Itertools;
use rdnac_nir::op::Bits;
use rdnac_nir::{Builder, Instr, Local, Op, Shader, Src, Value};

/// Beyond this many scalars, a local in registers costs more occupancy than scratch costs time.
const MAX_ELEMENTS_IN_REGISTERS: u32 = 64;
/// Selects that one access may cost: against scratch, and against a table in constant memory.
const MAX_SELECTS: u32 = 64;
const MAX_SELECTS_FOR_TABLE: u32 = 6;

#[derive(Clone, Copy, PartialEq)]
enum Home {
    Registers,
    /// With its offset in bytes.
    ConstantData(u32),
    Scratch(u32),
}

#[derive(Default, Clone)]
struct Usage {
    /// The most selects that one access would cost.
    selects: u32,
    is_used: bool,
    varies: bool,
    /// The one constant that each element is ever given.
    table: Vec<Option<Bits>>,
}

/// Leaves only accesses with constant indices, for [`promote_locals`](super::promote_locals).
/// Says whether there were any others.
pub fn lower_locals(shader: &mut Shader) -> bool {
    let usages = usages(shader);
    if !usages.iter().any(|usage| usage.is_used) {
        return false;
    }
    let homes: Vec<Home> = usages.iter().enumerate().map(|(local, usage)| choose_home(shader, local, usage)).collect();
    shader.rewrite(|b, value| {
        let Some(local) = accessed_local(b, value) else { return true };
        let is_load = b[value].op == Op::LoadLocal;
        let result = match homes[local] {
            Home::Registers if constant_element(b, value).is_some() => return true,
            Home::Registers => select(b, value),
            Home::ConstantData(_) if !is_load => return false,
            Home::ConstantData(offset) => from_bits(b, value, &usages[local].table)
                .unwrap_or_else(|| in_memory(b, value, Op::LoadConstant, offset)),
            Home::Scratch(offset) => {
                in_memory(b, value, if is_load { Op::LoadScratch } else { Op::StoreScratch }, offset)
            }
        };
        if is_load {
            b.replace(value, result);
        }
        is_load
    });
    true
}

fn usages(shader: &Shader) -> Vec<Usage> {
    let mut usages = vec![Usage::default(); shader.locals.len()];
    for (value, instr) in shader.iter() {
        let Some(local) = accessed_local(shader, value) else { continue };
        let (usage, data, element) = (&mut usages[local], shader.src(value, 1), constant_element(shader, value));
        usage.is_used = true;
        if element.is_none() {
            usage.selects = usage.selects.max(instr.imm[3].saturating_mul(instr.lanes().max(data.lanes()) as u32));
        }
        usage.table.resize(shader.locals[local].elements as usize, None);
        // Reading an element before it is written is undefined, so the order of the stores does not matter.
        for (i, lane) in data.scalars().enumerate() {
            match (
                element.and_then(|element| usage.table.get_mut(element + i)),
                shader.as_constant(shader.resolve(lane)),
            ) {
                (Some(entry), Some(constant)) => usage.varies |= *entry.get_or_insert(constant) != constant,
                _ => usage.varies = true,
            }
        }
    }
    usages
}

/// Every element takes as many bytes as the widest. A Boolean takes a word.
fn element_bytes(local: &Local) -> u32 {
    if local.bits == 1 || local.mixed { 4.max(u32::from(local.bits) / 8) } else { u32::from(local.bits) / 8 }
}

fn choose_home(shader: &mut Shader, index: usize, usage: &Usage) -> Home {
    let local = shader.locals[index];
    let fits = !local.mixed && local.elements <= MAX_ELEMENTS_IN_REGISTERS;
    let bytes = element_bytes(&local);
    if !usage.is_used || (fits && usage.selects <= if usage.varies { MAX_SELECTS } else { MAX_SELECTS_FOR_TABLE }) {
        Home::Registers
    } else if usage.varies {
        let offset = shader.info.scratch_bytes.next_multiple_of(16);
        shader.info.scratch_bytes = offset.saturating_add(local.elements * bytes).min(1 << 30);
        Home::Scratch(offset)
    } else {
        let data = &mut shader.constant_data;
        data.resize(data.len().next_multiple_of(16), 0);
        let offset = data.len() as u32;
        for entry in &usage.table {
            data.extend(&entry.map_or(0, |constant| constant.value).to_le_bytes()[..bytes as usize]);
        }
        Home::ConstantData(offset)
    }
}

/// Visits every element that the index can select.
fn select(b: &mut Builder, access: Value) -> Src {
    let (instr, index, data) = (b[access], b.src(access, 0), b.src(access, 1));
    let [local, base, stride, count] = instr.imm;
    let (bits, lanes) = if data.is_some() { (b.bits(data), data.lanes()) } else { (instr.bits, instr.lanes()) };
    let zero = b.u32(0);
    let mut result = b.undef(bits).splat(lanes);
    for candidate in 0..count {
        let imm = [local, base.saturating_add(candidate * stride), 0, 1];
        let old = b.emit(Instr::new(Op::LoadLocal, bits, lanes).with_imm(imm), &[zero]);
        let chosen = b.alu_imm(Op::Ieq, index, candidate.into());
        let (then, otherwise) = if data.is_some() { (data, old) } else { (old, result) };
        result = b.vec_of(lanes, |b, i| b.bcsel(chosen, then.lane(i), otherwise.lane(i)));
        if data.is_some() {
            b.push(Instr::effect(Op::StoreLocal).with_imm(imm), &[zero, result]);
        }
    }
    result
}

/// Reads a table in which each lane has two values at most, as the corners of a quad do, by testing a bit.
fn from_bits(b: &mut Builder, access: Value, table: &[Option<Bits>]) -> Option<Src> {
    let (instr, index) = (b[access], b.src(access, 0));
    let [_, base, stride, count] = instr.imm.map(|imm| imm as usize);
    let choice = |lane: usize| {
        let column = || (0..count).map(move |row| table.get(base + row * stride + lane).copied().flatten());
        let (clear, set) = match column().flatten().unique().collect_vec()[..] {
            [only] => (only, only),
            [a, b] => {
                if b.value == 0 {
                    (b, a)
                } else {
                    (a, b)
                }
            }
            _ => return None,
        };
        Some((column().rev().fold(0, |mask, entry| mask << 1 | u32::from(entry == Some(set))), set, clear))
    };
    let choices: Vec<_> = (0..instr.lanes()).map(|lane| (count <= 32).then(|| choice(lane))?).collect::<Option<_>>()?;
    Some(b.vec_of(instr.lanes(), |b, lane| {
        let (mask, set, clear) = choices[lane];
        let (mask, one) = (b.u32(mask), b.u32(1));
        let bit = b.alu(Op::Ibfe, &[mask, index, one]);
        if instr.bits == 32 && clear.value == 0 {
            return b.alu_imm(Op::Iand, bit, set.value);
        }
        let (is_set, set, clear) = (b.alu_imm(Op::Ine, bit, 0), b.constant(set), b.constant(clear));
        b.bcsel(is_set, set, clear)
    }))
}

fn in_memory(b: &mut Builder, access: Value, op: Op, offset: u32) -> Src {
    let (instr, mut index, data) = (b[access], b.src(access, 0), b.src(access, 1));
    let [local, base, stride, count] = instr.imm;
    let bytes = element_bytes(&b.locals[local as usize]);
    // Constant data is read without a bounds check, and a wild read could fault.
    if op == Op::LoadConstant {
        index = b.alu_imm(Op::Umin, index, count.saturating_sub(1).into());
    }
    let dynamic = b.alu_imm(Op::Imul, index, u64::from(stride) * u64::from(bytes));
    let imm = |lane: usize| [offset.saturating_add(base.saturating_add(lane as u32).saturating_mul(bytes)), bytes];
    // Each lane is its own access, which the vectorizer joins again.
    for (i, lane) in data.scalars().enumerate() {
        let lane = if b.bits(lane) == 1 { b.convert(Op::B2i, 32, lane) } else { lane };
        b.push(Instr::effect(op).with_imm(imm(i)), &[Src::NONE, dynamic, lane]);
    }
    if data.is_some() {
        return Src::NONE;
    }
    b.vec_of(instr.lanes(), |b, i| {
        let loaded = b.emit(
            Instr::new(op, if instr.bits == 1 { 32 } else { instr.bits }, 1).with_imm(imm(i)),
            &[Src::NONE, dynamic],
        );
        if instr.bits == 1 { b.alu_imm(Op::Ine, loaded, 0) } else { loaded }
    })
}
