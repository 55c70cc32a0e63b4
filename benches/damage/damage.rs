//! Damages a module. Most kinds of damage leave it readable, so that they reach the checks of types and structure.

use fastrand::Rng;

const HEADER_WORDS: usize = 5;

/// The same seed does the same damage.
pub fn damaged(words: &[u32], seed: u64) -> Vec<u32> {
    let rng = &mut Rng::with_seed(seed);
    let (header, mut rest) = words.split_at(HEADER_WORDS);
    let mut instructions = vec![];
    while let Some(first) = rest.first() {
        instructions.push(rest.split_off(..(*first as usize >> 16).max(1)).expect("the module is whole").to_vec());
    }
    for _ in 0..1 << rng.u32(0..3) {
        damage_one(&mut instructions, rng);
    }
    let mut words = [header, &instructions.concat()].concat();
    match rng.u32(0..32) {
        0 => words.truncate(rng.usize(..words.len())),
        1..4 => *rng.choice(&mut words).expect("there is a header") ^= 1 << rng.u32(0..32),
        _ => {}
    }
    words
}

fn damage_one(instructions: &mut Vec<Vec<u32>>, rng: &mut Rng) {
    let at = rng.usize(..instructions.len());
    let near = (at + rng.usize(..24)).saturating_sub(16).min(instructions.len() - 1);
    let (neighbour, stranger) = (instructions[near].clone(), instructions[rng.usize(..instructions.len())].clone());
    let words = &mut instructions[at];
    let operand = rng.usize(1..words.len().max(2));
    let old = words.get(operand).copied().unwrap_or(0);
    let new = match rng.u32(0..16) {
        0..3 => neighbour[rng.usize(..neighbour.len())],
        3..6 => stranger.get(operand).copied().unwrap_or(0),
        6 => old.wrapping_add_signed(rng.i32(-4..=4)),
        7 => rng.u32(0..70),
        8 => (1u32 << rng.u32(0..32)).wrapping_sub(rng.u32(0..3)),
        9 => rng.u32(..),
        10 => return words[0] = words[0] & !0xffff | stranger[0] & 0xffff,
        11 => return words[0] = words[0].wrapping_add_signed(rng.i32(-6..=6)),
        12 => {
            words.resize(operand + rng.usize(..3), old);
            return words[0] = (words.len() as u32) << 16 | words[0] & 0xffff;
        }
        13 => return instructions.swap(at, near),
        14 => return instructions.insert(at, stranger),
        _ => return drop(instructions.remove(at)),
    };
    words.iter_mut().skip(operand).take(1).for_each(|word| *word = new);
}
