//! Fragment built-ins and derivatives. Interpolation itself is left to instruction selection.

use super::{Argument, PixelInput, argument, lane_index};
use rdnac_nir::op::index::At;
use rdnac_nir::pipeline::Topology;
use rdnac_nir::{Builder, Instr, Op, Shader, Src, Value};

pub fn runs_per_sample(shader: &Shader) -> bool {
    shader.iter().any(|(_, instr)| {
        matches!(instr.op, Op::SampleId | Op::SamplePosition)
            || (instr.op == Op::LoadBarycentric && At::from(instr.imm[1]) == At::Sample)
    })
}

fn input(b: &mut Builder, input: PixelInput) -> Src {
    argument(b, Argument::Pixel(input, 0), 0)
}

fn barycentrics(b: &mut Builder, linear: bool, at: At) -> Src {
    use PixelInput::*;
    let inputs = if linear {
        [LinearCenter, LinearCentroid, LinearSample]
    } else {
        [PerspectiveCenter, PerspectiveCentroid, PerspectiveSample]
    };
    b.vec_of(2, |b, word| argument(b, Argument::Pixel(inputs[at as usize], word as u32), 0))
}

fn position(b: &mut Builder, axis: usize) -> Src {
    input(b, [PixelInput::PositionX, PixelInput::PositionY, PixelInput::PositionZ, PixelInput::PositionW][axis])
}

fn sample_id(b: &mut Builder) -> Src {
    let ancillary = input(b, PixelInput::Ancillary);
    b.field(ancillary, 8, 4)
}

/// The difference between neighbours `step` lanes apart in the quad: 1 along x, 2 along y.
pub fn derivative(b: &mut Builder, x: Src, step: u32, fine: bool) -> Src {
    let mut from = |offset: u32| {
        let lanes = (0..4).map(|lane| (if fine { lane & !step } else { 0 } + offset) << (2 * lane)).sum();
        b.emit(Instr::new(Op::QuadSwizzle, 32, 1).with_imm([lanes]), &[x])
    };
    let (near, far) = (from(0), from(step));
    b.fsub(far, near)
}

/// The hardware puts a triangle's vertices in an order of its own, which this undoes.
fn vertex_weights(b: &mut Builder, barycentrics: Src, topology: Topology) -> Src {
    let (zero, one, [i, j]) = (b.u32(0), b.float(32, 1.0), [0, 1].map(|lane| barycentrics.lane(lane)));
    let sum = b.fadd(i, j);
    let rest = b.fsub(one, sum);
    match topology {
        Topology::Points => return b.vec(&[one, zero, zero]),
        Topology::Lines => return b.vec(&[rest, sum, zero]),
        Topology::Triangles | Topology::Unknown => {}
    }
    let (lane, rotations, two) = (lane_index(b, None), argument(b, Argument::ProvokingVertex, 0), b.u32(2));
    let quad = b.alu_imm(Op::Ushr, lane, 2);
    let shift = b.alu_imm(Op::Ishl, quad, 1);
    let rotation = b.alu(Op::Ubfe, &[rotations, shift, two]);
    let [by_one, by_two] = [1, 2].map(|steps| b.alu_imm(Op::Ieq, rotation, steps));
    let weight = |index: usize| [rest, i, j][index % 3];
    b.vec_of(3, |b, vertex| {
        let nearer = b.bcsel(by_one, weight(vertex + 1), weight(vertex));
        b.bcsel(by_two, weight(vertex + 2), nearer)
    })
}

pub fn lower(b: &mut Builder, value: Value, per_sample: bool, topology: Topology) -> Option<Src> {
    let instr = b[value];
    let is_set = instr.imm[0] != 0;
    Some(match instr.op {
        Op::VertexWeights => vertex_weights(b, b.src(value, 0), topology),
        // The hardware gives the logarithms of the width and the height, each at most 1.
        Op::ShadingRate => {
            let ancillary = input(b, PixelInput::Ancillary);
            let (is_wide, is_tall) = (b.alu_imm(Op::Iand, ancillary, 4), b.field(ancillary, 4, 1));
            b.ior(is_wide, is_tall)
        }
        Op::LoadBarycentric => barycentrics(b, is_set, instr.imm[1].into()),
        // The only sample is at the centre.
        Op::LoadBarycentricAtSample => barycentrics(b, is_set, At::Center),
        Op::LoadBarycentricAtOffset => {
            let (center, offset) = (barycentrics(b, is_set, At::Center), b.src(value, 0));
            b.vec_of(2, |b, i| {
                [0, 1].into_iter().fold(center.lane(i), |sum, axis| {
                    let slope = derivative(b, center.lane(i), 1 << axis, false);
                    b.fmad(slope, offset.lane(axis), sum)
                })
            })
        }
        Op::FragCoord if instr.imm[0] == 3 => {
            let w = position(b, 3);
            b.alu(Op::Frcp, &[w])
        }
        Op::FragCoord => position(b, instr.imm[0] as usize),
        Op::PixelCoord => {
            let packed = input(b, PixelInput::FixedPosition);
            b.vec_of(2, |b, axis| b.field(packed, 16 * axis as u32, 16))
        }
        Op::SamplePosition => b.vec_of(2, |b, axis| {
            let position = position(b, axis);
            b.alu(Op::Ffract, &[position])
        }),
        Op::FrontFace => {
            let (zero, sign) = (b.u32(0), input(b, PixelInput::FrontFace));
            b.flt(zero, sign)
        }
        Op::SampleId => sample_id(b),
        Op::SampleMaskIn if per_sample => {
            let (one, sample, coverage) = (b.u32(1), sample_id(b), input(b, PixelInput::SampleCoverage));
            let own = b.alu(Op::Ishl, &[one, sample]);
            b.iand(coverage, own)
        }
        Op::SampleMaskIn => input(b, PixelInput::SampleCoverage),
        Op::Layer => {
            let ancillary = input(b, PixelInput::Ancillary);
            b.field(ancillary, 16, 14)
        }
        _ => return None,
    })
}
