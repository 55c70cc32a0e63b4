//! Fragment shaders, launched on quads of pixels.

use rdnac_format::Encoding;
use rdnac_isa::{Operand, Reg};

use super::Vector;
use crate::compute::Launch;
use crate::texture::format::decode;
use crate::wave::Wave;
use crate::wave::registers::{Value, lanes};
use crate::wave::stage::{DEPTH, DUAL_SOURCE, Role, Stage};
use crate::{Fault, FaultKind, Kernel, Memory};

/// Where the attributes lie in LDS. Not 0, so that code must pass it on.
const ATTRIBUTES_OFFSET: u32 = 0x180;

/// How the hardware reads an export: `SPI_SHADER_COL_FORMAT` and `SPI_SHADER_Z_FORMAT`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ExportFormat {
    /// A dword for each channel.
    #[default]
    Dwords,
    /// Red and alpha, in the first two dwords.
    RedAlpha,
    /// Two 16-bit channels in each of the first two dwords.
    Packed(Encoding),
}

#[derive(Clone, Debug, Default)]
pub struct FragmentShader {
    /// The primitive mask follows its user SGPRs.
    pub kernel: Kernel,
    /// `SPI_PS_INPUT_ENA`, which is also `SPI_PS_INPUT_ADDR`.
    pub pixel_inputs: u32,
    pub color_formats: [ExportFormat; 8],
    pub depth_format: ExportFormat,
    /// Whether another SGPR follows the primitive mask, to say which vertex provokes. It is always the first.
    pub loads_provoking_vertex: bool,
    /// `PRIMITIVE_ORDERED_PIXEL_SHADER`, which keeps overlapping fragments out of one wave.
    pub is_ordered: bool,
    /// `SKIP_EXPORT`: no colour or depth has an export format, so a wave may end without an export.
    pub skips_export: bool,
    /// Accepts the export of helper lanes, which Mesa does and the rules forbid.
    pub allow_mesa_exports: bool,
}

/// For each channel that has a value, the bits of P0, P10 and P20. A flat attribute's value is P0.
pub type Attribute = [Option<[u32; 3]>; 4];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Primitive {
    pub attributes: Vec<Attribute>,
    pub is_front_facing: bool,
    pub layer: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pixel {
    /// A bit for each sample. Without any, the lane is a helper.
    pub coverage: u16,
    /// I and J at the sample, the centre and the centroid.
    pub perspective: [[f32; 2]; 3],
    pub linear: [[f32; 2]; 3],
    pub depth: f32,
    /// The clip-space W, whose reciprocal is `gl_FragCoord.w`.
    pub w: f32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Quad {
    /// An index into the primitives.
    pub primitive: usize,
    /// Of the top left pixel.
    pub origin: [u16; 2],
    pub sample: u8,
    /// Top left, top right, bottom left, bottom right.
    pub pixels: [Pixel; 4],
}

impl Quad {
    pub fn position(&self, corner: usize) -> [u32; 2] {
        [0, 1].map(|axis| u32::from(self.origin[axis]) + (corner as u32 >> axis & 1))
    }

    /// Appends the VGPRs of one bit of `SPI_PS_INPUT_ENA`.
    pub fn push_input(&self, vgprs: &mut Vec<u32>, input: usize, primitive: &Primitive, corner: usize) {
        let (pixel, [x, y]) = (&self.pixels[corner], self.position(corner));
        let mut floats = |values: &[f32]| vgprs.extend(values.iter().map(|value| value.to_bits()));
        match input {
            0..=2 => floats(&pixel.perspective[input]),
            3 => floats(&[pixel.perspective[1][0], pixel.perspective[1][1], 1.0].map(|term| term / pixel.w)),
            4..=6 => floats(&pixel.linear[input - 4]),
            7..=11 => floats(&[[0.0, x as f32 + 0.5, y as f32 + 0.5, pixel.depth, pixel.w][input - 7]]),
            12 => floats(&[if primitive.is_front_facing { 1.0 } else { -1.0 }]),
            13 => vgprs.push(primitive.layer << 16 | u32::from(self.sample) << 8),
            14 => vgprs.push(pixel.coverage.into()),
            _ => vgprs.push(y << 16 | x),
        }
    }
}

/// What a pixel that survives has exported. Packed channels are widened to 32 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fragment {
    /// With dual-source blending, the second source is colour 1.
    pub colors: [Vector; 8],
    pub depth: Option<u32>,
    pub stencil: Option<u32>,
    pub sample_mask: Option<u32>,
}

/// What `v_interp_p10_f32` and `v_interp_p2_f32` compute together, denormals aside.
pub fn interpolate([p0, p10, p20]: [f32; 3], [i, j]: [f32; 2]) -> f32 {
    p20.mul_add(j, p10.mul_add(i, p0))
}

impl ExportFormat {
    /// The channels in an export's dwords.
    pub fn channels(self, dwords: Vector) -> Vector {
        self.unpack(dwords.map(|dword| dword.map(Value::known)))
    }

    fn unpack(self, dwords: [Option<Value>; 4]) -> Vector {
        let [x, y, ..] = dwords;
        let whole = |dword: Option<Value>| dword.map(|value| value.bits as u32);
        match self {
            ExportFormat::Dwords => dwords.map(whole),
            ExportFormat::RedAlpha => [x, None, None, y].map(whole),
            ExportFormat::Packed(encoding) => [(x, 0), (x, 16), (y, 0), (y, 16)].map(|(dword, at)| {
                dword
                    .map(|value| value.field(at, 16))
                    .filter(|half| half.undefined == 0)
                    .map(|half| decode(encoding, half.bits, 16))
            }),
        }
    }
}

impl FragmentShader {
    fn launch_wave(&self, primitives: &[Primitive], quads: &[Quad]) -> Wave {
        let mut wave = self.kernel.wave(0, 0, 0);
        let (mut covered, mut primitive_mask, mut vgprs) = (0u64, ATTRIBUTES_OFFSET, Vec::new());
        let mut attributes: Vec<Vec<Attribute>> = Vec::new();
        for (n, quad) in quads.iter().enumerate() {
            let primitive = &primitives[quad.primitive];
            if n == 0 || quad.primitive != quads[n - 1].primitive {
                primitive_mask |= u32::from(n > 0) << (15 + n);
                attributes.push(primitive.attributes.clone());
            }
            for (corner, lane) in (4 * n..4 * n + 4).enumerate() {
                covered |= u64::from(quad.pixels[corner].coverage != 0) << lane;
                vgprs.clear();
                lanes(self.pixel_inputs.into()).for_each(|input| quad.push_input(&mut vgprs, input, primitive, corner));
                vgprs.iter().enumerate().for_each(|(vgpr, &value)| wave.set_input(vgpr, lane, Value::known(value)));
            }
        }
        wave.registers.set_scalar(Operand::Reg(Reg::EXEC, 2), Value::known(covered));
        let sgprs = [primitive_mask].into_iter().chain(self.loads_provoking_vertex.then_some(0));
        for (n, value) in (self.kernel.user_sgprs.len() as u16..).zip(sgprs) {
            wave.registers.set_sgpr(Reg::sgpr(n), Value::known(value));
        }
        let formats = self.color_formats.iter().chain([&self.depth_format]).rev();
        let packed =
            formats.fold(0, |packed, format| packed << 1 | u32::from(matches!(format, ExportFormat::Packed(_))));
        let packed_targets = packed | ((packed & 1) * 3) << DUAL_SOURCE;
        let allow_mesa_exports = self.allow_mesa_exports;
        wave.stage = Some(Stage::new(Role::Fragment {
            covered,
            primitive_mask,
            attributes,
            packed_targets,
            allow_mesa_exports,
            skips_export: self.skips_export,
        }));
        wave
    }

    fn fragment(&self, wave: &Wave, lane: usize) -> Fragment {
        let mut colors = std::array::from_fn(|n| self.color_formats[n].unpack(wave.exported(n as u8, lane)));
        for (source, color) in colors[..2].iter_mut().enumerate() {
            let dwords = wave.exported(DUAL_SOURCE + lane as u8 % 2, lane & !1 | source);
            if dwords.iter().any(Option::is_some) {
                *color = self.color_formats[0].unpack(dwords);
            }
        }
        let [depth, stencil, sample_mask, _] = self.depth_format.unpack(wave.exported(DEPTH, lane));
        // Depth needs all 32 bits.
        let depth = depth.filter(|_| !matches!(self.depth_format, ExportFormat::Packed(_)));
        Fragment { colors, depth, stencil, sample_mask }
    }
}

/// Runs quads in order, as many to a wave as fit, and calls `emit` with the index of the quad, the corner and the
/// exports of each pixel that survives.
pub(super) fn shade(
    shader: &FragmentShader,
    memory: &mut Memory,
    primitives: &[Primitive],
    quads: &[Quad],
    mut emit: impl FnMut(&mut Memory, usize, usize, Fragment) -> Result<(), FaultKind>,
) -> Result<(), Fault> {
    let inputs = shader.pixel_inputs;
    let rules = [
        (inputs >> 16 == 0 && inputs & 0xff != 0, "SPI_PS_INPUT_ENA has 16 bits, and must enable some barycentrics"),
        (inputs & 1 << 11 == 0 || inputs & 0xf != 0, "W needs perspective barycentrics"),
        (quads.iter().all(|quad| quad.primitive < primitives.len()), "a quad's primitive does not exist"),
    ];
    FaultKind::first_broken(rules, FaultKind::Launch)?;
    let (mut launch, per_wave) = (Launch::new(&shader.kernel, memory)?, shader.kernel.wave_size as usize / 4);
    let may_share = |a: &Quad, b: &Quad| !shader.is_ordered || a.primitive == b.primitive;
    let mut first = 0;
    for (n, quads) in quads.chunk_by(may_share).flat_map(|quads| quads.chunks(per_wave)).enumerate() {
        let mut wave = [shader.launch_wave(primitives, quads)];
        if wave[0].exec() != 0 {
            launch.run(&mut wave, memory, [n as u32, 0, 0])?;
        }
        for lane in lanes(wave[0].survivors()) {
            emit(memory, first + lane / 4, lane % 4, shader.fragment(&wave[0], lane))?;
        }
        first += quads.len();
    }
    Ok(())
}

/// Runs any number of quads, and gives the exports of each pixel, or `None` for a helper or a discarded pixel.
pub fn run_fragments(
    shader: &FragmentShader,
    memory: &mut Memory,
    primitives: &[Primitive],
    quads: &[Quad],
) -> Result<Vec<[Option<Fragment>; 4]>, Fault> {
    let mut results = vec![[None; 4]; quads.len()];
    shade(shader, memory, primitives, quads, |_, quad, corner, fragment| {
        results[quad][corner] = Some(fragment);
        Ok(())
    })?;
    Ok(results)
}
