//! Whatever decodes can be checked, and whatever passes the check prints, and encodes to the same instruction.

#![no_main]

use libfuzzer_sys::fuzz_target;
use rdnac_isa::{decode, encode};

fuzz_target!(|bytes: &[u8]| {
    let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    for wave_size in [32, 64] {
        let Ok((instruction, _)) = decode(&words, wave_size) else { continue };
        let text = instruction.to_string();
        if instruction.check().is_ok() {
            let mut again = vec![];
            encode(&instruction, &mut again);
            assert_eq!(decode(&again, wave_size).map(|(instruction, _)| instruction.to_string()), Ok(text));
        }
    }
});
