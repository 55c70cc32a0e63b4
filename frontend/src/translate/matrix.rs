//! Matrices, as lists of column vectors.

use super::Translator;
use super::value::Val;
use crate::error::{Result, invalid};
use crate::inst::Inst;
use rdnac_nir::op::index::Numeric;
use rdnac_nir::{Op, Src};
use rspirv::spirv::Op as Spv;
use smallvec::SmallVec;

pub type Columns = SmallVec<[Src; 4]>;

impl<'b> Translator<'b> {
    pub(super) fn matrix(&mut self, op: Spv, inst: Inst<'b>) -> Result<bool> {
        use Spv::{
            MatrixTimesMatrix, MatrixTimesScalar, MatrixTimesVector, OuterProduct, Transpose, VectorTimesMatrix,
        };
        if !matches!(
            op,
            MatrixTimesVector | VectorTimesMatrix | MatrixTimesMatrix | MatrixTimesScalar | OuterProduct | Transpose
        ) {
            return Ok(false);
        }
        self.set_flags(inst, self.ty(inst.word(0)?)?.bits())?;
        let left = self.columns(inst, 2)?;
        let right = if op == Transpose { Columns::new() } else { self.columns(inst, 3)? };
        let columns: Result<Columns> = match op {
            MatrixTimesVector => return self.combine(&left, right[0]).and_then(|product| self.handled(inst, product)),
            VectorTimesMatrix => {
                let rows = self.transpose(&right);
                return self.combine(&rows, left[0]).and_then(|product| self.handled(inst, product));
            }
            MatrixTimesScalar if let ty @ crate::types::Type { matrix_use: Some(_), .. } = self.ty(inst.word(0)?)? => {
                let multiply = if ty.numeric() == Numeric::Float { Op::Fmul } else { Op::Imul };
                return self.apply(multiply, inst, 2, false).and_then(|product| self.handled(inst, product));
            }
            MatrixTimesMatrix => right.iter().map(|&column| self.combine(&left, column)).collect(),
            MatrixTimesScalar => Ok(left.iter().map(|&column| self.b.fmul(column, right[0].lane(0))).collect()),
            OuterProduct => Ok(right[0].scalars().map(|factor| self.b.fmul(left[0], factor)).collect()),
            _ => Ok(self.transpose(&left)),
        };
        let matrix = self.matrix_value(&columns?);
        self.result(inst, matrix).map(|()| true)
    }

    /// A matrix operand's columns. A vector or scalar is one column.
    pub(super) fn columns(&mut self, inst: Inst, i: usize) -> Result<Columns> {
        let columns: Columns = match self.operand(inst, i)? {
            Val::Parts(parts) => parts.iter().map(|part| part.leaf()).collect::<Result<_>>()?,
            other => [other.leaf()?].into_iter().collect(),
        };
        let is_matrix =
            (1..=4).contains(&columns.len()) && columns.iter().all(|column| column.lanes() == columns[0].lanes());
        if is_matrix { Ok(columns) } else { Err(invalid!("%{} is not a matrix", inst.word(i)?)) }
    }

    pub(super) fn matrix_value(&self, columns: &[Src]) -> Val<'b> {
        Val::Parts(self.arena.alloc_slice_fill_iter(columns.iter().map(|&column| Val::Leaf(column))))
    }

    fn transpose(&mut self, columns: &[Src]) -> Columns {
        (0..columns[0].lanes()).map(|row| self.b.vec_of(columns.len(), |_, column| columns[column].lane(row))).collect()
    }

    /// The sum of the columns, each times its weight.
    fn combine(&mut self, columns: &[Src], weights: Src) -> Result<Src> {
        if columns.len() != weights.lanes() {
            return Err(invalid!("a matrix product has sizes that do not match"));
        }
        // Starting from the last column turns the usual weight of 1.0 there into nothing.
        let last = columns.len() - 1;
        let first = self.b.fmul(columns[last], weights.lane(last));
        Ok((0..last).rev().fold(first, |sum, i| self.b.fmad(columns[i], weights.lane(i), sum)))
    }

    /// The determinant of the square matrix that these columns and rows select, by expansion along its first column.
    /// Value numbering shares the smaller minors.
    pub(super) fn minor(&mut self, matrix: &[Src], columns: &[usize], rows: &[usize]) -> Src {
        let mut sum = None;
        for (position, &row) in rows.iter().enumerate() {
            let entry = matrix[columns[0]].lane(row);
            if rows.len() == 1 {
                return entry;
            }
            let rest = self.minor(matrix, &columns[1..], &without(rows, position));
            let entry = if position % 2 == 1 { self.b.fneg(entry) } else { entry };
            sum = Some(match sum {
                Some(sum) => self.b.fmad(entry, rest, sum),
                None => self.b.fmul(entry, rest),
            });
        }
        sum.expect("a minor has a row")
    }

    pub(super) fn inverse(&mut self, matrix: &[Src]) -> Columns {
        let all = &[0, 1, 2, 3][..matrix.len()];
        let determinant = self.minor(matrix, all, all);
        let scale = self.b.alu(Op::Frcp, &[determinant]);
        let mut columns = Columns::new();
        for &column in all {
            let mut cofactors = Columns::new();
            for &row in all {
                let minor = self.minor(matrix, &without(all, row), &without(all, column));
                cofactors.push(if (row + column) % 2 == 1 { self.b.fneg(minor) } else { minor });
            }
            let cofactors = self.b.vec(&cofactors);
            columns.push(self.b.fmul(cofactors, scale));
        }
        columns
    }
}

fn without(indices: &[usize], position: usize) -> SmallVec<[usize; 4]> {
    indices[..position].iter().chain(&indices[position + 1..]).copied().collect()
}
