//! Checks an expectation against memory.

use crate::{
    Buffer, BufferId, Comparison, Component, Expectation, FailureKind, Field, Layout, Metric, Number, Scalar, Tolerance,
};

/// How far Amber lets floats differ when a script says nothing.
const VALUE_TOLERANCE: Tolerance = Tolerance::Percent(1e-6);
const PIXEL_TOLERANCE: Tolerance = Tolerance::Absolute(0.002);

pub(crate) fn check(
    buffers: &[Buffer],
    memory: &[Vec<u8>],
    buffer: BufferId,
    expectation: &Expectation,
) -> Result<(), FailureKind> {
    let (Buffer { name, layout: own_layout, shape, .. }, bytes) = (&buffers[buffer], &memory[buffer][..]);
    let mismatch = |index, offset, expected, actual: Number| FailureKind::Mismatch {
        buffer: name.clone(),
        index,
        offset,
        expected,
        actual: actual.to_string(),
    };
    let past_end =
        |what: String| FailureKind::Invalid(format!("{what} is outside '{name}', which has {} bytes", bytes.len()));
    let comparable = |other: BufferId| {
        let Buffer { name: other_name, layout, .. } = &buffers[other];
        if memory[other].len() == bytes.len()
            && (&layout.fields, layout.stride) == (&own_layout.fields, own_layout.stride)
        {
            return Ok(&memory[other][..]);
        }
        Err(FailureKind::Invalid(format!("'{name}' and '{other_name}' differ in type or size")))
    };
    match expectation {
        Expectation::Values { offset: start, layout, comparison, tolerances, values } => {
            for (position, &value) in values.iter().enumerate() {
                let Field { offset, scalar, row } = layout.field(position);
                let offset = start + offset;
                let actual = scalar.read(bytes, offset).ok_or_else(|| past_end(format!("byte {offset}")))?;
                // Amber compares half floats in single precision.
                let precision = if scalar == Scalar::Float(16) { Scalar::Float(32) } else { scalar };
                let (expected, tolerance) = (precision.decode(precision.encode(value)), tolerance_at(tolerances, row));
                if !holds(actual, *comparison, expected, tolerance) {
                    let index = start / layout.stride * layout.fields.len() + position;
                    return Err(mismatch(index, offset, describe(*comparison, expected, tolerance), actual));
                }
            }
        }
        Expectation::Pixels { origin: [left, top], size: [width, height], format, color, tolerances } => {
            let [columns, rows, _] = shape.map_or([0; 3], |shape| shape.extent);
            if left.saturating_add(*width) > columns || top.saturating_add(*height) > rows {
                return Err(past_end(format!("the rectangle of {width}x{height} at ({left}, {top})")));
            }
            for (x, y) in (*top..top + height).flat_map(|y| (*left..left + width).map(move |x| (x, y))) {
                let index = y as usize * columns as usize + x as usize;
                let offset = index * format.texel_size();
                let texel = bytes
                    .get(offset..offset + format.texel_size())
                    .ok_or_else(|| past_end(format!("byte {offset}")))?;
                for (row, (component, &expected)) in
                    [Component::R, Component::G, Component::B, Component::A].iter().zip(color).enumerate()
                {
                    let Some(channel) = format.channels.iter().find(|channel| channel.component == *component) else {
                        continue;
                    };
                    let (actual, tolerance) =
                        (channel.value(texel), tolerance_at(tolerances, row).unwrap_or(PIXEL_TOLERANCE));
                    if !is_close(actual, expected, tolerance) {
                        let expected = format!("{component:?} = {expected:.3} within {tolerance} at ({x}, {y})");
                        return Err(mismatch(index, offset, expected, Number::Float(actual)));
                    }
                }
            }
        }
        Expectation::Equal { other } => {
            let wanted = comparable(*other)?;
            if let Some(byte) = bytes.iter().zip(wanted).position(|(a, b)| a != b) {
                let first = byte / own_layout.stride * own_layout.fields.len();
                let fields = (first..first + own_layout.fields.len()).map(|index| (index, own_layout.field(index)));
                let covers =
                    |(_, field): &(_, Field)| (field.offset..field.offset + field.scalar.size()).contains(&byte);
                let padding = (first, Field { offset: byte, scalar: Scalar::Unsigned(8), row: 0 });
                let (index, Field { offset, scalar, .. }) = fields.into_iter().find(covers).unwrap_or(padding);
                let read = |bytes| scalar.read(bytes, offset).ok_or_else(|| past_end(format!("byte {offset}")));
                return Err(mismatch(
                    index,
                    offset,
                    format!("{} as in '{}'", read(wanted)?, buffers[*other].name),
                    read(bytes)?,
                ));
            }
        }
        Expectation::Close { other, metric, tolerance } => {
            let distance = match metric {
                Metric::RootMeanSquare => root_mean_square(own_layout, bytes, comparable(*other)?),
                Metric::HistogramDistance => histogram_distance(own_layout, bytes, comparable(*other)?)?,
            };
            if distance.is_nan() || distance > *tolerance {
                let (buffers, metric, tolerance) = ([name.clone(), buffers[*other].name.clone()], *metric, *tolerance);
                return Err(FailureKind::TooFar { buffers, metric, distance, tolerance });
            }
        }
    }
    Ok(())
}

fn tolerance_at(tolerances: &[Tolerance], row: usize) -> Option<Tolerance> {
    tolerances.get(row).or(tolerances.first()).copied()
}

fn is_close(actual: f64, expected: f64, tolerance: Tolerance) -> bool {
    let allowed = match tolerance {
        Tolerance::Absolute(amount) => amount,
        Tolerance::Percent(percent) => percent / 100.0 * expected.abs(),
    };
    actual == expected
        || actual.is_nan() && expected.is_nan()
        || expected.is_finite() && (actual - expected).abs() <= allowed
}

fn holds(actual: Number, comparison: Comparison, expected: Number, tolerance: Option<Tolerance>) -> bool {
    let equal = match (expected, tolerance) {
        (Number::Integer(_), None) => actual == expected,
        _ => is_close(actual.to_f64(), expected.to_f64(), tolerance.unwrap_or(VALUE_TOLERANCE)),
    };
    match comparison {
        Comparison::Equal => equal,
        Comparison::NotEqual => !equal,
        Comparison::Less => actual < expected,
        Comparison::LessOrEqual => actual <= expected,
        Comparison::Greater => actual > expected,
        Comparison::GreaterOrEqual => actual >= expected,
    }
}

fn describe(comparison: Comparison, expected: Number, tolerance: Option<Tolerance>) -> String {
    match (comparison, tolerance) {
        (Comparison::Equal, Some(tolerance)) => format!("{expected} within {tolerance}"),
        (Comparison::Equal, None) => expected.to_string(),
        _ => format!("{comparison} {expected}"),
    }
}

fn root_mean_square(layout: &Layout, a: &[u8], b: &[u8]) -> f64 {
    let squares = layout.read(a).zip(layout.read(b)).map(|(a, b)| (a.to_f64() - b.to_f64()).powi(2));
    (squares.sum::<f64>() / (a.len() / layout.stride * layout.fields.len()).max(1) as f64).sqrt()
}

/// The largest, over the channels, of the earth mover's distance between two normalized histograms.
fn histogram_distance(layout: &Layout, a: &[u8], b: &[u8]) -> Result<f64, FailureKind> {
    if layout.fields.len() != 4 || layout.fields.iter().any(|field| field.scalar != Scalar::Unsigned(8)) {
        return Err(FailureKind::Invalid("histograms need four unsigned 8-bit channels".into()));
    }
    let distance = |field: &Field| {
        let mut surplus = [0i64; 256];
        for (a, b) in a.chunks_exact(layout.stride).zip(b.chunks_exact(layout.stride)) {
            surplus[usize::from(a[field.offset])] += 1;
            surplus[usize::from(b[field.offset])] -= 1;
        }
        let (_, moved) =
            surplus.iter().fold((0i64, 0), |(carried, moved), bin| (carried + bin, moved + (carried + bin).abs()));
        moved as f64 / 256.0 / (a.len() / layout.stride).max(1) as f64
    };
    Ok(layout.fields.iter().map(distance).fold(0.0, f64::max))
}
