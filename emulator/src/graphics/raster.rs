//! From a primitive in clip space to quads, by Vulkan's rules. Lines and points become two triangles each.

use super::{Draw, Pixel, Quad};

/// Vertices snap to this fraction of a pixel.
const SUBPIXELS: i64 = 256;
/// X and Y are clipped only this many viewports away, so that snapping moves few edges.
const GUARD_BAND: f64 = 16.0;
/// Bounds window coordinates, so that products of two fit an `i64`.
const MAX_COORDINATE: f64 = (1 << 21) as f64;

/// What the vertex shader said about one corner.
pub(super) struct Corner {
    pub position: [f64; 4],
    pub point_size: f64,
    pub clip_distances: Vec<f64>,
}

/// A point of a primitive, as the weight of each corner in clip space.
type Weights = [f64; 3];

fn mix(weights: Weights, corners: &[Corner], value: impl Fn(&Corner) -> f64) -> f64 {
    corners
        .iter()
        .zip(weights)
        .filter(|(_, weight)| *weight != 0.0)
        .map(|(corner, weight)| weight * value(corner))
        .sum()
}

/// The part of a point, line or triangle that lies within every plane.
fn clip(corners: &[Corner], clamps_depth: bool) -> Vec<Weights> {
    let mut outline = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]][..corners.len()].to_vec();
    let band = if corners.len() == 1 { 1.0 } else { GUARD_BAND };
    for plane in if clamps_depth { 2 } else { 0 }..7 + corners[0].clip_distances.len() {
        let distance = |weights| {
            mix(weights, corners, |corner| {
                let [x, y, z, w] = corner.position;
                let view = [z, w - z, band * w - x, band * w + x, band * w - y, band * w + y, w - 1e-30];
                view.get(plane).copied().unwrap_or_else(|| corner.clip_distances[plane - view.len()])
            })
        };
        let mut kept = Vec::new();
        for (i, &from) in outline.iter().enumerate() {
            let to = outline[(i + 1) % outline.len()];
            let (near, far) = (distance(from), distance(to));
            kept.extend((near >= 0.0).then_some(from));
            let closes_line = corners.len() == 2 && i > 0;
            if (near >= 0.0) != (far >= 0.0) && !closes_line {
                kept.push(std::array::from_fn(|k| (from[k] * far - to[k] * near) / (far - near)));
            }
        }
        outline = kept;
    }
    outline
}

#[derive(Clone, Copy)]
struct WindowVertex {
    at: [i64; 2],
    depth: f64,
    w: f64,
    weights: Weights,
}

impl WindowVertex {
    fn moved(self, by: [f64; 2]) -> WindowVertex {
        WindowVertex { at: [0, 1].map(|axis| self.at[axis] + snap(by[axis])), ..self }
    }
}

fn snap(pixels: f64) -> i64 {
    (pixels.clamp(-MAX_COORDINATE, MAX_COORDINATE) * SUBPIXELS as f64).round_ties_even() as i64
}

/// Twice the area, which is positive for corners that run clockwise on the screen.
fn area(a: [i64; 2], b: [i64; 2], c: [i64; 2]) -> i64 {
    (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
}

/// Appends a primitive's quads, and says whether it faces front.
pub(super) fn rasterize(draw: &Draw, corners: &[Corner], primitive: usize, quads: &mut Vec<Quad>) -> bool {
    if corners.iter().any(|corner| !corner.position.iter().all(|value| value.is_finite())) {
        return true;
    }
    let viewport = &draw.viewport;
    let to_window = |weights: Weights| {
        let [x, y, z, w] = [0, 1, 2, 3].map(|axis| mix(weights, corners, |corner| corner.position[axis]));
        let at = [(0, x), (1, y)].map(|(axis, value)| {
            snap(f64::from(viewport.origin[axis]) + f64::from(viewport.size[axis]) * (value / w + 1.0) / 2.0)
        });
        let [near, far] = viewport.depth_range.map(f64::from);
        WindowVertex { at, depth: near + (far - near) * z / w, w, weights }
    };
    let mut outline: Vec<WindowVertex> = clip(corners, draw.clamps_depth).into_iter().map(to_window).collect();
    let mut is_front_facing = true;
    match (corners, &outline[..]) {
        ([corner], &[centre]) => {
            // I and J are the point's own coordinates.
            let square = [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]].map(|[s, t]: [f64; 2]| WindowVertex {
                weights: [1.0 - s - t, s, t],
                ..centre.moved([s, t].map(|side| (side - 0.5) * corner.point_size))
            });
            outline = square.to_vec();
        }
        ([_, _], &[from, to]) => {
            let is_x_major = (to.at[0] - from.at[0]).abs() >= (to.at[1] - from.at[1]).abs();
            let across = |side: f64| {
                [is_x_major, !is_x_major].map(|is_major| if is_major { 0.0 } else { side * f64::from(draw.line_width) })
            };
            outline =
                [(from, -0.5), (to, -0.5), (to, 0.5), (from, 0.5)].map(|(end, side)| end.moved(across(side))).to_vec();
        }
        (_, [first, rest @ ..]) => {
            let clockwise: i64 = rest.windows(2).map(|edge| area(first.at, edge[0].at, edge[1].at)).sum();
            is_front_facing = (clockwise > 0) == draw.front_is_clockwise;
            if draw.culls[usize::from(!is_front_facing)] {
                outline.clear();
            }
        }
        _ => {}
    }
    for i in 2..outline.len() {
        fill(draw, [outline[0], outline[i - 1], outline[i]], corners, primitive, quads);
    }
    is_front_facing
}

fn fill(draw: &Draw, mut triangle: [WindowVertex; 3], corners: &[Corner], primitive: usize, quads: &mut Vec<Quad>) {
    let whole = area(triangle[0].at, triangle[1].at, triangle[2].at);
    match whole {
        0 => return,
        ..0 => triangle.swap(1, 2),
        _ => {}
    }
    let [columns, rows] = [0, 1].map(|axis| {
        let (start, size) = (f64::from(draw.viewport.origin[axis]), f64::from(draw.viewport.size[axis]));
        let [a, b, c] = triangle.map(|vertex| vertex.at[axis].div_euclid(SUBPIXELS));
        let low = a.min(b).min(c).max(start.min(start + size).floor() as i64).max(0);
        low..(a.max(b).max(c) + 1).min(start.max(start + size).ceil() as i64).min(draw.size[axis].into())
    });
    let edges = [[1, 2], [2, 0], [0, 1]].map(|edge| edge.map(|vertex| triangle[vertex].at));
    // A centre that lies on an edge belongs to the triangle whose top or left edge that is.
    let least = edges.map(|[from, to]| i64::from(!(to[1] < from[1] || to[1] == from[1] && to[0] > from[0])));
    let [near, far] = draw.viewport.depth_range;
    let pixel = |areas: [i64; 3], is_covered: bool| {
        let sum = |value: &dyn Fn(&WindowVertex) -> f64| {
            triangle.iter().zip(areas).map(|(vertex, area)| area as f64 * value(vertex)).sum::<f64>()
                / whole.abs() as f64
        };
        let w = 1.0 / sum(&|vertex| 1.0 / vertex.w);
        let over_w = [1, 2].map(|k| (k, sum(&|vertex| vertex.weights[k] / vertex.w)));
        let perspective = over_w.map(|(_, term)| (term * w) as f32);
        let linear = over_w.map(|(k, term)| (term * corners[k.min(corners.len() - 1)].position[3]) as f32);
        let depth = (sum(&|vertex| vertex.depth) as f32).max(near.min(far)).min(near.max(far));
        Pixel { coverage: is_covered.into(), perspective: [perspective; 3], linear: [linear; 3], depth, w: w as f32 }
    };
    for top in (rows.start & !1..rows.end).step_by(2) {
        for left in (columns.start & !1..columns.end).step_by(2) {
            let samples = [[left, top], [left + 1, top], [left, top + 1], [left + 1, top + 1]].map(|[x, y]| {
                let areas = edges.map(|[from, to]| area(from, to, [x, y].map(|at| at * SUBPIXELS + SUBPIXELS / 2)));
                (areas, (0..3).all(|k| areas[k] >= least[k]) && columns.contains(&x) && rows.contains(&y))
            });
            if samples.iter().any(|&(_, is_covered)| is_covered) {
                let pixels = samples.map(|(areas, is_covered)| pixel(areas, is_covered));
                quads.push(Quad { primitive, origin: [left as u16, top as u16], sample: 0, pixels });
            }
        }
    }
}
