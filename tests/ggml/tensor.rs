//! Random tensors in ggml's formats, with the numbers that their bytes stand for.

use half::{bf16, f16};

#[derive(Clone, Copy, Debug)]
#[allow(non_camel_case_types, reason = "these are ggml's names")]
pub enum Format {
    F32,
    F16,
    Bf16,
    Q4_0,
    Q4_1,
    Q5_0,
    Q8_0,
    Q4_K,
    Q6_K,
    Mxfp4,
    /// Activations for the integer kernels: four blocks of 32, with their scales and sums in front.
    Q8_1,
}

#[derive(Default)]
pub struct Tensor {
    pub bytes: Vec<u8>,
    pub values: Vec<f64>,
    state: u64,
}

impl Tensor {
    /// The values are of either sign, and of the order of 1.
    pub fn random(format: Format, count: u32, seed: u64) -> Tensor {
        let mut tensor = Tensor { state: seed << 32, ..Tensor::default() };
        while tensor.values.len() < count as usize {
            let values = tensor.block(format);
            tensor.values.extend(values);
        }
        tensor
    }

    fn next(&mut self) -> u64 {
        self.state += 1;
        xxhash_rust::xxh3::xxh3_64(&self.state.to_le_bytes())
    }

    fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * (self.next() as f64 / u64::MAX as f64)
    }

    fn push_half(&mut self, value: f64) -> f64 {
        let half = f16::from_f64(value);
        self.bytes.extend(half.to_le_bytes());
        half.to_f64()
    }

    /// A half float that takes `steps` steps to reach about 1.
    fn scale(&mut self, steps: f64) -> f64 {
        let scale = self.between(0.5, 1.5) / steps;
        self.push_half(scale)
    }

    fn quants<const N: usize>(&mut self) -> [u8; N] {
        let quants = [0; N].map(|_| self.next() as u8);
        self.bytes.extend(quants);
        quants
    }

    /// The low halves of 16 bytes, and then their high halves.
    fn nibbles(&mut self) -> impl Iterator<Item = u8> + use<> {
        let quants = self.quants::<16>();
        (0..32).map(move |i| quants[i % 16] >> (i / 16 * 4) & 15)
    }

    fn block(&mut self, format: Format) -> Vec<f64> {
        match format {
            Format::F32 => {
                let value = self.between(-2.0, 2.0) as f32;
                self.bytes.extend(value.to_le_bytes());
                vec![value.into()]
            }
            Format::F16 => {
                let value = self.between(-2.0, 2.0);
                vec![self.push_half(value)]
            }
            Format::Bf16 => {
                let value = bf16::from_f64(self.between(-2.0, 2.0));
                self.bytes.extend(value.to_le_bytes());
                vec![value.into()]
            }
            Format::Q4_0 => {
                let scale = self.scale(8.0);
                self.nibbles().map(|quant| scale * (f64::from(quant) - 8.0)).collect()
            }
            Format::Q4_1 => {
                let (scale, least) = (self.scale(8.0), self.scale(-1.0));
                self.nibbles().map(|quant| scale * f64::from(quant) + least).collect()
            }
            Format::Q5_0 => {
                let (scale, fifth_bits) = (self.scale(16.0), u32::from_le_bytes(self.quants()));
                let quant = |(i, low): (usize, u8)| u32::from(low) | (fifth_bits >> i & 1) << 4;
                self.nibbles().enumerate().map(|it| scale * (f64::from(quant(it)) - 16.0)).collect()
            }
            Format::Q8_0 => {
                let scale = self.scale(128.0);
                self.quants::<32>().map(|quant| scale * f64::from(quant as i8)).into()
            }
            Format::Q4_K => self.q4_k(),
            Format::Q6_K => self.q6_k(),
            Format::Mxfp4 => {
                let exponent = 124 + (self.next() % 3) as u8;
                self.bytes.push(exponent);
                let magnitude = |quant: u8| [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0][usize::from(quant & 7)];
                let scale = |quant| 2f64.powi(i32::from(exponent) - 127) * if quant < 8 { 1.0 } else { -1.0 };
                self.nibbles().map(|quant| scale(quant) * magnitude(quant)).collect()
            }
            Format::Q8_1 => {
                let quants = [0; 128].map(|_| self.next() as i8);
                let mut values = vec![];
                for block in quants.chunks(32) {
                    let scale = self.scale(128.0);
                    values.extend(block.iter().map(|&quant| scale * f64::from(quant)));
                    self.push_half(values[values.len() - 32..].iter().sum());
                }
                self.bytes.extend(quants.map(i8::cast_unsigned));
                values
            }
        }
    }

    /// Eight groups of 32, each with a scale and an offset of 6 bits.
    fn q4_k(&mut self) -> Vec<f64> {
        let (scale, offset) = (self.scale(256.0), self.scale(32.0));
        let (packed, quants) = (self.quants::<12>(), self.quants::<128>());
        let six_bits = |group: usize, is_offset: usize| match group {
            ..4 => packed[group + 4 * is_offset] & 63,
            _ => packed[group + 4] >> (4 * is_offset) & 15 | packed[group - 4 + 4 * is_offset] >> 6 << 4,
        };
        let value = |i: usize| {
            let (group, quant) = (i / 32, quants[i / 64 * 32 + i % 32] >> (i / 32 % 2 * 4) & 15);
            scale * f64::from(six_bits(group, 0)) * f64::from(quant) - offset * f64::from(six_bits(group, 1))
        };
        (0..256).map(value).collect()
    }

    /// Sixteen groups of 16, each with a signed scale. A value's low four bits lie apart from its high two.
    fn q6_k(&mut self) -> Vec<f64> {
        let (low, high, scales) = (self.quants::<128>(), self.quants::<64>(), self.quants::<16>());
        let scale = self.scale(2048.0);
        let value = |i: usize| {
            let (half, quarter) = (i / 128, i / 32 % 4);
            let low = low[half * 64 + i % 64] >> (quarter / 2 * 4) & 15;
            let high = high[half * 32 + i % 32] >> (2 * quarter) & 3;
            scale * f64::from(scales[i / 16] as i8) * (f64::from(high << 4 | low) - 32.0)
        };
        (0..256).map(value).collect()
    }
}
