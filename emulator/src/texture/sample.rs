//! Filtering, by Vulkan's formulas in exact arithmetic. Hardware rounds its weights, so the last bits differ from it.

use super::Texel;
use super::descriptor::{Border, Filter, Reduction, Wrap};
use crate::alu::meaning::cube;
use crate::fault::Result;
use crate::{ImageDescriptor, Memory, SamplerDescriptor, float};
use rdnac_isa::dim;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lod {
    Level(f32),
    /// How the coordinates change from one pixel to the next. For a cube, those on the face.
    Gradients {
        dx: [f32; 3],
        dy: [f32; 3],
        bias: f32,
    },
}

/// The operands of a sample or gather.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lookup {
    /// One of [`rdnac_isa::dim`].
    pub dim: u8,
    /// The layer follows the image's own axes. A cube takes what the `v_cube*` instructions lead to: two coordinates
    /// from 1 to 2 on a face, and the face plus eight times the layer.
    pub coordinates: [f32; 3],
    pub lod: Lod,
    pub min_lod: Option<f32>,
    /// In texels.
    pub offset: [i32; 3],
    /// The reference of a depth comparison.
    pub compare: Option<f32>,
    pub unnormalized: bool,
}

impl Lookup {
    /// A plain lookup at level 0.
    pub fn new(dim: u8, coordinates: [f32; 3]) -> Lookup {
        Lookup {
            dim,
            coordinates,
            lod: Lod::Level(0.0),
            min_lod: None,
            offset: [0; 3],
            compare: None,
            unnormalized: false,
        }
    }
}

/// The `dx` and `dy` that a sample without a level or gradients uses in all four lanes of a quad, from their coordinates.
pub fn quad_gradients([origin, right, below, _]: [[f32; 3]; 4]) -> [[f32; 3]; 2] {
    [right, below].map(|neighbour| std::array::from_fn(|axis| neighbour[axis] - origin[axis]))
}

/// Applies a `VkCompareOp`.
pub(crate) fn compares<T: PartialOrd>(operation: u8, reference: T, stored: T) -> bool {
    match reference.partial_cmp(&stored) {
        Some(order) => operation >> (order as i8 + 1) & 1 != 0,
        None => operation & 5 == 5,
    }
}

/// The coordinates that are filtered over, which a layer or face is not.
pub(crate) fn axes(dim: u8) -> usize {
    match dim {
        dim::D1 | dim::D1_ARRAY => 1,
        dim::D3 => 3,
        _ => 2,
    }
}

impl Wrap {
    /// `None` stands for the border.
    fn apply(self, at: i64, size: i64) -> Option<u32> {
        let mirrored = if at < 0 { -1 - at } else { at };
        let wrapped = match self {
            Wrap::Repeat => at.rem_euclid(size),
            Wrap::MirroredRepeat => (mirrored % (2 * size)).min(2 * size - 1 - mirrored % (2 * size)),
            Wrap::ClampToEdge => at.clamp(0, size - 1),
            Wrap::MirrorClampToEdge => mirrored.min(size - 1),
            Wrap::ClampToBorder => at,
            Wrap::MirrorClampToBorder => mirrored,
        };
        (0..size).contains(&wrapped).then_some(wrapped as u32)
    }
}

/// The face and texel that continue a cube's face beyond its edge. A corner takes the neighbour along x.
fn across_edge(face: u32, [x, y]: [i64; 2], size: i64) -> (u32, [i64; 2]) {
    let y = if (0..size).contains(&x) { y } else { y.clamp(0, size - 1) };
    let [s, t] = [x, y].map(|at| (2 * at + 1) as f64 / size as f64 - 1.0);
    let [x, y, z] =
        [[1.0, -t, -s], [-1.0, -t, s], [s, 1.0, t], [s, -1.0, -t], [s, -t, 1.0], [-s, -t, -1.0]][face as usize];
    let [face, s, t, major] = cube(x, y, z);
    (face as u32, [s, t].map(|at| (((at / major.abs() + 0.5) * size as f64) as i64).clamp(0, size - 1)))
}

struct Sampling<'a> {
    image: ImageDescriptor,
    sampler: SamplerDescriptor,
    lookup: &'a Lookup,
    axes: usize,
}

impl Sampling<'_> {
    fn new<'a>(image: &[u32; 8], sampler: &[u32; 4], lookup: &'a Lookup) -> Sampling<'a> {
        let axes = axes(lookup.dim);
        Sampling { image: ImageDescriptor::parse(image), sampler: SamplerDescriptor::parse(sampler), lookup, axes }
    }

    fn extent(&self, level: u32) -> [u32; 3] {
        self.image.extent(self.image.base_level + level)
    }

    /// Texels for each unit of a coordinate.
    fn scale(&self, level: u32) -> [f64; 3] {
        if self.sampler.unnormalized || self.lookup.unnormalized { [1.0; 3] } else { self.extent(level).map(f64::from) }
    }

    fn unclamped_lod(&self) -> f64 {
        let own = match self.lookup.lod {
            Lod::Level(level) => level.into(),
            Lod::Gradients { dx, dy, bias } => {
                let squared = |slope: [f32; 3]| {
                    (0..self.axes).map(|i| (f64::from(slope[i]) * self.scale(0)[i]).powi(2)).sum::<f64>()
                };
                squared(dx).max(squared(dy)).log2() / 2.0 + f64::from(bias)
            }
        };
        own + f64::from(self.sampler.lod_bias)
    }

    fn lod(&self) -> f64 {
        let lowest = self.sampler.min_lod.max(self.lookup.min_lod.unwrap_or(0.0));
        self.unclamped_lod().max(lowest.into()).min(self.sampler.max_lod.into())
    }

    /// The level to read, with the fraction that the next one contributes.
    fn level(&self) -> f64 {
        let level = self.lod().min(self.image.last_level.saturating_sub(self.image.base_level).into());
        match self.sampler.mip_filter {
            None => 0.0,
            Some(Filter::Nearest) => (level + 0.5).ceil() - 1.0,
            Some(Filter::Linear) => level,
        }
    }

    /// The layer within the view, where a cube's faces count as layers.
    fn layer(&self) -> u32 {
        let (index, last) =
            (self.lookup.coordinates[self.axes.min(2)].round_ties_even() as u32, self.image.layers().saturating_sub(1));
        match self.lookup.dim {
            dim::CUBE => (index / 8).min(last / 6) * 6 + (index % 8).min(5),
            dim::D1_ARRAY | dim::D2_ARRAY => index.min(last),
            _ => 0,
        }
    }

    /// The first texel that a filter reads, and on each axis the weight of the one after it.
    fn footprint(&self, level: u32, filter: Filter) -> ([i64; 3], [f64; 3]) {
        let (mut first, mut weights) = ([0; 3], [0.0; 3]);
        for axis in 0..self.axes {
            let coordinate = f64::from(self.lookup.coordinates[axis]) - f64::from(self.lookup.dim == dim::CUBE);
            let position = coordinate * self.scale(level)[axis] - if filter == Filter::Linear { 0.5 } else { 0.0 };
            first[axis] = i64::from(position.floor() as i32) + i64::from(self.lookup.offset[axis]);
            if filter == Filter::Linear && position.is_finite() {
                weights[axis] = position - position.floor();
            }
        }
        (first, weights)
    }

    /// One texel, after wrapping and the depth comparison.
    fn texel(&self, memory: &Memory, mut at: [i64; 3], level: u32, filter: Filter) -> Result<Texel> {
        let (image, extent) = (&self.image, self.extent(level).map(i64::from));
        let (mut layer, mut wrap) = (self.layer(), self.sampler.wrap);
        if self.lookup.dim == dim::CUBE && !self.sampler.cube_seams {
            wrap = [Wrap::ClampToEdge; 3];
            if filter == Filter::Linear {
                let (face, [x, y]) = across_edge(layer % 6, [at[0], at[1]], extent[0]);
                (layer, at) = (layer / 6 * 6 + face, [x, y, 0]);
            }
        }
        let texel = match [0, 1, 2].map(|axis| wrap[axis].apply(at[axis], extent[axis])) {
            [Some(x), Some(y), Some(z)] => {
                image.format.load(memory, image.locate([x, y, z], layer, level, 0), image.swizzle)?
            }
            _ => {
                let one = image.format.one();
                let border = match self.sampler.border {
                    Border::TransparentBlack => [0; 4],
                    Border::OpaqueBlack => [0, 0, 0, one],
                    Border::OpaqueWhite => [one; 4],
                };
                image.swizzle.map(|channel| channel.pick(border, one))
            }
        };
        Ok(self.lookup.compare.map_or(texel, |reference| {
            [f32::from(compares(self.sampler.compare, reference, f32::from_bits(texel[0]))).to_bits(); 4]
        }))
    }
}

pub fn sample(memory: &Memory, image: &[u32; 8], sampler: &[u32; 4], lookup: &Lookup) -> Result<Texel> {
    let sampling = Sampling::new(image, sampler, lookup);
    let filter = if sampling.lod() > 0.0 { sampling.sampler.min_filter } else { sampling.sampler.mag_filter };
    let (upper, fraction) = (sampling.level() as u32, sampling.level().fract());
    if sampling.image.format.is_integer() {
        return sampling.texel(memory, sampling.footprint(upper, Filter::Nearest).0, upper, Filter::Nearest);
    }
    // The start that leaves the first texel as it is, be it -0.
    let mut total = [if sampling.sampler.reduction == Reduction::Average { -0.0 } else { f64::NAN }; 4];
    for (level, share) in [(upper, 1.0 - fraction), (upper + 1, fraction)] {
        let (first, weights) = sampling.footprint(level, filter);
        for corner in 0..1 << sampling.axes {
            let steps = [0, 1, 2].map(|axis| corner >> axis & 1);
            let weight =
                (0..3).map(|axis| if steps[axis] == 1 { weights[axis] } else { 1.0 - weights[axis] }).product::<f64>()
                    * share;
            if weight == 0.0 {
                continue;
            }
            let texel = sampling.texel(memory, [0, 1, 2].map(|axis| first[axis] + steps[axis]), level, filter)?;
            for (total, channel) in total.iter_mut().zip(texel) {
                let value = float::value(float::flush(channel.into(), 32), 32);
                *total = match sampling.sampler.reduction {
                    Reduction::Average => *total + weight * value,
                    Reduction::Min => float::min(*total, value),
                    Reduction::Max => float::max(*total, value),
                };
            }
        }
    }
    Ok(total.map(|channel| float::nearest(channel, 32) as u32))
}

/// One channel of the four texels that a linear filter would read: lower left, lower right, upper right, upper left.
pub fn gather(memory: &Memory, image: &[u32; 8], sampler: &[u32; 4], lookup: &Lookup, channel: usize) -> Result<Texel> {
    let sampling = Sampling::new(image, sampler, lookup);
    let level = sampling.level() as u32;
    let ([x, y, z], _) = sampling.footprint(level, Filter::Linear);
    let mut gathered = [0; 4];
    for (value, at) in gathered.iter_mut().zip([[x, y + 1, z], [x + 1, y + 1, z], [x + 1, y, z], [x, y, z]]) {
        *value = sampling.texel(memory, at, level, Filter::Linear)?[channel & 3];
    }
    Ok(gathered)
}

/// What a query gives where the coordinates do not change.
pub const LOWEST_LOD: f32 = -32.0;

/// The level that a lookup would read, and its level of detail before any clamp.
pub fn query_lod(image: &[u32; 8], sampler: &[u32; 4], lookup: &Lookup) -> [f32; 2] {
    let sampling = Sampling::new(image, sampler, lookup);
    [sampling.level() as f32, sampling.unclamped_lod().clamp(LOWEST_LOD.into(), 32.0) as f32]
}
