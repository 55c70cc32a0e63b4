//! Accesses to locals. Unoptimized SPIR-V passes nearly every value through a variable, so a load takes its value
//! straight from the access before it where that is plain to see. `promote_locals` does the rest.

use super::Translator;
use super::pointer::{Pointer, Space};
use crate::error::{Result, unsupported, within_limit};
use crate::limits;
use crate::types::{Kind, Type};
use rdnac_nir::{Instr, Local, Op, Shader, Src, Value};

#[derive(Default)]
pub struct Locals {
    histories: Vec<History>,
    /// Of the body's first `scanned` instructions, those from `straight_from` on have all run on the way here.
    scanned: usize,
    straight_from: usize,
}

#[derive(Clone, Copy, Default)]
struct History {
    /// What the latest access left at `offset`, unless it had a dynamic index, and its position in the body.
    value: Src,
    offset: u32,
    position: usize,
    is_loaded: bool,
}

impl Locals {
    fn known(&mut self, shader: &Shader, local: u32, pointer: &Pointer) -> Option<Src> {
        let History { value, offset, position, .. } = self.histories[local as usize];
        let (first, lanes) = (pointer.offset.checked_sub(offset)? as usize, pointer.ty.lanes());
        if pointer.index.is_some() || first + lanes > value.lanes() || shader.bits(value) != pointer.ty.bits() {
            return None;
        }
        let is_join =
            |&it: &Value| matches!(shader[it].op, Op::Loop | Op::Else | Op::EndIf | Op::EndBlock | Op::EndLoop);
        if let Some(join) = shader.body[self.scanned..].iter().rposition(is_join) {
            self.straight_from = self.scanned + join;
        }
        self.scanned = shader.body.len();
        (position >= self.straight_from)
            .then(|| if lanes == value.lanes() { value } else { value.select(first..first + lanes) })
    }

    /// Whether it stores to a local that has no load.
    pub fn is_dead_store(&self, instr: &Instr) -> bool {
        instr.op == Op::StoreLocal && !self.histories[instr.imm[0] as usize].is_loaded
    }
}

impl<'b> Translator<'b> {
    pub(super) fn new_local(&mut self, ty: &'b Type<'b>) -> Result<Pointer<'b>> {
        within_limit("the number of scalars in a variable", ty.elements.into(), limits::ELEMENTS.into())?;
        if matches!(ty.kind, Kind::Pointer(_)) && ty.elements == 0 {
            return Err(unsupported!("a variable pointer to private memory"));
        }
        self.spend(ty.elements as usize)?;
        let index = self.b.locals.len() as u32;
        self.b.locals.push(Local { elements: ty.elements, bits: ty.bits(), mixed: ty.bit_range.0 != ty.bit_range.1 });
        self.locals.histories.push(History::default());
        Ok(Pointer::new(Space::Local(index), ty))
    }

    pub(super) fn load_local(&mut self, local: u32, pointer: &Pointer) -> Src {
        self.locals.known(&self.b, local, pointer).unwrap_or_else(|| {
            self.locals.histories[local as usize].is_loaded = true;
            self.access_local(Instr::new(Op::LoadLocal, pointer.ty.bits(), pointer.ty.lanes()), local, pointer, None)
        })
    }

    pub(super) fn store_local(&mut self, local: u32, pointer: &Pointer, data: Src) {
        self.access_local(Instr::effect(Op::StoreLocal), local, pointer, Some(data));
    }

    /// Gives the value that is loaded or stored.
    #[inline]
    fn access_local(&mut self, instr: Instr, local: u32, pointer: &Pointer, data: Option<Src>) -> Src {
        let (index, position) = (pointer.index.get().unwrap_or(self.zero), self.b.body.len());
        let instr = instr.with_imm([local, pointer.offset, pointer.stride, pointer.count]);
        let value = match data {
            Some(data) => {
                self.b.push(instr, &[index, data]);
                data
            }
            None => self.b.emit(instr, &[index]),
        };
        let history = &mut self.locals.histories[local as usize];
        history.value = if pointer.index.is_some() { Src::NONE } else { value };
        (history.offset, history.position) = (pointer.offset, position);
        value
    }
}
