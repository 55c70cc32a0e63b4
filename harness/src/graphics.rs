//! What a driver derives from the launch descriptions of vertex and fragment shaders.

use crate::Resources;
use crate::driver::bytes_of;
use rdnac_backend_rdna::Binary;
use rdnac_backend_rdna::abi::{ColorFormat, FragmentInput, Launch};
use rdnac_emulator::BufferDescriptor;
use rdnac_emulator::graphics::{ExportFormat, FragmentShader, Input, VertexShader};
use rdnac_emulator::texture::descriptor::Bounds;
use rdnac_nir::format::Encoding;
use rdnac_nir::op::index::slot;

/// What a draw puts in user SGPRs.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct DrawParameters {
    pub base_vertex: u32,
    pub base_instance: u32,
    /// The 32-bit address of a descriptor for each vertex binding.
    pub vertex_buffers: u32,
}

impl Resources {
    /// Takes each binding's address and stride.
    pub fn bind_vertex_buffers(&mut self, bindings: impl IntoIterator<Item = (u64, u32)>) {
        let describe = |(address, stride): (u64, u32)| {
            let size = self.memory.rest_of_region(address).map_or(0, <[u8]>::len) as u32;
            let raw = BufferDescriptor::raw(address, size);
            let indexed = || BufferDescriptor { stride, records: size.div_ceil(stride), bounds: Bounds::Index, ..raw };
            if stride == 0 { raw } else { indexed() }.words()
        };
        let words: Vec<u32> = bindings.into_iter().flat_map(describe).collect();
        self.draw.vertex_buffers = self.memory.allocate_in_window("the vertex bindings", bytes_of(&words)) as u32;
    }

    pub fn load_vertex_shader(&mut self, binary: &Binary) -> VertexShader {
        VertexShader { kernel: self.load(binary), parameters: binary.launch.parameters.len() as u32 }
    }

    pub fn load_fragment_shader(&mut self, binary: &Binary) -> FragmentShader {
        let launch = &binary.launch;
        FragmentShader {
            skips_export: launch.exports.is_empty(),
            kernel: self.load(binary),
            pixel_inputs: launch.pixel_inputs,
            loads_provoking_vertex: launch.loads_provoking_vertex,
            is_ordered: launch.interlock.is_some(),
            color_formats: launch.color_formats.map(export_format),
            ..FragmentShader::default()
        }
    }
}

pub(crate) fn export_format(format: ColorFormat) -> ExportFormat {
    match format {
        ColorFormat::None | ColorFormat::R32 | ColorFormat::Rg32 | ColorFormat::Rgba32 => ExportFormat::Dwords,
        ColorFormat::Ra32 => ExportFormat::RedAlpha,
        ColorFormat::Float16 => ExportFormat::Packed(Encoding::Float),
        ColorFormat::Unorm16 => ExportFormat::Packed(Encoding::Unorm),
        ColorFormat::Snorm16 => ExportFormat::Packed(Encoding::Snorm),
        ColorFormat::Uint16 => ExportFormat::Packed(Encoding::Uint),
        ColorFormat::Sint16 => ExportFormat::Packed(Encoding::Sint),
    }
}

/// Where in the attribute ring a vertex shader puts a slot.
pub(crate) fn parameter(vertex: &Launch, slot: u32) -> Option<u32> {
    vertex.parameters.iter().position(|&written| written == slot).map(|index| index as u32)
}

/// Finds each of a fragment shader's inputs among a vertex shader's parameters.
pub(crate) fn route_inputs(vertex: &Launch, fragment: &Launch) -> Vec<Input> {
    let route = |&FragmentInput { slot, flat, per_vertex }: &FragmentInput| match parameter(vertex, slot) {
        _ if slot == slot::POINT_COORD => Input::PointCoordinate,
        None => Input::Zero,
        Some(index) if slot == slot::PRIMITIVE_ID => Input::PerPrimitive(index),
        Some(index) if per_vertex => Input::PerVertex(index),
        Some(index) if flat => Input::Flat(index),
        Some(index) => Input::Smooth(index),
    };
    fragment.fragment_inputs.iter().map(route).collect()
}
