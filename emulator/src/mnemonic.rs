//! Mnemonics taken apart. AMD's are regular enough that one meaning of `add` serves every unit, type and width.

use rdnac_isa::Opcode;

/// How bits are read as a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Unsigned(u32),
    Signed(u32),
    Float(u32),
}

impl Type {
    fn parse(word: &str) -> Option<Type> {
        let bits = word.get(1..)?.parse().ok()?;
        match word.as_bytes()[0] {
            b'b' | b'u' => Some(Type::Unsigned(bits)),
            b'i' => Some(Type::Signed(bits)),
            b'f' => Some(Type::Float(bits)),
            _ => None,
        }
    }

    #[inline]
    pub fn bits(self) -> u32 {
        let (Type::Unsigned(bits) | Type::Signed(bits) | Type::Float(bits)) = self;
        bits
    }
}

pub(crate) struct Mnemonic {
    /// What is left without the unit, the types, and words that do not change the value: `v_add_nc_u32` is `add`.
    pub stem: String,
    /// The first type named, or 32 bits.
    pub output: Type,
    /// The last type named.
    pub input: Type,
}

impl Mnemonic {
    pub fn of(opcode: Opcode) -> Mnemonic {
        let words = opcode.name().split('_').skip(1);
        let mut types = words.clone().filter_map(Type::parse);
        let output = types.next().unwrap_or(Type::Unsigned(32));
        let is_noise =
            |word: &str| matches!(word, "s" | "nc" | "co" | "num" | "rtn" | "atomic" | "saveexec" | "wrexec");
        let stem: Vec<&str> = words.filter(|word| Type::parse(word).is_none() && !is_noise(word)).collect();
        Mnemonic { stem: stem.join("_"), output, input: types.last().unwrap_or(output) }
    }

    pub fn has(&self, word: &str) -> bool {
        self.stem.split('_').any(|own| own == word)
    }
}
