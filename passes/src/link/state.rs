//! Folds what a graphics pipeline's state decides into a shader, before linking looks at what is left.

use rdnac_nir::format::Format;
use rdnac_nir::op::index::{At, Numeric, slot};
use rdnac_nir::pipeline::{Graphics, Topology};
use rdnac_nir::{Builder, Instr, Op, Shader, Src, Stage};

/// Vulkan's standard sample locations in sixteenths of a pixel: x and y, with a digit for each sample from the lowest.
fn sample_locations(samples: u32) -> Option<[u32; 2]> {
    match samples {
        2 => Some([0x4c, 0x4c]),
        4 => Some([0xa2e6, 0xea62]),
        8 => Some([0xfb13_5d79, 0x1f7d_39b5]),
        _ => None,
    }
}

pub fn apply_state(shader: &mut Shader, graphics: &Graphics) {
    let stage = shader.info.stage;
    // Each view is drawn to the layer of its number.
    if stage == Stage::Vertex && graphics.view_mask != 0 {
        let mut b = Builder::new(shader);
        let view = b.emit(Instr::new(Op::ViewIndex, 32, 1), &[]);
        b.push(Instr::effect(Op::StoreOutput).with_imm([slot::LAYER, 0, Numeric::Uint as u32]), &[view]);
    }
    shader.rewrite(|b, value| {
        let instr = b[value];
        let replacement = match instr.op {
            Op::StoreOutput => return is_needed(graphics, stage, instr.imm[0], instr.imm[1]),
            Op::ViewIndex if graphics.view_mask.count_ones() <= 1 => Some(b.u32(graphics.view_mask.max(1).ilog2())),
            Op::LoadInput if stage == Stage::Vertex => {
                missing_component(graphics, instr.imm[0], instr.imm[1]).map(|default| b.u32(default))
            }
            Op::LoadBarycentric => {
                // The centre and the centroid of a pixel with one sample are that sample.
                if graphics.samples == 1 {
                    b[value].imm[1] = At::Center as u32;
                } else if graphics.sample_shading {
                    b[value].imm[1] = At::Sample as u32;
                }
                None
            }
            Op::LoadBarycentricAtSample => sample_locations(graphics.samples).map(|locations| {
                let offset = sample_offset(b, b.src(value, 0), locations);
                b.emit(Instr::new(Op::LoadBarycentricAtOffset, 32, 2).with_imm(instr.imm), &[offset])
            }),
            _ => None,
        };
        if let Some(src) = replacement {
            b.replace(value, src);
        }
        true
    });
}

fn is_needed(graphics: &Graphics, stage: Stage, slot: u32, component: u32) -> bool {
    match slot {
        slot::POINT_SIZE => matches!(graphics.topology, Topology::Points | Topology::Unknown),
        slot::SECOND_COLOR => graphics.dual_source,
        _ if stage == Stage::Fragment && slot < slot::LOCATIONS => {
            graphics.color_components(slot) >> component & 1 != 0
        }
        _ => true,
    }
}

/// What a component reads that its attribute's format lacks.
fn missing_component(graphics: &Graphics, location: u32, component: u32) -> Option<u32> {
    let Some(attribute) = graphics.vertex_attributes.as_ref()?.get(&location) else { return Some(0) };
    let format = Format::from_vulkan(attribute.format).filter(|format| format.bits[component as usize] == 0)?;
    let one = if format.encoding.numeric() == Numeric::Float { 1f32.to_bits() } else { 1 };
    Some(if component == 3 { one } else { 0 })
}

/// From the pixel's centre.
fn sample_offset(b: &mut Builder, sample: Src, locations: [u32; 2]) -> Src {
    let digit = b.alu_imm(Op::Ishl, sample, 2);
    b.vec_of(2, |b, axis| {
        let (table, four) = (b.u32(locations[axis]), b.u32(4));
        let sixteenths = b.alu(Op::Ubfe, &[table, digit, four]);
        let (sixteenths, scale, centre) =
            (b.convert(Op::U2f, 32, sixteenths), b.float(32, 1.0 / 16.0), b.float(32, -0.5));
        b.fmad(sixteenths, scale, centre)
    })
}
