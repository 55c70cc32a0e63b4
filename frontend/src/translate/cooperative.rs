//! Cooperative matrices: 16 by 16, and spread over a subgroup as the hardware multiplies them.
//!
//! Each 16 invocations hold a few adjacent elements of every *line*. A line is a row of A, and a column of the others.

use super::Translator;
use super::pointer::{Pointer, Space};
use super::value::Val;
use crate::error::{Result, invalid, unsupported};
use crate::inst::Inst;
use crate::types::{Kind, Type};
use rdnac_nir::op::index::{Numeric, Product};
use rdnac_nir::{Flags, Instr, Op, Src};
use rspirv::spirv::{CooperativeMatrixLayout, CooperativeMatrixOperands, CooperativeMatrixUse, Op as Spv, Scope};

const SIZE: u32 = 16;

impl<'b> Translator<'b> {
    pub(super) fn cooperative_matrix_type(&mut self, inst: Inst) -> Result<Type<'b>> {
        let element = self.ty(inst.word(1)?)?;
        let [scope, rows, columns, usage] = [2, 3, 4, 5].map(|i| self.constant(inst.word(i)?));
        let (rows, columns) = (rows?, columns?);
        if (scope?, rows, columns) != (Scope::Subgroup as u32, SIZE, SIZE) {
            return Err(unsupported!("a cooperative matrix of {rows} by {columns}: only a subgroup's 16 by 16 exists"));
        }
        if element.bits() == 64 {
            return Err(unsupported!("a cooperative matrix of 64-bit numbers"));
        }
        let matrix_use =
            CooperativeMatrixUse::from_u32(usage?).filter(|_| matches!(element.kind, Kind::Scalar(_, 8..)));
        let matrix_use = matrix_use.ok_or_else(|| invalid!("a cooperative matrix needs numbers, and a use"))?;
        self.uses_cooperative_matrices = true;
        let held = Kind::Vector(element, SIZE * SIZE / self.b.info.wave_size);
        Ok(Type { matrix_use: Some(matrix_use), ..Type::new(held) })
    }

    pub(super) fn cooperative_matrix(&mut self, op: Spv, inst: Inst<'b>) -> Result<bool> {
        self.b.flags = Flags::empty();
        let result = match op {
            Spv::CooperativeMatrixLengthKHR => self.b.u32(self.ty(inst.word(2)?)?.elements),
            Spv::CooperativeMatrixMulAddKHR => self.multiply_add(inst)?,
            Spv::CooperativeMatrixLoadKHR => {
                let mut lanes = vec![];
                for piece in self.pieces(inst, self.ty(inst.word(0)?)?, 2, 3)? {
                    lanes.extend(self.load(piece)?.leaf()?.scalars());
                }
                self.b.vec(&lanes)
            }
            Spv::CooperativeMatrixStoreKHR => {
                let (ty, matrix) = self.typed(inst.word(1)?)?;
                let pieces = self.pieces(inst, ty, 0, 2)?;
                for (i, &piece) in (0..).zip(&pieces) {
                    self.store(piece, if pieces.len() == 1 { matrix } else { matrix.part(i)? })?;
                }
                return Ok(true);
            }
            _ => return Ok(false),
        };
        self.handled(inst, result)
    }

    /// Pointers to this invocation's elements: one to all of them, if they are adjacent in memory too.
    /// The stride and the memory operands follow the layout.
    fn pieces(
        &mut self,
        inst: Inst,
        ty: &'b Type<'b>,
        pointer_at: usize,
        layout_at: usize,
    ) -> Result<Vec<Pointer<'b>>> {
        let start = self.accessed(inst, pointer_at, layout_at + 2)?;
        let is_in_memory = matches!(start.space, Space::Storage(_) | Space::Shared { .. } | Space::Device(_));
        let matrix_use = ty.matrix_use.filter(|_| is_in_memory);
        let matrix_use =
            matrix_use.ok_or_else(|| invalid!("a cooperative access needs a matrix, and a buffer or shared memory"))?;
        let is_row_major = match CooperativeMatrixLayout::from_u32(self.constant(inst.word(layout_at)?)?) {
            Some(CooperativeMatrixLayout::RowMajorKHR) => true,
            Some(CooperativeMatrixLayout::ColumnMajorKHR) => false,
            _ => return Err(unsupported!("a cooperative matrix layout that is not by rows or columns")),
        };
        let (element, stride) = (ty.part(0)?, self.src32(inst, layout_at + 1)?.lane(0));
        let own = self.system_value(Op::SubgroupInvocation, 0);
        let b = &mut self.b;
        let (line, stride) =
            (b.alu_imm(Op::Iand, own, (SIZE - 1).into()), b.alu_imm(Op::Imul, stride, start.ty.bytes.into()));
        let half = b.alu_imm(Op::Iand, own, SIZE.into());
        let mut first = b.alu_imm(Op::Ushr, half, 1);
        if b.info.wave_size == 64 {
            let quarter = b.alu_imm(Op::Ushr, own, 5);
            let quarter = b.alu_imm(Op::Ishl, quarter, 2);
            first = b.iadd(first, quarter);
        }
        let start = Pointer { matrix_steps: (None, None), ..start };
        let at = |t: &mut Self, major: Src, minor: Src| {
            let (major, minor) = (t.b.imul(major, stride), t.b.alu_imm(Op::Imul, minor, element.bytes.into()));
            let offset = t.b.iadd(major, minor);
            t.advanced(start, offset, 1, 1)
        };
        if is_row_major == (matrix_use == CooperativeMatrixUse::MatrixAKHR) {
            // Vulkan has the start and the stride aligned to 16 bytes.
            return Ok(vec![Pointer { ty, align: ty.bytes.min(16), ..at(self, line, first) }]);
        }
        let corner = at(self, first, line);
        let piece = |i: u32| {
            let distance = self.b.alu_imm(Op::Imul, stride, i.into());
            Pointer { ty: element, align: 0, ..self.advanced(corner, distance, 1, 1) }
        };
        Ok((0..ty.elements).map(piece).collect())
    }

    fn multiply_add(&mut self, inst: Inst) -> Result<Src> {
        let [a, b, c] = [self.typed(inst.word(2)?)?, self.typed(inst.word(3)?)?, self.typed(inst.word(4)?)?];
        let types = [a.0, b.0, c.0];
        let fits = |product: &Product| {
            types.iter().zip(product.elements()).all(|(ty, element)| {
                let is_integer = ty.numeric() != Numeric::Float && ty.minifloat.is_none();
                ty.matrix_use.is_some()
                    && (ty.bits(), ty.minifloat) == element
                    && is_integer == (*product == Product::I32I8)
            })
        };
        let product = (0..).map_while(Product::from_repr).find(fits);
        let product = product.ok_or_else(|| unsupported!("a product of cooperative matrices of these types"))?;
        let given = CooperativeMatrixOperands::from_bits_retain(inst.rest(5).first().copied().unwrap_or(0));
        let signs = given
            & (CooperativeMatrixOperands::MATRIX_A_SIGNED_COMPONENTS_KHR
                | CooperativeMatrixOperands::MATRIX_B_SIGNED_COMPONENTS_KHR);
        let saturates = given.contains(CooperativeMatrixOperands::SATURATING_ACCUMULATION_KHR);
        let imm = if product == Product::I32I8 {
            [product as u32, signs.bits(), saturates.into()]
        } else {
            [product as u32, 0, 0]
        };
        let mut words = |matrix: Val| matrix.leaf().map(|lanes| self.b.bitcast(lanes, 32));
        let words = [words(a.1)?, words(b.1)?, words(c.1)?];
        let sum = self.b.emit(Instr::new(Op::MatrixMultiplyAdd, 32, words[2].lanes()).with_imm(imm), &words);
        Ok(self.b.bitcast(sum, c.0.bits()))
    }
}
