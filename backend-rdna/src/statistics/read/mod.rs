//! Finds shaders in a listing or an ELF, whichever compiler wrote it.
//!
//! `listing` and `elf` give the words of each shader, and what the file says about it. The words are decoded into the
//! backend's own form of finished code, so they are measured just as a compiled shader is.

mod aco;
mod elf;
mod listing;
pub(super) mod weights;

pub(crate) use elf::{Hints, SECTION};

use crate::machine::{Block, Code, Line};
use crate::mir::Role;
use crate::{Launch, Target};
use rdnac_fossil::{Statistic, Statistics};
use rdnac_isa::{DecodeError, Instruction, Opcode, Operand, Reg, decode};
use rdnac_nir::Stage;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("there is no gfx12 code in it")]
    NoCode,
    #[error("the code is for {0}, not gfx12")]
    OtherChip(String),
    #[error("line {line}: {problem}")]
    Listing { line: usize, problem: String },
    #[error("not a readable ELF: {0}")]
    Elf(String),
    #[error("at byte {offset:#x} of `{name}`: {problem}")]
    Code { name: String, offset: usize, problem: String },
    #[error("{0} is beyond what the hardware allows")]
    Launch(&'static str),
}

/// What the caller knows better than the file.
#[derive(Clone, Copy, Default)]
pub struct Assumptions {
    pub wave_size: Option<u32>,
    pub invocations: Option<u32>,
}

/// A shader that was read from a file.
pub struct Listed {
    pub name: String,
    pub words: Vec<u32>,
    pub constant_data: Vec<u32>,
    /// Only the stage, the sizes and the resources.
    pub launch: Launch,
    /// Without those that neither the code nor the file tells.
    pub statistics: Statistics,
    /// Whether the file gives no weights, so that they come from the shape of the branches.
    pub has_guessed_weights: bool,
    code: Code,
}

/// One shader, as a file gives it. What the file does not say is zero.
#[derive(Default)]
struct Found {
    name: String,
    words: Vec<u32>,
    constant_data: Vec<u32>,
    launch: Launch,
    /// Each weight holds from its word on.
    weights: Option<Vec<(usize, f32)>>,
    declared: Vec<(Statistic, u64)>,
    /// The text names some fields that were not assembled, so the words have no meaningful hash.
    is_approximate: bool,
}

pub fn read(file: &[u8], assumptions: Assumptions) -> Result<Vec<Listed>, ReadError> {
    let found = match file.starts_with(&object::elf::ELFMAG) {
        true => elf::read(file)?,
        false => listing::read(&String::from_utf8_lossy(file))?,
    };
    if found.is_empty() {
        return Err(ReadError::NoCode);
    }
    found.into_iter().map(|shader| shader.measure(assumptions)).collect()
}

impl Listed {
    /// Finds a place where the cost model calls for `s_delay_alu` or `s_clause`, and the code has none.
    pub fn check_hints(&self) -> Result<(), String> {
        crate::machine::check_hints(&self.code)
    }
}

/// Each instruction, after the index of its first word.
fn instructions(words: &[u32], wave_size: u32) -> Result<Vec<(usize, Instruction)>, (usize, DecodeError)> {
    let (mut all, mut at) = (vec![], 0);
    while at < words.len() {
        let (instruction, length) = decode(&words[at..], wave_size).map_err(|error| (at, error))?;
        all.push((at, instruction));
        at += length;
    }
    Ok(all)
}

/// Only wave64 code handles EXEC or VCC as a pair.
fn guess_wave_size(words: &[u32]) -> u32 {
    let is_pair = |operand: &Operand| matches!(operand, Operand::Reg(Reg::EXEC | Reg::VCC, 2));
    let shows_64 = |(_, it): &(usize, Instruction)| {
        it.opcode.is_salu()
            && (it.defs.iter().chain(&it.srcs).any(is_pair) || it.opcode.writes_exec() && it.defs[0].regs().len() == 2)
    };
    if instructions(words, 32).is_ok_and(|all| all.iter().any(shows_64)) { 64 } else { 32 }
}

fn branch_target(at: usize, instruction: &Instruction) -> Option<usize> {
    instruction.opcode.is_branch().then(|| (at + 1).wrapping_add_signed((instruction.mods.imm as i16).into()))
}

impl Found {
    fn measure(mut self, assumptions: Assumptions) -> Result<Listed, ReadError> {
        let target = &Target::ALL[0];
        let mut statistics: Statistics = self.declared.iter().copied().collect();
        self.complete_sizes(assumptions, &statistics)?;
        let code = self.decode()?;
        let Found { name, words, constant_data, mut launch, weights, is_approximate, .. } = self;

        let lines = || code.blocks.iter().flat_map(|block| &block.lines);
        let registers = lines().flat_map(|line| line.reads().chain(line.writes()));
        let used = registers.map(|(_, end)| end.saturating_sub(Reg::vgpr(0).0).into()).fold(launch.vgprs, u32::max);
        launch.vgprs = target.allocated_vgprs(used, launch.wave_size);
        if launch.fragment_inputs.is_empty() {
            let loads = lines().filter(|line| line.opcode() == Opcode::ds_param_load);
            let count = loads.map(|line| u32::from(line.instruction.mods.attr) + 1).max().unwrap_or(0);
            let input = |slot| crate::abi::FragmentInput { slot, flat: false, per_vertex: false };
            launch.fragment_inputs = (0..count).map(input).collect();
        }

        super::measure(&mut statistics, &code, [&words, &constant_data], &launch, target);
        let statistics = statistics.iter().filter(|&(name, _)| name != Statistic::Hash || !is_approximate).collect();
        Ok(Listed { name, words, constant_data, launch, statistics, has_guessed_weights: weights.is_none(), code })
    }

    /// Settles the wave and workgroup sizes, and refuses what no GPU could launch.
    fn complete_sizes(&mut self, assumptions: Assumptions, declared: &Statistics) -> Result<(), ReadError> {
        let launch = &mut self.launch;
        let stated = assumptions.wave_size.or((launch.wave_size != 0).then_some(launch.wave_size));
        launch.wave_size = stated.unwrap_or_else(|| guess_wave_size(&self.words));
        if assumptions.invocations.is_some() || launch.workgroup_size.contains(&0) {
            launch.workgroup_size = [assumptions.invocations.unwrap_or(launch.wave_size), 1, 1];
        }
        let invocations = launch.workgroup_size.iter().fold(1, |product: u32, &size| product.saturating_mul(size));
        let declared = |statistic| u32::try_from(declared[statistic]).unwrap_or(u32::MAX);
        launch.vgprs = launch.vgprs.max(declared(Statistic::Vgprs));
        launch.lds_bytes = launch.lds_bytes.max(declared(Statistic::Lds));
        if launch.scratch_bytes_per_invocation == 0 {
            launch.scratch_bytes_per_invocation = declared(Statistic::Scratch) / launch.wave_size.max(1);
        }
        // As RADV chooses.
        launch.cu_mode |= launch.lds_bytes > 0;
        let limits = [
            (matches!(launch.wave_size, 32 | 64), "the wave size"),
            (launch.stage != Stage::Compute || (1..=1024).contains(&invocations), "the workgroup size"),
            (launch.vgprs <= 256, "the number of VGPRs"),
            (launch.lds_bytes <= 1 << 16, "the LDS size"),
            (launch.scratch_bytes_per_invocation <= 1 << 21, "the scratch size"),
        ];
        limits.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, what)| Err(ReadError::Launch(what)))
    }

    fn decode(&self) -> Result<Code, ReadError> {
        let error = |at: usize, problem: String| ReadError::Code { name: self.name.clone(), offset: 4 * at, problem };
        let all =
            instructions(&self.words, self.launch.wave_size).map_err(|(at, cause)| error(at, cause.to_string()))?;
        let (mut targets, mut is_target, mut starts_loop) = (vec![], vec![false; all.len()], vec![false; all.len()]);
        for (index, (at, instruction)) in all.iter().enumerate() {
            let target = branch_target(*at, instruction).map(|word| all.binary_search_by_key(&word, |it| it.0));
            let target = target.transpose().map_err(|_| error(*at, "the branch leads to no instruction".into()))?;
            if let Some(target) = target {
                is_target[target] = true;
                starts_loop[target] |= target <= index;
            }
            if instruction.defs.iter().chain(&instruction.srcs).flat_map(|it| it.regs()).any(|reg| reg > Reg::vgpr(255))
            {
                return Err(error(*at, "an operand goes past the last VGPR".into()));
            }
            targets.push(target);
        }

        // The `s_nop`s that align a loop count only as size.
        let mut is_padding = vec![false; all.len()];
        for index in (1..all.len()).rev() {
            let is_aligned_loop = starts_loop[index] && all[index].0 % 16 == 0;
            is_padding[index - 1] =
                (is_aligned_loop || is_padding[index]) && all[index - 1].1 == Instruction::immediate(Opcode::s_nop, 0);
        }

        let mut weights: Vec<f32> = match &self.weights {
            Some(stated) => all.iter().map(|&(at, _)| weights::stated(stated, at)).collect(),
            None => weights::guess(&all, &targets),
        };
        weights::clear_islands(&all, &targets, &mut weights);
        let (mut blocks, mut block_of, mut is_open) = (Vec::<Block>::new(), vec![], false);
        for (index, &(_, instruction)) in all.iter().enumerate() {
            match blocks.last_mut() {
                // A branch to padding goes to the loop.
                Some(last) if last.lines.is_empty() => last.is_target |= is_target[index],
                _ if is_open && !is_target[index] => {}
                _ => blocks.push(Block { lines: vec![], is_target: is_target[index] }),
            }
            block_of.push(blocks.len() - 1);
            let target = targets[index].unwrap_or(0) as u32;
            let line = Line { instruction, role: Role::Plain, target, source: 0, weight: weights[index] };
            blocks[block_of[index]].lines.extend((!is_padding[index]).then_some(line));
            is_open = targets[index].is_none() && instruction.opcode != Opcode::s_endpgm;
        }
        for line in blocks.iter_mut().filter_map(|block| block.lines.last_mut()) {
            line.target = block_of[line.target as usize] as u32;
        }
        Ok(Code { blocks, has_two_halves: self.launch.wave_size == 64 && self.launch.invocations() > 32, copies: 0 })
    }
}
