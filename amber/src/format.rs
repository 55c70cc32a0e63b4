//! Vulkan's uncompressed image formats, read from their names.

use crate::{Number, Scalar};
use half::f16;
use rdnac_format::Encoding;
use strum::EnumString;

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString)]
pub enum Component {
    R,
    G,
    B,
    A,
    /// Depth.
    D,
    /// Stencil.
    S,
    /// Unused bits.
    X,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Channel {
    pub component: Component,
    pub encoding: Encoding,
    /// From the least significant bit of the little-endian texel.
    pub bit_offset: u32,
    pub bits: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Format {
    /// Vulkan's name without `VK_FORMAT_`, such as `R8G8B8A8_UNORM`.
    pub name: String,
    /// From the lowest bits to the highest.
    pub channels: Vec<Channel>,
    /// Whether a script gives a whole texel as one integer.
    pub packed: bool,
}

impl Format {
    pub fn from_name(name: &str) -> Option<Self> {
        let (body, pack) = name.rsplit_once("_PACK").map_or((name, None), |(body, bits)| (body, Some(bits)));
        let (mut channels, mut pending) = (Vec::new(), Vec::new());
        for part in body.split('_') {
            match part.parse::<Encoding>() {
                Ok(_) if pending.is_empty() => return None,
                Ok(encoding) => channels.extend(pending.drain(..).map(|(component, bits)| Channel {
                    component,
                    encoding,
                    bit_offset: 0,
                    bits,
                })),
                Err(_) => pending.extend(components(part)?),
            }
        }
        // A packed format is named from its highest bits down.
        if pack.is_some() {
            channels.reverse();
        }
        let mut bits = 0;
        for channel in &mut channels {
            channel.bit_offset = bits;
            bits += channel.bits;
        }
        let valid = match pack {
            Some(total) => matches!(bits, 8 | 16 | 32) && total == bits.to_string(),
            None => channels.iter().all(|channel| channel.bits % 8 == 0),
        };
        let floats_exist = channels.iter().all(|channel| match channel.encoding {
            Encoding::Float if name.contains("UFLOAT") => matches!(channel.bits, 10 | 11),
            Encoding::Float => matches!(channel.bits, 16 | 32 | 64),
            _ => true,
        });
        (valid && floats_exist && pending.is_empty() && (1..=4).contains(&channels.len())).then(|| Self {
            name: name.into(),
            channels,
            packed: pack.is_some(),
        })
    }

    /// The format of an image whose texels are vectors of `scalar`.
    pub(crate) fn of_vector(scalar: Scalar, length: usize) -> Option<Self> {
        let encoding = match scalar {
            Scalar::Signed(_) => "SINT",
            Scalar::Unsigned(_) => "UINT",
            Scalar::Float(_) => "SFLOAT",
        };
        let components: String =
            "RGBA".chars().take(length).map(|letter| format!("{letter}{}", scalar.bits())).collect();
        Self::from_name(&format!("{components}_{encoding}"))
    }

    /// The texel whose channels are nearest to these values.
    pub(crate) fn texel(&self, value: impl Fn(&Channel) -> f64) -> Vec<u8> {
        let mut texel = vec![0; self.texel_size()];
        for channel in &self.channels {
            let bits = channel.encode(value(channel));
            for (bit, at) in (0..channel.bits).zip(channel.bit_offset as usize..) {
                texel[at / 8] |= u8::from(bits >> bit & 1 != 0) << (at % 8);
            }
        }
        texel
    }

    pub fn texel_size(&self) -> usize {
        self.channels.iter().map(|channel| channel.bits as usize).sum::<usize>() / 8
    }
}

/// Splits `R5G6B5` into letters and widths.
fn components(text: &str) -> Option<Vec<(Component, u32)>> {
    let component = |part: &str| {
        let (letter, bits) = part.split_at_checked(1)?;
        Some((letter.parse().ok()?, bits.parse().ok().filter(|bits| (1..=64).contains(bits))?))
    };
    let chunks = text.as_bytes().chunk_by(|_, next| next.is_ascii_digit());
    chunks.map(|chunk| component(str::from_utf8(chunk).ok()?)).collect()
}

impl Channel {
    /// The channel's bits as a script writes them: normalized values are not scaled.
    pub(crate) fn scalar(&self) -> Scalar {
        match self.encoding {
            Encoding::Float if self.bits >= 16 => Scalar::Float(self.bits),
            Encoding::Snorm | Encoding::Sscaled | Encoding::Sint => Scalar::Signed(self.bits),
            _ => Scalar::Unsigned(self.bits),
        }
    }

    fn encode(&self, value: f64) -> u64 {
        let [signed, unsigned] = [self.bits - 1, self.bits].map(|bits| f64::from(bits).exp2() - 1.0);
        let stored = match self.encoding {
            Encoding::Float if self.bits == 16 => return f16::from_f64(value).to_bits().into(),
            Encoding::Float if self.bits > 16 => return self.scalar().encode(Number::Float(value)),
            Encoding::Float => return (f16::from_f64(value.max(0.0)).to_bits() >> (15 - self.bits)).into(),
            Encoding::Srgb if self.component != Component::A => match value.clamp(0.0, 1.0) {
                dark @ ..=0.0031308 => dark * 12.92 * unsigned,
                light => (1.055 * light.powf(1.0 / 2.4) - 0.055) * unsigned,
            },
            Encoding::Unorm | Encoding::Srgb => value.clamp(0.0, 1.0) * unsigned,
            Encoding::Snorm => value.clamp(-1.0, 1.0) * signed,
            Encoding::Uint | Encoding::Uscaled => value.clamp(0.0, unsigned),
            Encoding::Sint | Encoding::Sscaled => value.clamp(-signed - 1.0, signed),
        };
        stored.round() as i128 as u64
    }

    /// This channel of a texel, for a picture of eight bits.
    pub(crate) fn byte(&self, texel: &[u8]) -> u8 {
        match self.encoding {
            Encoding::Srgb => Self { encoding: Encoding::Unorm, ..*self }.byte(texel),
            Encoding::Uint | Encoding::Sint => self.value(texel) as u8,
            _ => (self.value(texel) * 255.0).round() as u8,
        }
    }

    /// The value that a shader reads from this channel of a texel.
    pub fn value(&self, texel: &[u8]) -> f64 {
        let bytes = texel[self.bit_offset as usize / 8..].iter().take(8);
        let bits = bytes.rfold(0, |bits, &byte| bits << 8 | u64::from(byte)) >> (self.bit_offset % 8);
        let stored = self.scalar().decode(bits);
        let fraction = |bits: u32| stored.to_f64() / (f64::from(bits).exp2() - 1.0);
        match (self.encoding, stored) {
            (Encoding::Srgb, _) if self.component != Component::A => match fraction(self.bits) {
                dark @ ..=0.04045 => dark / 12.92,
                light => ((light + 0.055) / 1.055).powf(2.4),
            },
            (Encoding::Unorm | Encoding::Srgb, _) => fraction(self.bits),
            (Encoding::Snorm, _) => fraction(self.bits - 1).max(-1.0),
            // These are half floats without the sign and the lowest bits.
            (Encoding::Float, Number::Integer(bits)) => f16::from_bits((bits as u16) << (15 - self.bits)).into(),
            _ => stored.to_f64(),
        }
    }
}
