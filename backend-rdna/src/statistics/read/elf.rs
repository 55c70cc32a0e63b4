//! Each function of an AMDGPU ELF, ours or LLVM's.

use super::{Found, ReadError};
use crate::output::CODE_END;
use crate::{Binary, Launch, Target};
use object::read::elf::{ElfFile64, ElfSymbol64, FileHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolKind, elf};
use rdnac_fossil::Statistic;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Where our ELF files keep their [`Hints`], as JSON.
pub const SECTION: &str = ".rdnac.statistics";

/// What the statistics need and the code does not show.
#[derive(Serialize, Deserialize)]
pub struct Hints {
    /// Each weight holds from its word on.
    weights: Vec<(usize, f32)>,
    statistics: BTreeMap<String, u64>,
}

impl Hints {
    pub fn of(binary: &Binary) -> Hints {
        use Statistic::*;
        let (mut weights, mut at) = (vec![], 0);
        for (block, &padding) in binary.code.blocks.iter().zip(&binary.padding) {
            at += usize::from(padding);
            for line in &block.lines {
                weights.push((at, line.weight));
                at += line.instruction.words();
            }
        }
        weights.dedup_by_key(|&mut (_, weight)| weight);
        let hidden = [Sgprs, SpillSgprs, SpillVgprs, Inputs, Outputs, Copies, PreSgprs, PreVgprs];
        Hints { weights, statistics: hidden.map(|it| (it.to_string(), binary.statistics[it])).into() }
    }
}

type File<'a> = ElfFile64<'a, LittleEndian>;

fn damaged(cause: impl ToString) -> ReadError {
    ReadError::Elf(cause.to_string())
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

fn contents(file: &File, symbol: &ElfSymbol64<LittleEndian>) -> Result<Vec<u32>, ReadError> {
    let section = file.section_by_index(symbol.section_index().ok_or(damaged("a symbol has no section"))?);
    let bytes = section.and_then(|section| section.data_range(symbol.address(), symbol.size())).map_err(damaged)?;
    bytes.map(words).ok_or(damaged("a symbol goes past the end of its section"))
}

pub fn read(bytes: &[u8]) -> Result<Vec<Found>, ReadError> {
    let file = File::parse(bytes).map_err(damaged)?;
    let (machine, chip) = (file.elf_header().e_machine(LittleEndian), file.elf_header().e_flags(LittleEndian).0 & 0xff);
    /// `gfx12-generic`
    const ANY_GFX12: u32 = 0x59;
    if machine != elf::EM_AMDGPU {
        return Err(ReadError::OtherChip(format!("ELF machine {}", machine.0)));
    } else if chip != ANY_GFX12 && Target::ALL.iter().all(|target| target.elf_machine != chip) {
        return Err(ReadError::OtherChip(format!("AMD's chip number {chip:#x}")));
    }

    let symbols: FxHashMap<&str, _> = file.symbols().filter_map(|symbol| Some((symbol.name().ok()?, symbol))).collect();
    let named = |name: &str| symbols.get(name).map(|symbol| contents(&file, symbol)).transpose();
    let mut found = vec![];
    for function in file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0) {
        let name = function.name().map_err(damaged)?.to_string();
        let mut launch = Launch::default();
        // HSA's kernel descriptor.
        if let Some(&[lds, scratch, .., properties, _]) = named(&format!("{name}.kd"))?.as_deref() {
            (launch.lds_bytes, launch.scratch_bytes_per_invocation) = (lds, scratch);
            launch.wave_size = if properties >> 10 & 1 != 0 { 32 } else { 64 };
        }
        found.push(Found { name, words: contents(&file, &function)?, launch, ..Found::default() });
    }
    let section = |name| file.section_by_name(name).map(|section| section.data().map_err(damaged)).transpose();
    if let (true, Some(text)) = (found.is_empty(), section(".text")?) {
        let code = words(text).into_iter().take_while(|&word| word != CODE_END).collect();
        found.push(Found { name: ".text".into(), words: code, ..Found::default() });
    }

    if let ([ours], Some(note)) = (&mut found[..], section(".note.rdnac")?) {
        /// Three words, and the owner's name.
        const HEADER: usize = 20;
        let description = note.get(HEADER..).unwrap_or_default();
        let end = description.iter().position(|&byte| byte == 0).unwrap_or(description.len());
        ours.launch = serde_json::from_slice(&description[..end]).map_err(damaged)?;
        ours.constant_data = named("constant_data")?.unwrap_or_default();
        if let Some(json) = section(SECTION)? {
            let Hints { weights, statistics } = serde_json::from_slice(json).map_err(damaged)?;
            ours.weights = Some(weights);
            ours.declared = statistics.iter().filter_map(|(name, &n)| Some((Statistic::from_name(name)?, n))).collect();
        }
    }
    found.retain(|shader| !shader.words.is_empty());
    Ok(found)
}
