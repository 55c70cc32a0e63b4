//! Buffers, shared memory, scratch and barriers.

use super::{Selector, atomic_opcodes, atomic_variant};
use crate::Error;
use crate::mir::{Bank, Inst, Operand, Role, storage};
use rdnac_isa::Opcode::{self, *};
use rdnac_isa::Scope;
use rdnac_nir::op::index::memory::{COMPARE, DATA, OFFSET, RESOURCE};
use rdnac_nir::op::index::{self, semantics};
use rdnac_nir::{Flags, Instr, Op, Value};

/// By size in words.
const BUFFER_LOADS: [Opcode; 4] = [buffer_load_b32, buffer_load_b64, buffer_load_b96, buffer_load_b128];
const TYPED_LOADS: [Opcode; 4] =
    [tbuffer_load_format_x, tbuffer_load_format_xy, tbuffer_load_format_xyz, tbuffer_load_format_xyzw];
const BUFFER_STORES: [Opcode; 4] = [buffer_store_b32, buffer_store_b64, buffer_store_b96, buffer_store_b128];
const GLOBAL_LOADS: [Opcode; 4] = [global_load_b32, global_load_b64, global_load_b96, global_load_b128];
const GLOBAL_STORES: [Opcode; 4] = [global_store_b32, global_store_b64, global_store_b96, global_store_b128];
const SCRATCH_LOADS: [Opcode; 4] = [scratch_load_b32, scratch_load_b64, scratch_load_b96, scratch_load_b128];
const SCRATCH_STORES: [Opcode; 4] = [scratch_store_b32, scratch_store_b64, scratch_store_b96, scratch_store_b128];
const SHARED_LOADS: [Opcode; 4] = [ds_load_b32, ds_load_b64, ds_load_b96, ds_load_b128];
const SHARED_STORES: [Opcode; 4] = [ds_store_b32, ds_store_b64, ds_store_b96, ds_store_b128];
/// The access of a word's opcode, for 8 or 16 bits.
fn narrowed(opcode: Opcode, bits: u8) -> Opcode {
    let by_size = match opcode {
        _ if bits >= 32 => return opcode,
        buffer_load_b32 => [buffer_load_u8, buffer_load_u16],
        buffer_store_b32 => [buffer_store_b8, buffer_store_b16],
        global_load_b32 => [global_load_u8, global_load_u16],
        global_store_b32 => [global_store_b8, global_store_b16],
        scratch_load_b32 => [scratch_load_u8, scratch_load_u16],
        scratch_store_b32 => [scratch_store_b8, scratch_store_b16],
        ds_load_b32 => [ds_load_u8, ds_load_u16],
        ds_store_b32 => [ds_store_b8, ds_store_b16],
        _ => unreachable!("`split_widths` leaves no other narrow access"),
    };
    by_size[usize::from(bits == 16)]
}

/// Size in words, through an address and through a descriptor.
const SCALAR_LOADS: [(usize, Opcode, Opcode); 6] = [
    (1, s_load_b32, s_buffer_load_b32),
    (2, s_load_b64, s_buffer_load_b64),
    (3, s_load_b96, s_buffer_load_b96),
    (4, s_load_b128, s_buffer_load_b128),
    (8, s_load_b256, s_buffer_load_b256),
    (16, s_load_b512, s_buffer_load_b512),
];

/// What the offset fields hold, less room for the last part of a split access.
const MAX_OFFSET: u32 = (1 << 23) - 64;
const MAX_SHARED_OFFSET: u32 = (1 << 16) - 16;
/// The event that the overlapped fragments have ended.
const EXPORT_READY: u16 = 2;
const TWO_ADDRESS_REACH: u32 = 4 * 256;

impl Selector<'_> {
    pub(super) fn memory(&mut self, value: Value) -> Result<(), Error> {
        match self.shader[value].op {
            Op::LoadUbo | Op::LoadSsbo | Op::LoadGlobal if !self.in_lanes.contains(value) => self.scalar_load(value),
            Op::LoadUbo | Op::LoadSsbo | Op::StoreSsbo | Op::SsboAtomic => self.buffer(value),
            Op::LoadGlobal | Op::StoreGlobal | Op::GlobalAtomic => self.global(value),
            Op::LoadScratch | Op::StoreScratch => self.scratch(value),
            Op::LoadShared | Op::StoreShared | Op::SharedAtomic => self.shared(value),
            _ => return Err(self.missing(value)),
        }
        Ok(())
    }

    /// An access's variable offset, if it has one, and its constant one. The two are added here if the constant is
    /// above `max`, or if they may wrap and the hardware's own sum `may_wrap` not.
    fn offsets(&mut self, value: Value, max: u32, may_wrap: bool) -> (Operand, u32) {
        let (instr, offset) = (&self.shader[value], self.get(self.shader.src(value, OFFSET)));
        let base = instr.base();
        match offset {
            Operand::Const(constant) if constant.wrapping_add(base) <= max => {
                (Operand::None, constant.wrapping_add(base))
            }
            Operand::Const(constant) => (Operand::Const(constant.wrapping_add(base)), 0),
            _ if base == 0 || (base <= max && (may_wrap || !instr.flags.contains(Flags::OFFSET_MAY_WRAP))) => {
                (offset, base)
            }
            _ if self.program.is_vector(offset) => {
                let sum = self.new_vgpr();
                self.emit(v_add_nc_u32, sum, &[Operand::Const(base), offset]);
                (sum, 0)
            }
            _ => {
                let sum = self.new_sgpr();
                self.emit(s_add_co_i32, sum, &[offset, Operand::Const(base)]);
                (sum, 0)
            }
        }
    }

    fn optional(&mut self, operand: Operand, bank: Bank) -> Operand {
        if operand == Operand::None { operand } else { self.gather(&[operand], bank) }
    }

    fn scalar_load(&mut self, value: Value) {
        let (instr, resource) = (&self.shader[value], self.in_sgprs(self.shader.src(value, RESOURCE)));
        let (offset, base) = self.offsets(value, MAX_OFFSET, false);
        let offset = self.optional(offset, Bank::Scalar);
        // Reading too much is harmless only where a descriptor checks the bounds.
        let is_checked = instr.op != Op::LoadGlobal;
        let covering =
            |words: usize| SCALAR_LOADS.into_iter().find(|load| load.0 >= words).expect("a load has at most 16 lanes");
        let total = if is_checked { covering(instr.lanes()).0 } else { instr.lanes() };
        let def = self.program.new_temps(Bank::Scalar, total);
        self.homes[value] = def;
        let mut done = 0;
        while let Some((size, by_address, by_descriptor)) =
            SCALAR_LOADS.into_iter().rfind(|load| done + load.0 <= total)
        {
            let load = self.emit(
                if is_checked { by_descriptor } else { by_address },
                def.slice(done, size),
                &[resource, offset],
            );
            load.mods.offset = (base + 4 * done as u32) as i32;
            done += size;
        }
    }

    /// Emits an access, with the ordering and the scope that its flags ask for.
    pub(super) fn push_access(&mut self, mut inst: Inst, instr: &Instr, storage: u8) {
        if storage == storage::GLOBAL && instr.flags.intersects(Flags::COHERENT | Flags::VOLATILE) {
            inst.mods.scope = Scope::Dev;
        }
        (inst.reads, inst.writes) =
            (if instr.is_pure() { 0 } else { storage }, if instr.has_side_effects() { storage } else { 0 });
        let is_store = inst.opcode.info().has(rdnac_isa::flag::STORE | rdnac_isa::flag::ATOMIC);
        if is_store && storage == storage::GLOBAL { self.push_without_helpers(inst) } else { _ = self.push(inst) }
    }

    /// An atomic's result and data. The old value comes back at the start of the data's registers.
    pub(super) fn atomic_data(&mut self, value: Value, words: &[Operand]) -> (Operand, Operand) {
        if self.uses[value].count() == 0 {
            return (Operand::None, self.gather(words, Bank::Vector));
        }
        let data = self.fresh_copy(words, Bank::Vector);
        self.homes[value] = data.slice(0, usize::from(self.shader[value].bits / 32 * self.shader[value].lanes));
        (self.homes[value], data)
    }

    /// The words of an operand of 32 or 64 bits, if it is there.
    fn atomic_operand(&self, value: Value, operand: usize) -> Vec<Operand> {
        let words = |src| if self.shader.bits(src) == 64 { self.pair(src).to_vec() } else { vec![self.get(src)] };
        self.shader.src(value, operand).get().map_or(vec![], words)
    }

    /// An atomic on a buffer or at an address. `access` makes it from its opcode, result and data.
    fn atomic(&mut self, value: Value, access: impl Fn(Opcode, Operand, Operand) -> Inst) {
        let instr = &self.shader[value];
        let (def, data) = self.atomic_data(value, &[DATA, COMPARE].map(|i| self.atomic_operand(value, i)).concat());
        let opcode =
            atomic_variant(atomic_opcodes(instr.imm[2].into()).buffer, instr.bits, instr.op == Op::GlobalAtomic);
        self.push_access(access(opcode, def, data), instr, storage::GLOBAL);
    }

    /// A load's result and no data, or no result and a store's data.
    fn def_and_data(&mut self, value: Value) -> (Operand, Operand) {
        match self.shader.src(value, DATA).get() {
            Some(data) => (Operand::None, self.in_vgprs(data)),
            None => (self.define(value), Operand::None),
        }
    }

    /// Emits an access in parts of at most four words. `part` makes one from its size, result and data.
    fn in_parts(&mut self, value: Value, base: u32, storage: u8, part: impl Fn(usize, Operand, Operand) -> Inst) {
        let (def, data) = self.def_and_data(value);
        let words = def.temps().len().max(data.temps().len());
        for first in (0..words).step_by(4) {
            let size = (words - first).min(4);
            let mut inst = part(size, def.slice(first, size), data.slice(first, size));
            (inst.opcode, inst.mods.offset) =
                (narrowed(inst.opcode, self.shader.accessed_bits(value)), (base + 4 * first as u32) as i32);
            self.push_access(inst, &self.shader[value], storage);
        }
    }

    fn buffer(&mut self, value: Value) {
        let (instr, descriptor) = (&self.shader[value], self.in_sgprs(self.shader.src(value, RESOURCE)));
        // The scalar offset is added without wrapping, and is left out of the bounds check.
        let is_scalar = !self.robust && !self.program.is_vector(self.get(self.shader.src(value, OFFSET)));
        let (offset, base) = self.offsets(value, MAX_OFFSET, !self.robust && !is_scalar);
        let offset = self.optional(offset, if is_scalar { Bank::Scalar } else { Bank::Vector });
        let (vector, scalar) = if is_scalar { (Operand::None, offset) } else { (offset, Operand::None) };
        let access = |opcode: Opcode, def: Operand, data: Operand| {
            let mut inst = Inst::new(opcode, def, &[descriptor, vector, scalar, data]);
            (inst.mods.offen, inst.mods.offset) = (vector != Operand::None, base as i32);
            inst
        };
        if instr.op == Op::SsboAtomic {
            return self.atomic(value, access);
        }
        let opcodes = if instr.op == Op::StoreSsbo { BUFFER_STORES } else { BUFFER_LOADS };
        self.in_parts(value, base, storage::GLOBAL, |size, def, data| access(opcodes[size - 1], def, data));
    }

    fn global(&mut self, value: Value) {
        let (op, address) = (self.shader[value].op, self.words(self.shader.src(value, RESOURCE)));
        let (offset, base) = self.offsets(value, MAX_OFFSET, false);
        // An offset in a VGPR goes only with an address in SGPRs.
        let (scalar, vector) = match offset {
            _ if !address.iter().any(|&word| self.program.is_vector(word)) => {
                let offset = if offset == Operand::None { Operand::Const(0) } else { offset };
                (self.in_sgprs(self.shader.src(value, RESOURCE)), self.gather(&[offset], Bank::Vector))
            }
            Operand::None => (Operand::None, self.gather(&address, Bank::Vector)),
            _ => {
                let (sum, carry, unused) = (self.program.new_temps(Bank::Vector, 2), self.new_mask(), self.new_mask());
                let add = self.valu(v_add_co_u32, sum.word(0), &[address[0].into(), offset.into()]);
                (add.second_def, add.early_clobber) = (carry, true);
                let add =
                    self.valu(v_add_co_ci_u32, sum.word(1), &[Operand::Const(0), address[1], carry].map(Into::into));
                (add.second_def, add.early_clobber) = (unused, true);
                (Operand::None, sum)
            }
        };
        let access = |opcode: Opcode, def: Operand, data: Operand| {
            let mut inst = Inst::new(opcode, def, &[scalar, vector, Operand::None, data]);
            inst.mods.offset = base as i32;
            inst
        };
        if op == Op::GlobalAtomic {
            return self.atomic(value, access);
        }
        let opcodes = if op == Op::StoreGlobal { GLOBAL_STORES } else { GLOBAL_LOADS };
        self.in_parts(value, base, storage::GLOBAL, |size, def, data| access(opcodes[size - 1], def, data));
    }

    fn scratch(&mut self, value: Value) {
        let (offset, base) = self.offsets(value, MAX_OFFSET, true);
        // Without a register, the hardware wants the offset aligned to the whole access.
        let offset = if offset == Operand::None && base % 16 != 0 { Operand::Const(0) } else { offset };
        let (scalar, vector) = match self.program.is_vector(offset) {
            true => (Operand::None, offset),
            false => (self.optional(offset, Bank::Scalar), Operand::None),
        };
        let opcodes = if self.shader[value].op == Op::LoadScratch { SCRATCH_LOADS } else { SCRATCH_STORES };
        self.in_parts(value, base, storage::SCRATCH, |size, def, data| {
            Inst::new(opcodes[size - 1], def, &[scalar, vector, Operand::None, data])
        });
    }

    fn shared(&mut self, value: Value) {
        let instr = &self.shader[value];
        let (offset, base) = self.offsets(value, MAX_SHARED_OFFSET, true);
        let address = self.gather(&[if offset == Operand::None { Operand::Const(0) } else { offset }], Bank::Vector);
        if instr.op == Op::SharedAtomic {
            let returns = self.uses[value].count() > 0;
            let [data, compare] = [DATA, COMPARE].map(|i| match &self.atomic_operand(value, i)[..] {
                [] => Operand::None,
                words => self.gather(words, Bank::Vector),
            });
            let def = if returns { self.define(value) } else { Operand::None };
            let mut inst = Inst::new(
                atomic_variant(atomic_opcodes(instr.imm[2].into()).shared[usize::from(returns)], instr.bits, false),
                def,
                &[address, data, compare],
            );
            inst.mods.offset = base as i32;
            return self.push_access(inst, instr, storage::SHARED);
        }

        // A wide access needs its own alignment. The two-address forms need only that of each half.
        let ((def, data), is_store) = (self.def_and_data(value), instr.op == Op::StoreShared);
        let (words, mut done) = (def.temps().len().max(data.temps().len()), 0);
        let (address, base) = match (words, instr.imm[1]) {
            (3.., ..8) if base + 4 * words as u32 > TWO_ADDRESS_REACH => self.rebased(address, base),
            _ => (address, base),
        };
        while done < words {
            let (at, left) = (base + 4 * done as u32, words - done);
            let align = instr.imm[1].min(1 << (4 * done as u32 + 16).trailing_zeros());
            let (size, half) = match (left, align) {
                (3.., 16..) => (left.min(4), None),
                (4.., 8..) if at % 8 == 0 && at / 8 < 255 => (4, Some(2)),
                (2.., 8..) => (2, None),
                (2.., _) if at / 4 < 255 => (2, Some(1)),
                _ => (1, None),
            };
            let def = def.slice(done, size);
            let mut inst = Inst::new(
                narrowed(
                    if is_store { SHARED_STORES } else { SHARED_LOADS }[size - 1],
                    self.shader.accessed_bits(value),
                ),
                def,
                &[address, data.slice(done, size)],
            );
            inst.mods.offset = at as i32;
            if let Some(half) = half {
                let opcodes = if is_store {
                    [ds_store_2addr_b32, ds_store_2addr_b64]
                } else {
                    [ds_load_2addr_b32, ds_load_2addr_b64]
                };
                inst = Inst::new(
                    opcodes[half - 1],
                    def,
                    &[address, data.slice(done, half), data.slice(done + half, half)],
                );
                let element = at / (4 * half as u32);
                (inst.mods.offset, inst.mods.offset1) = (element as i32, element as u8 + 1);
            }
            self.push_access(inst, instr, storage::SHARED);
            done += size;
        }
    }

    /// The same place, with a base that a two-address instruction can hold.
    fn rebased(&mut self, address: Operand, base: u32) -> (Operand, u32) {
        let moved = base / (TWO_ADDRESS_REACH / 2) * (TWO_ADDRESS_REACH / 2);
        (self.offset_copy(address, moved), base - moved)
    }

    pub(super) fn load_vertex_data(&mut self, value: Value) {
        let (instr, def) = (&self.shader[value], self.define(value));
        let (descriptor, index) = (self.in_sgprs(self.shader.src(value, 0)), self.in_vgprs(self.shader.src(value, 1)));
        let format = instr.imm[1] as u8;
        let opcodes = if format == 0 { BUFFER_LOADS } else { TYPED_LOADS };
        let load = self.emit(opcodes[instr.lanes() - 1], def, &[descriptor, index]);
        (load.mods.idxen, load.mods.offset, load.mods.format) = (true, instr.base() as i32, format);
    }

    pub(super) fn store_attribute(&mut self, value: Value) {
        let &[ring, index, data, group] = self.shader.srcs(value) else {
            unreachable!("the lowering gives four operands")
        };
        // Components that the shader never wrote are stored from whatever is in the register.
        let words: Vec<Operand> = data.scalars().map(|lane| self.find(lane)).collect();
        let data = self.fresh_copy(&words, Bank::Vector);
        let srcs = [self.in_sgprs(ring), self.in_vgprs(index), self.in_sgprs(group), data];
        let base = self.shader[value].base();
        let store = self.emit(buffer_store_b128, Operand::None, &srcs);
        (store.mods.idxen, store.mods.offset, store.mods.scope, store.writes) =
            (true, base as i32, Scope::Dev, storage::EXPORT);
    }

    pub(super) fn barrier(&mut self, instr: &Instr) {
        let (execution, scope, semantics) =
            (index::Scope::from(instr.imm[0]), index::Scope::from(instr.imm[1]), instr.imm[2]);
        // One wave's accesses stay in order, and a workgroup shares its compute unit's cache.
        let has_other_waves = self.launch.invocations() > self.launch.wave_size;
        let is_wide = |scope: index::Scope| scope >= index::Scope::Workgroup && has_other_waves;
        let is_global = semantics & semantics::GLOBAL != 0;
        let mut opcodes = Vec::from_iter(crate::abi::Interlock::begun_by(instr).map(|_| s_wait_event));
        if semantics & semantics::SHARED != 0 && is_wide(scope) {
            opcodes.push(s_wait_dscnt);
        }
        if is_global && (is_wide(scope) || scope == index::Scope::Device) {
            opcodes.extend([s_wait_loadcnt, s_wait_samplecnt, s_wait_storecnt]);
        }
        if is_wide(execution) {
            opcodes.extend([s_barrier_signal, s_barrier_wait]);
        }
        if is_global && semantics & semantics::ACQUIRE != 0 && scope == index::Scope::Device {
            opcodes.push(global_inv);
        }
        // Even a barrier that needs no instruction keeps the scheduler from moving accesses across it.
        let ordered = storage::GLOBAL | storage::SHARED;
        self.push(Inst::new(s_nop, Operand::None, &[]).with_role(Role::Placeholder)).writes = ordered;
        for opcode in opcodes {
            let inst = self.emit(
                opcode,
                Operand::None,
                if opcode == s_barrier_signal { &[Operand::Const(u32::MAX)] } else { &[] },
            );
            inst.writes = ordered;
            match opcode {
                s_barrier_wait => inst.mods.imm = u16::MAX,
                s_wait_event => inst.mods.imm = EXPORT_READY,
                global_inv => inst.mods.scope = Scope::Dev,
                _ => {}
            }
        }
    }
}
