//! Atomics, barriers and helper invocations.

use super::Translator;
use super::pointer::Space;
use super::value::Val;
use crate::error::{Result, invalid, unsupported};
use crate::inst::Inst;
use rdnac_nir::op::index::{Atomic, Scope, semantics};
use rdnac_nir::{Flags, Instr, Op, Src, Stage};
use rspirv::spirv::{self, MemorySemantics, Op as Spv};

fn atomic_operation(op: Spv) -> Option<Atomic> {
    Some(match op {
        Spv::AtomicIAdd | Spv::AtomicIIncrement => Atomic::Iadd,
        Spv::AtomicISub | Spv::AtomicIDecrement => Atomic::Isub,
        Spv::AtomicSMin => Atomic::Imin,
        Spv::AtomicUMin => Atomic::Umin,
        Spv::AtomicSMax => Atomic::Imax,
        Spv::AtomicUMax => Atomic::Umax,
        Spv::AtomicAnd => Atomic::Iand,
        Spv::AtomicOr => Atomic::Ior,
        Spv::AtomicXor => Atomic::Ixor,
        Spv::AtomicExchange => Atomic::Xchg,
        Spv::AtomicCompareExchange => Atomic::Cmpxchg,
        Spv::AtomicFAddEXT => Atomic::Fadd,
        Spv::AtomicFMinEXT => Atomic::Fmin,
        Spv::AtomicFMaxEXT => Atomic::Fmax,
        _ => return None,
    })
}

impl<'b> Translator<'b> {
    pub(super) fn synchronization(&mut self, op: Spv, inst: Inst<'b>) -> Result<bool> {
        match op {
            Spv::ControlBarrier => {
                let (execution, (scope, semantics)) = (self.scope(inst, 0)?, self.ordering(inst, 1)?);
                // Old compilers write GLSL's `barrier()` without the shared-memory semantics that it implies.
                let implied = semantics::ACQUIRE | semantics::RELEASE | semantics::SHARED;
                self.barrier(execution, scope.max(execution), semantics | implied);
            }
            Spv::MemoryBarrier => {
                let (scope, semantics) = self.ordering(inst, 0)?;
                self.barrier(Scope::Invocation, scope, semantics);
            }
            Spv::BeginInvocationInterlockEXT if self.b.info.stage == Stage::Fragment => {
                let overlap =
                    if self.interlocks_samples { semantics::SAMPLE_INTERLOCK } else { semantics::PIXEL_INTERLOCK };
                self.barrier(Scope::Invocation, Scope::Device, overlap | semantics::ACQUIRE | semantics::GLOBAL);
            }
            // The hardware lets the next fragment in only at the last export.
            Spv::EndInvocationInterlockEXT => {}
            Spv::DemoteToHelperInvocation => {
                let always = self.b.bool(true);
                self.demote_if(always);
            }
            Spv::IsHelperInvocationEXT => {
                let is_helper = self.b.emit(Instr::new(Op::IsHelper, 1, 1), &[]);
                return self.handled(inst, is_helper);
            }
            _ if matches!(op, Spv::AtomicLoad | Spv::AtomicStore) || atomic_operation(op).is_some() => {
                self.atomic(op, inst)?
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Clears the shared memory that exists before the code starts, which is that of the variables with initializers.
    pub(super) fn zero_shared_memory(&mut self) {
        const CHUNK: u32 = 16;
        let bytes = self.b.info.shared_bytes.next_multiple_of(CHUNK);
        if bytes == 0 {
            return;
        }
        self.b.info.shared_bytes = bytes;
        let (own, zeros) = (self.system_value(Op::LocalInvocationIndex, 0), self.b.u32(0).splat(4));
        let offset = self.b.alu_imm(Op::Imul, own, CHUNK.into());
        for base in (0..bytes).step_by((CHUNK * self.b.info.invocations()) as usize) {
            let is_inside = self.b.alu_imm(Op::Ult, offset, (bytes - base).into());
            let store = Instr::effect(Op::StoreShared).with_imm([base, CHUNK]);
            self.b.if_then(is_inside, |b| b.push(store, &[Src::NONE, offset, zeros]));
        }
        self.barrier(Scope::Workgroup, Scope::Workgroup, semantics::ACQUIRE | semantics::RELEASE | semantics::SHARED);
    }

    pub(super) fn scope(&self, inst: Inst, at: usize) -> Result<Scope> {
        Ok(match spirv::Scope::from_u32(self.constant(inst.word(at)?)?) {
            Some(spirv::Scope::Invocation) => Scope::Invocation,
            Some(spirv::Scope::Subgroup) => Scope::Subgroup,
            Some(spirv::Scope::Workgroup) => Scope::Workgroup,
            _ => Scope::Device,
        })
    }

    /// The scope at operand `at`, and the semantics after it.
    fn ordering(&self, inst: Inst, at: usize) -> Result<(Scope, u32)> {
        let given = MemorySemantics::from_bits_retain(self.constant(inst.word(at + 1)?)?);
        let both = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::SEQUENTIALLY_CONSISTENT;
        let meanings = [
            (MemorySemantics::ACQUIRE | both, semantics::ACQUIRE),
            (MemorySemantics::RELEASE | both, semantics::RELEASE),
            (MemorySemantics::WORKGROUP_MEMORY, semantics::SHARED),
            (MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY, semantics::GLOBAL),
        ];
        let semantics = meanings.into_iter().filter(|&(bits, _)| given.intersects(bits)).map(|(_, bit)| bit).sum();
        Ok((self.scope(inst, at)?, semantics))
    }

    fn barrier(&mut self, execution: Scope, scope: Scope, semantics: u32) {
        let orders = semantics & (semantics::ACQUIRE | semantics::RELEASE) != 0;
        if execution > Scope::Invocation || (orders && semantics & (semantics::SHARED | semantics::GLOBAL) != 0) {
            self.b.push(Instr::effect(Op::Barrier).with_imm([execution as u32, scope as u32, semantics]), &[]);
        }
    }

    fn atomic(&mut self, op: Spv, inst: Inst<'b>) -> Result<()> {
        let at = if op == Spv::AtomicStore { 0 } else { 2 };
        let mut pointer = self.pointer(inst, at)?;
        let exists_for_doubles = match atomic_operation(op) {
            Some(Atomic::Fadd) => false,
            Some(Atomic::Fmin | Atomic::Fmax) => matches!(pointer.space, Space::Shared { .. }),
            _ => true,
        };
        if pointer.ty.bits() < 32 || (pointer.ty.bits() == 64 && !exists_for_doubles) {
            return Err(unsupported!("this atomic on {} bits", pointer.ty.bits()));
        }
        pointer.flags |= Flags::COHERENT | Flags::VOLATILE;
        let (scope, mut semantics) = self.ordering(inst, at + 1)?;
        semantics |= if matches!(pointer.space, Space::Shared { .. }) { semantics::SHARED } else { semantics::GLOBAL };
        self.barrier(Scope::Invocation, scope, semantics & !semantics::ACQUIRE);
        if let Some(atomic) = atomic_operation(op) {
            let data = match op {
                Spv::AtomicIIncrement | Spv::AtomicIDecrement => vec![self.b.int(pointer.ty.bits(), 1)],
                Spv::AtomicCompareExchange => vec![self.src(inst, 6)?, self.src(inst, 7)?],
                _ => vec![self.src(inst, 5)?],
            };
            let instr = |op: Op| Instr::new(op, pointer.ty.bits(), 1).with_imm([0, 0, atomic as u32]);
            let old = match pointer.space {
                Space::Storage(handle) => self.access(&pointer, instr(Op::SsboAtomic), handle, &data),
                Space::Device(address) => {
                    let address = self.b.bitcast(address, 32);
                    self.access(&pointer, instr(Op::GlobalAtomic), address, &data)
                }
                Space::Shared { .. } => self.access(&pointer, instr(Op::SharedAtomic), Src::NONE, &data),
                Space::Texel { .. } => self.access_texel(&pointer, instr(Op::ImageAtomic), &data),
                _ => return Err(invalid!("an atomic on memory that is private or read-only")),
            };
            self.result(inst, Val::Leaf(old))?;
        } else if op == Spv::AtomicLoad {
            let value = self.load(pointer)?;
            self.result(inst, value)?;
        } else {
            let value = self.operand(inst, 3)?;
            self.store(pointer, value)?;
        }
        self.barrier(Scope::Invocation, scope, semantics & !semantics::RELEASE);
        Ok(())
    }
}
