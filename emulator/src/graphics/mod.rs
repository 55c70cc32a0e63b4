//! Vertex and fragment shaders.
//!
//! [`run_vertices`] and [`run_fragments`] run one stage on given inputs. [`draw`] joins them with fixed function.
//! Both stages take a [`Kernel`](crate::Kernel) for their code, registers and user SGPRs, and ignore its workgroups.

mod draw;
mod fragment;
mod merge;
mod raster;
mod vertex;

pub use self::draw::{Draw, DrawCounts, Input, Topology, Viewport, draw};
pub use self::fragment::{
    Attribute, ExportFormat, Fragment, FragmentShader, Pixel, Primitive, Quad, interpolate, run_fragments,
};
pub use self::merge::{Blend, ColorTarget, DepthTest, Equation, StencilFace, StencilTest};
pub(crate) use self::vertex::RING_ADDRESS;
pub use self::vertex::{ShadedPrimitive, Vertex, VertexGroup, VertexId, VertexShader, run_vertices};
pub use crate::texture::quad_gradients;

/// Four channels, of which a shader may leave some without a value.
pub type Vector = [Option<u32>; 4];
