//! What Vulkan's `VkFormat` numbers mean, for the formats of vertex attributes and colour targets.

use strum::{EnumString, VariantNames};

/// The type of the components that a shader sees.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Numeric {
    Float,
    Uint,
    Sint,
}

impl From<u32> for Numeric {
    fn from(index: u32) -> Numeric {
        [Numeric::Float, Numeric::Uint, Numeric::Sint][index as usize]
    }
}

/// How a component's bits stand for a number. It parses from the end of a format's name.
#[derive(Clone, Copy, PartialEq, Eq, Debug, EnumString)]
#[strum(serialize_all = "UPPERCASE")]
pub enum Encoding {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    /// `Unorm`, with the sRGB curve on all but alpha.
    Srgb,
    /// Without a sign if it has fewer than 16 bits.
    #[strum(serialize = "SFLOAT", serialize = "UFLOAT")]
    Float,
}

impl Encoding {
    /// The type that a shader sees.
    pub fn numeric(self) -> Numeric {
        match self {
            Encoding::Uint => Numeric::Uint,
            Encoding::Sint => Numeric::Sint,
            _ => Numeric::Float,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Format {
    pub encoding: Encoding,
    /// The widths of red, green, blue and alpha, with 0 for a missing one.
    pub bits: [u8; 4],
    /// Blue comes before red, from the lowest bits up.
    pub blue_first: bool,
}

const R32_UINT: u32 = 98;

impl Format {
    /// `None` for the undefined format, and for depth, compressed and video formats.
    pub fn from_vulkan(number: u32) -> Option<Format> {
        use Encoding::*;
        const EIGHT_BIT: &[Encoding] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Srgb];
        const SIXTEEN_BIT: &[Encoding] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float];
        const WIDE: &[Encoding] = &[Uint, Sint, Float];
        // Formats of the same shape are numbered in a row, and shapes that add a component follow each other.
        let series = |first: u32, encodings: &[Encoding], width: u8| {
            let (shape, encoding) =
                ((number - first) as usize / encodings.len(), (number - first) as usize % encodings.len());
            (encodings[encoding], std::array::from_fn(|i| if i <= shape { width } else { 0 }))
        };
        let (encoding, bits) = match number {
            1 => (Unorm, [4, 4, 0, 0]),
            2 | 3 | 1_000_340_000 | 1_000_340_001 => (Unorm, [4; 4]),
            4 | 5 => (Unorm, [5, 6, 5, 0]),
            6..=8 | 1_000_470_000 => (Unorm, [5, 5, 5, 1]),
            9..=29 => series(9, EIGHT_BIT, 8),
            30..=36 => (EIGHT_BIT[number as usize - 30], [8, 8, 8, 0]),
            37..=57 => (EIGHT_BIT[(number as usize - 37) % 7], [8; 4]),
            58..=69 => (EIGHT_BIT[(number as usize - 58) % 6], [10, 10, 10, 2]),
            70..=97 => series(70, SIXTEEN_BIT, 16),
            R32_UINT..=109 => series(R32_UINT, WIDE, 32),
            110..=121 => series(110, WIDE, 64),
            122 => (Float, [11, 11, 10, 0]),
            123 => (Float, [9, 9, 9, 0]),
            1_000_470_001 => (Unorm, [0, 0, 0, 8]),
            _ => return None,
        };
        let blue_first = matches!(number, 2 | 4 | 6 | 8 | 30..=36 | 44..=50 | 58..=63 | 1_000_340_000);
        Some(Format { encoding, bits, blue_first })
    }

    /// The `VkFormat` with this many 32-bit components.
    pub fn vulkan_32_bit(numeric: Numeric, components: u32) -> u32 {
        let encoding = match numeric {
            Numeric::Uint => 0,
            Numeric::Sint => 1,
            Numeric::Float => 2,
        };
        R32_UINT + 3 * (components - 1) + encoding
    }

    /// A bit for each component that it has.
    pub fn mask(self) -> u8 {
        self.bits.iter().rev().fold(0, |mask, &bits| mask << 1 | u8::from(bits != 0))
    }

    pub fn widest(self) -> u8 {
        self.bits.into_iter().max().unwrap_or(0)
    }
}
