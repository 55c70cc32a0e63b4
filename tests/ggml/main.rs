//! llama.cpp's kernels on the emulator against the plain formula in doubles.
//!
//! The kernels are not in this repository. docs/checking.md says where they come from.

#![allow(clippy::print_stdout, reason = "each kernel's error is listed")]

mod tensor;

use half::f16;
use rdnac::{Compiler, Module, Options, Request, SpecValue};
use rdnac_harness::Resources;
use std::path::PathBuf;
use tensor::Format::{self, *};
use tensor::Tensor;

/// The greatest error allowed, relative to the root mean square of the results.
const SINGLE: f64 = 1e-5;
/// For kernels that round their operands or results to half floats.
const HALF: f64 = 4e-3;
/// For kernels that also sum in half floats.
const HALF_SUMS: f64 = 3e-2;

/// Specialization constants by id, or `None` if the kernel is not meant for a wave size.
type Constants = Option<Vec<(u32, u32)>>;

/// One dispatch. The results go to the binding after the inputs.
struct Dispatch<'a> {
    /// The start of the module's SHA-256.
    kernel: &'a str,
    constants: &'a dyn Fn(u32) -> Constants,
    groups: [u32; 3],
    parameters: &'a [u32],
    inputs: &'a [&'a Tensor],
    output: Format,
}

impl Dispatch<'_> {
    fn run(&self, wave_size: u32, count: usize) -> Vec<f64> {
        let folder = std::env::var_os("RDNAC_GGML_KERNELS").expect("RDNAC_GGML_KERNELS names a folder");
        let path = PathBuf::from(folder).join(format!("{}.comp.spv", self.kernel));
        let bytes = std::fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        let words = rdnac::words_from_bytes(&bytes).expect("it is SPIR-V");
        let module = Module::parse(&words).expect("it is a module");
        let constants =
            (self.constants)(wave_size).into_iter().flatten().map(|(id, value)| (id, SpecValue::Bits(value.into())));
        let request = Request { specialization: constants.collect(), wave_size: Some(wave_size), ..Request::default() };
        let compiler = Compiler::new(Options::default()).expect("the defaults are valid");
        let binary = compiler.compile(&module, &module.entry_points[0], request).expect("it compiles").binary;

        let parameters: Vec<u8> = self.parameters.iter().flat_map(|word| word.to_le_bytes()).collect();
        let mut resources = Resources::new(self.groups, &parameters);
        for (binding, input) in (0..).zip(self.inputs) {
            resources.bind_buffer(0, binding, input.bytes.clone());
        }
        let size = count * if matches!(self.output, F16) { 2 } else { 4 };
        // A result that is not written is a NaN.
        let address = resources.bind_buffer(0, self.inputs.len() as u32, vec![0xff; size]);
        resources.dispatch(&binary).unwrap_or_else(|fault| panic!("{}, wave{wave_size}: {fault}", self.kernel));
        let bytes = resources.memory.read(address, size).expect("it is bound");
        match self.output {
            F16 => bytes.as_chunks().0.iter().map(|&half| f16::from_le_bytes(half).into()).collect(),
            _ => bytes.as_chunks().0.iter().map(|&float| f32::from_le_bytes(float).into()).collect(),
        }
    }

    fn expect(&self, expected: &[f64], tolerance: f64) {
        let typical = mean(expected.iter().map(|value| value * value)).sqrt();
        for wave_size in [32, 64].into_iter().filter(|&size| (self.constants)(size).is_some()) {
            let actual = self.run(wave_size, expected.len());
            let errors = actual.iter().zip(expected).map(|(actual, expected)| ((actual - expected) / typical).abs());
            let (at, error) = errors.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).expect("there are results");
            println!("{}, wave{wave_size}: {} results, error {error:.1e}", self.kernel, actual.len());
            assert!(error <= tolerance, "result {at} is {}, not {}", actual[at], expected[at]);
        }
    }
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

/// Each row of `a` times each row of `b`, with the former varying fastest.
fn product(a: &Tensor, b: &Tensor, row: u32) -> Vec<f64> {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum();
    b.values.chunks(row as usize).flat_map(|b| a.values.chunks(row as usize).map(move |a| dot(a, b))).collect()
}

#[test]
#[ignore = "needs RDNAC_GGML_KERNELS"]
fn matrices_times_vectors() {
    // Five rows leave the last workgroup with one of its two.
    let (rows, columns, vectors) = (5, 2304, 2);
    for (kernel, weights, activations) in [
        ("cb942140ffb3", Q8_0, F32),
        ("0d313206032f", Q4_1, F32),
        ("09fa97205b33", Q5_0, F32),
        ("85bf7a2555df", Q4_K, F32),
        ("443d7505e3e7", Q4_K, F16),
        ("04f9f1361770", Q6_K, F32),
        ("8ede23d79f66", Q8_0, Q8_1),
        ("486134eb818d", Mxfp4, Q8_1),
    ] {
        let (a, b) = (Tensor::random(weights, rows * columns, 1), Tensor::random(activations, vectors * columns, 2));
        let dispatch = Dispatch {
            kernel,
            constants: &|wave_size| Some(vec![(0, wave_size), (1, 2), (2, vectors)]),
            groups: [rows.div_ceil(2), 1, 1],
            parameters: &[columns, columns, columns, rows, rows * columns, columns, rows, 0, 0, 1, 1, 1, 1],
            inputs: &[&a, &b],
            output: F32,
        };
        dispatch.expect(&product(&a, &b, columns), SINGLE);
    }
}

/// The results span several tiles of 64 by 64, of which some are partial.
fn multiply_matrices(kernel: &str, formats: [Format; 2], constants: &dyn Fn(u32) -> Constants, tolerance: f64) {
    let (m, n, k) = (80, 70, 256);
    let (a, b) = (Tensor::random(formats[0], m * k, 3), Tensor::random(formats[1], n * k, 4));
    let parameters = &[m, n, k, k, k, m, m * k, n * k, m * n, 0, 1, k, 1, 1, 1, 1];
    let dispatch = Dispatch { kernel, constants, groups: [2, 2, 1], parameters, inputs: &[&a, &b], output: F32 };
    dispatch.expect(&product(&a, &b, k), tolerance);
}

/// Four waves share a tile.
fn tile(wave_size: u32) -> Constants {
    Some(vec![(0, 4 * wave_size), (1, 64), (2, 64), (4, 32), (5, 32), (10, wave_size)])
}

#[test]
#[ignore = "needs RDNAC_GGML_KERNELS"]
fn matrices_times_matrices() {
    multiply_matrices("80138d01e512", [F32, F32], &tile, SINGLE);
    multiply_matrices("cf8223332520", [Bf16, Bf16], &tile, HALF_SUMS);
    multiply_matrices("c7fceb743df7", [F32, F16], &tile, HALF_SUMS);
    multiply_matrices("48f9b1389ced", [Q4_1, Q8_1], &tile, HALF);
    multiply_matrices("0bf4b2c4a268", [Q4_K, Q8_1], &tile, HALF_SUMS);
}

#[test]
#[ignore = "needs RDNAC_GGML_KERNELS"]
fn matrices_times_matrices_on_wmma() {
    let blocks_of_32 = |wave_size| Some([tile(wave_size)?, vec![(3, 32)]].concat());
    multiply_matrices("4f0a9b2cfcce", [F32, F32], &tile, HALF);
    multiply_matrices("c7a9d77a5e63", [F16, F16], &tile, SINGLE);
    multiply_matrices("86b44f351203", [Mxfp4, F16], &blocks_of_32, SINGLE);
    // The integer kernels scale each sum where it lies, and know which lane RDNA4 gives it to in wave32 only.
    let on_rdna4 = |wave_size| Some([tile(wave_size).filter(|_| wave_size == 32)?, vec![(11, 5)]].concat());
    multiply_matrices("ced2b3d6de21", [Q5_0, Q8_1], &on_rdna4, HALF);
    multiply_matrices("0a0c47fae4be", [Q4_K, Q8_1], &on_rdna4, HALF);
}

#[test]
#[ignore = "needs RDNAC_GGML_KERNELS"]
fn dequantization() {
    let count = 8192;
    for (kernel, format, groups) in [("0f0a28c1ed4d", Q4_0, 2), ("83914c2de887", Q6_K, 1)] {
        let (input, parameters) = (Tensor::random(format, count, 5), &[8, 1024, 1024, 1024, count]);
        let (groups, inputs) = ([groups, 1, 1], &[&input]);
        Dispatch { kernel, constants: &|_| Some(vec![]), groups, parameters, inputs, output: F16 }
            .expect(&input.values, HALF);
    }
}

#[test]
#[ignore = "needs RDNAC_GGML_KERNELS"]
fn group_normalization() {
    let (size, groups, epsilon) = (1500, 3, 1e-5f32);
    let input = Tensor::random(F32, size * groups, 6);
    let normalized = input.values.chunks(size as usize).flat_map(|group| {
        let centre = mean(group.iter().copied());
        let deviation = (mean(group.iter().map(|value| (value - centre).powi(2))) + f64::from(epsilon)).sqrt();
        group.iter().map(move |value| (value - centre) / deviation)
    });
    let dispatch = Dispatch {
        kernel: "4527a7b18cb0",
        constants: &|_| Some(vec![]),
        groups: [groups, 1, 1],
        parameters: &[size, groups, epsilon.to_bits()],
        inputs: &[&input],
        output: F32,
    };
    dispatch.expect(&Vec::from_iter(normalized), SINGLE);
}

#[test]
#[ignore = "needs RDNAC_GGML_KERNELS"]
fn softmax_with_a_mask() {
    let (columns, rows, scale) = (300, 4, 0.75f32);
    let [input, mask] = [7, 8].map(|seed| Tensor::random(F32, columns * rows, seed));
    let weights = input.values.iter().zip(&mask.values).map(|(value, mask)| (value * f64::from(scale) + mask).exp());
    let weights: Vec<f64> = weights.collect();
    let shares = weights.chunks(columns as usize).flat_map(|row| row.iter().map(|it| it / row.iter().sum::<f64>()));
    let strides = [columns, columns * rows, columns * rows];
    let dispatch = Dispatch {
        kernel: "03a10dc5e5dc",
        constants: &|wave_size| Some(vec![(0, wave_size)]),
        groups: [rows, 1, 1],
        parameters: &[&[columns, rows, columns, rows, 1, 1, 1][..], &strides, &[scale.to_bits(), 0, 0, 0, 0, rows]]
            .concat(),
        inputs: &[&input, &mask, &mask],
        output: F32,
    };
    dispatch.expect(&Vec::from_iter(shares), SINGLE);
}
