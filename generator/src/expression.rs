//! Expressions, which have no side effects.

use crate::generator::{Generator, INPUT_WORDS, OWN_ELEMENTS, OWN_WORDS, Variable};
use crate::operations;
use crate::types::{F32, I32, Kind, Spread, Type, U32, UINT};
use itertools::Itertools;

/// Values at the edges of inline constants, of narrower types and of the sign.
const EDGES: [u32; 18] = [
    0,
    1,
    2,
    31,
    32,
    64,
    65,
    0xff,
    0x8000,
    0xffff,
    0xff_ffff,
    0x3f80_0000,
    0x7fff_ffff,
    0x8000_0000,
    0xffff_8000,
    0xffff_ffef,
    0xffff_fff0,
    0xffff_ffff,
];
const DIVISORS: [u32; 14] = [1, 2, 3, 5, 6, 7, 10, 16, 19, 255, 641, 4096, 65537, 1_000_000_007];
const MASKS: [u32; 8] = [1, 3, 7, 0x1f, 0xf0, 0xff, 0xffff, 0xff_ffff];

impl Generator {
    pub fn any_word(&mut self) -> u32 {
        match self.between(0, 5) {
            0 => self.pick(&EDGES),
            1 => self.rng.u32(..70),
            _ => self.rng.u32(..),
        }
    }

    /// The low `bits` are what counts.
    pub fn any_integer(&mut self, bits: u32) -> u64 {
        match self.between(0, 3) {
            0 => self.any_word().into(),
            1 => i64::from(self.any_word() as i32) as u64,
            2 => (1u64 << self.between(1, bits as usize - 1)).wrapping_sub(self.between(0, 1) as u64),
            _ => u64::from(self.any_word()) << 32 | u64::from(self.any_word()),
        }
    }

    pub fn constant(&mut self, ty: Type) -> String {
        match (ty.kind, ty.width) {
            (kind, 2..) => format!("{ty}({})", (0..ty.width).map(|_| self.constant(kind.of(1))).join(", ")),
            (U32, _) => format!("{}u", self.any_word()),
            (I32, _) => format!("int({:#x}u)", self.any_word()),
            (Kind::Uint(bits) | Kind::Int(bits), _) => {
                format!("{ty}({:#x}ul)", self.any_integer(bits) << (64 - bits) >> (64 - bits))
            }
            (Kind::Float(_), _) => format!("{ty}({}.0)", self.rng.i32(-1024..=1024) >> self.pick(&[0, 4, 8])),
            (Kind::Bool, _) => self.rng.bool().to_string(),
        }
    }

    pub fn value(&mut self, ty: Type, spread: Spread) -> String {
        let depth = self.pick(&[1, 1, 2, 2, 3]);
        self.expression(ty, spread, depth)
    }

    /// A uint below `limit`.
    pub fn below(&mut self, limit: usize, spread: Spread) -> String {
        let depth = self.between(0, 1);
        format!("{} % {limit}u", self.expression(UINT, spread, depth))
    }

    fn expression(&mut self, ty: Type, spread: Spread, depth: usize) -> String {
        // Uniform operands inside divergent expressions are where scalar and vector registers meet.
        let spread = if self.one_in(6) { Spread::Uniform } else { spread };
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty, spread) };
        match (self.between(0, 11), ty.width) {
            (0, 1) => {
                let (template, width) = (self.pick(operations::reductions(ty.kind)), self.between(2, 4));
                self.expand(template, ty.kind.of(width), spread, depth)
            }
            (0..=2, 2..) => {
                let first = self.between(1, ty.width - 1);
                let parts = [first, ty.width - first].map(|width| self.expression(ty.kind.of(width), spread, depth));
                format!("{ty}({})", parts.join(", "))
            }
            _ => {
                let template = self.pick(&operations::componentwise(ty.kind, ty.width).concat());
                let text = self.expand(template, ty, spread, depth);
                // GLSL has no 8-bit overloads of its functions, and picks wider ones.
                if ty.kind.bits() == 8 { format!("{ty}({text})") } else { text }
            }
        }
    }

    /// Fills the holes that [`operations`] describes.
    pub fn expand(&mut self, template: &str, ty: Type, spread: Spread, depth: usize) -> String {
        let (integer, float) =
            (self.any_kind(|kind| kind.is_integer()), self.any_kind(|kind| matches!(kind, Kind::Float(_))));
        let type_of = |letter: char| {
            let kind = match letter.to_ascii_lowercase() {
                'u' => U32,
                'i' => I32,
                'f' => F32,
                'b' => Kind::Bool,
                'n' => integer,
                'g' => float,
                'l' => Kind::Int(64),
                _ => ty.kind,
            };
            kind.of(if letter.is_uppercase() { 1 } else { ty.width })
        };
        let (mut text, mut last, mut characters) = (String::new(), String::new(), template.chars());
        while let Some(character) = characters.next() {
            text += &match (character, "$@#".contains(character).then(|| characters.next()).flatten()) {
                (_, None) => character.to_string(),
                ('$', Some('=')) => last.clone(),
                ('$', Some(letter)) => {
                    let depth = if self.one_in(3) { 0 } else { depth };
                    last = self.expression(type_of(letter), spread, depth);
                    last.clone()
                }
                ('@', Some(letter)) => type_of(letter).to_string(),
                (_, Some('d')) => self.pick(&DIVISORS).to_string(),
                (_, Some('e')) => self.pick(&DIVISORS[..9]).to_string(),
                (_, Some('h')) => if ty.kind == Kind::Float(64) { "0.33333333" } else { "0.5" }.into(),
                (_, Some('k')) => self.constant(ty),
                (_, Some('w')) => self.between(0, ty.kind.bits() as usize - 1).to_string(),
                (_, Some('W')) => (ty.kind.bits() - 1).to_string(),
                (_, Some('m')) => self.pick(&MASKS).to_string(),
                (_, Some('s')) => self.between(0, 31).to_string(),
                (_, Some(_)) => {
                    let offset = if self.one_in(2) { 8 * self.between(0, 3) } else { self.between(0, 31) };
                    format!("{offset}, {}", self.between(0, 32).min(32 - offset))
                }
            };
        }
        text
    }

    fn leaf(&mut self, ty: Type, spread: Spread) -> String {
        let choice = self.between(0, 11);
        if choice == 0 && ty.kind != Kind::Bool {
            return self.constant(ty);
        }
        let exact = choice.is_multiple_of(2);
        let suits = |variable: &Variable| {
            variable.ty.kind == ty.kind && (variable.spread == spread || !exact && spread == Spread::Divergent)
        };
        match self.pick_variable(suits).filter(|_| choice > 1) {
            Some(variable) => {
                let element = self.element(&variable, spread);
                match (variable.ty.width, ty.width) {
                    (1, 1) => element,
                    (1, _) => format!("{ty}({element})"),
                    (from, to) if from == to && self.one_in(2) => element,
                    (from, to) => {
                        format!("{element}.{}", (0..to).map(|_| self.pick(&['x', 'y', 'z', 'w'][..from])).join(""))
                    }
                }
            }
            None => self.load(ty, spread),
        }
    }

    /// The variable itself, or one element of an array.
    pub fn element(&mut self, variable: &Variable, spread: Spread) -> String {
        match variable.length {
            Some(length) => format!("{}[{}]", variable.name, self.index(length, spread)),
            None => variable.name.clone(),
        }
    }

    /// Indices are plain, so that expressions stay finite.
    fn index(&mut self, length: usize, spread: Spread) -> String {
        let suits = |variable: &Variable| {
            variable.ty == UINT
                && variable.length.is_none()
                && (variable.spread == spread || spread == Spread::Divergent)
        };
        match self.pick_variable(suits).filter(|_| !self.one_in(4)) {
            Some(variable) => format!("({} + {}u) % {length}u", variable.name, self.between(0, length - 1)),
            None => self.between(0, length - 1).to_string(),
        }
    }

    fn load(&mut self, ty: Type, spread: Spread) -> String {
        if ty.kind.bits() != 32 && spread == Spread::Divergent && self.one_in(2) {
            return format!("{ty}({})", (0..ty.width).map(|_| self.own_element(ty.kind)).join(", "));
        }
        let words = if ty.width > 1 {
            format!("inputs.vectors[{}].{}", self.index(INPUT_WORDS / 8, spread), &"xyzw"[..ty.width])
        } else if spread == Spread::Divergent && self.one_in(5) {
            self.own_word()
        } else {
            format!("inputs.words[{}]", self.index(INPUT_WORDS / 2, spread))
        };
        match ty.kind {
            U32 => words,
            Kind::Uint(64) | Kind::Int(64) => format!("({ty}({words}) * {ty}(0x9e3779b97f4a7c15ul))"),
            Kind::Uint(_) | Kind::Int(_) => format!("{ty}({words})"),
            Kind::Float(_) => format!("({ty}({words} & 511u) - {ty}(200))"),
            Kind::Bool => format!("{ty}({words} & {}u)", 1 << self.between(0, 5)),
        }
    }

    /// An element that only this invocation touches, in the array for a kind that is not 32 bits wide.
    pub fn own_element(&mut self, kind: Kind) -> String {
        let (ty, index) = (kind.stored().of(1), self.index(OWN_ELEMENTS, Spread::Divergent));
        format!("sized.{ty}s[base / {OWN_WORDS}u * {OWN_ELEMENTS}u + {index}]")
    }

    /// A word of the output that only this invocation touches.
    pub fn own_word(&mut self) -> String {
        format!("outputs.words[base + 1u + {}]", self.index(OWN_WORDS - 1, Spread::Divergent))
    }
}
