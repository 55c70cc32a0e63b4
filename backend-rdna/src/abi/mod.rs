//! RADV's conventions for gfx12, applied to NIR: where arguments arrive, what descriptors look like, and how
//! results leave.

mod color;
mod compute;
mod descriptors;
mod fetch;
mod fragment;
mod images;
mod launch;
mod vertex;

pub(crate) use color::DUAL_SOURCE_TARGET;
pub use launch::{
    ADDRESS_HIGH, Argument, BindingLayout, ColorFormat, Export, FragmentInput, Interlock, Launch, PixelInput, UserData,
};

use crate::{Error, Target};
use rdnac_nir::analysis::Uses;
use rdnac_nir::op::index::slot;
use rdnac_nir::pipeline::{State, Topology};
use rdnac_nir::{Builder, Flags, Instr, Op, Shader, Src, Stage};

/// What the shader stored to each component of each output slot.
type Outputs = [[Src; 4]; slot::COUNT as usize];

pub fn lower_abi(shader: &mut Shader, state: &State, target: &Target) -> Result<Launch, Error> {
    let mut launch = Launch::new(shader, target);
    launch.bindings = descriptors::lay_out(&state.layout)?;
    launch.per_sample_shading = fragment::runs_per_sample(shader)
        || (launch.stage == Stage::Fragment && state.graphics.as_ref().is_some_and(|graphics| graphics.sample_shading));
    let mut descriptors = descriptors::Descriptors::new(shader, &launch.bindings, state.robust);
    let attributes = fetch::Attributes::new(shader, state)?;
    launch.vertex_inputs = attributes.locations();
    let topology = state.graphics.as_ref().map_or(Topology::Triangles, |graphics| graphics.topology);
    if topology == Topology::Unknown && shader.iter().any(|(_, instr)| instr.op == Op::VertexWeights) {
        return Err(Error::Unsupported("barycentric coordinates with a dynamic topology".into()));
    }
    let has_images = shader.iter().any(|(_, instr)| images::is_image_op(instr.op));
    let (uses, narrowed) =
        if has_images { (Uses::new(shader), images::narrowed_results(shader)) } else { Default::default() };

    let mut outputs: Outputs = [[Src::NONE; 4]; slot::COUNT as usize];
    shader.rewrite(|b, value| {
        let instr = b[value];
        b.flags = Flags::empty();
        if instr.op.is(rdnac_nir::op::Props::ALU) {
            return true;
        }
        if instr.op == Op::StoreOutput {
            outputs[instr.imm[0] as usize][instr.imm[1] as usize] = b.src(value, 0);
            return false;
        }
        if images::is_image_op(instr.op) {
            images::lower(b, &descriptors, value, uses[value].lanes(), narrowed.contains(value));
            return instr.lanes > 0;
        }
        let replacement = descriptors.lower(b, value).or_else(|| match (instr.op, launch.stage) {
            (Op::ViewIndex, _) => Some(user_data(b, UserData::ViewIndex)),
            (Op::SubgroupInvocation, _) => Some(lane_index(b, None)),
            (Op::Ddx | Op::Ddy, _) => {
                Some(fragment::derivative(b, b.src(value, 0), 1 + u32::from(instr.op == Op::Ddy), instr.imm[0] != 0))
            }
            (_, Stage::Vertex) => vertex::lower(b, &instr, &attributes),
            (_, Stage::Fragment) => fragment::lower(b, value, launch.per_sample_shading, topology),
            (_, Stage::Compute) => compute::lower(b, &instr),
        });
        if let Some(src) = replacement {
            b.replace(value, src);
        }
        true
    });

    descriptors.lower_handles(shader);

    let mut b = Builder::new(shader);
    // A shader without outputs may never end, and nothing may follow code that does not.
    if launch.stage != Stage::Compute && outputs.iter().flatten().all(|src| !src.is_some()) {
        let (body, always) = (std::mem::take(&mut b.body), b.bool(true));
        b.if_then(always, |b| b.body.extend(body));
    }
    match launch.stage {
        Stage::Vertex => vertex::wrap(&mut b, &mut outputs, state, &mut launch),
        Stage::Fragment => color::export(&mut b, &outputs, state.graphics.as_ref(), &mut launch),
        Stage::Compute => {}
    }
    Ok(launch)
}

/// `bound` is the largest value that it can have, or 0.
fn argument(b: &mut Builder, argument: Argument, bound: u32) -> Src {
    let is_vector =
        matches!(argument, Argument::Pixel(..)) || matches!(argument, Argument::Fixed(reg) if reg.is_vgpr());
    let op = if is_vector { Op::VectorArg } else { Op::ScalarArg };
    b.emit(Instr::new(op, 32, 1).with_imm([argument.encode(), bound]), &[])
}

fn user_data(b: &mut Builder, data: UserData) -> Src {
    argument(b, Argument::User(data), 0)
}

/// The invocation's index in its wave, plus `wave_size` times the index of the wave.
fn lane_index(b: &mut Builder, wave: Option<Src>) -> Src {
    let (all, wave_size) = (b.u32(u32::MAX), b.info.wave_size);
    let first = match wave {
        Some(wave) => b.alu_imm(Op::Imul, wave, wave_size.into()),
        None => b.u32(0),
    };
    b.emit(Instr::new(Op::Mbcnt, 32, 1), &[all.splat(2), first])
}

/// Exports to each target in turn. The last is marked done.
fn export_all(b: &mut Builder, exports: &[(u32, [Src; 4])], launch: &mut Launch) {
    for (i, (target, channels)) in exports.iter().enumerate() {
        b.push(Instr::effect(Op::Export).with_imm([*target, (i + 1 == exports.len()).into()]), channels);
        launch.exports.push(Export { target: *target, channels: mask(channels) });
    }
}

/// A bit for each channel that is present.
fn mask(channels: &[Src; 4]) -> u8 {
    channels.iter().rev().fold(0, |mask, channel| mask << 1 | u8::from(channel.is_some()))
}
