//! Assembly that `llvm-mc` turns into the same bytes as the ELF's code.

use super::Binary;
use super::assemble::CODE_END;
use itertools::Itertools;
use rdnac_fossil::Statistic;
use std::fmt::{Display, Formatter, Result};

pub struct Listing<'a>(&'a Binary);

impl Binary {
    pub fn listing(&self) -> Listing<'_> {
        Listing(self)
    }
}

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let Binary { words, code_words, data_start, launch, statistics, code, padding, .. } = self.0;
        writeln!(
            f,
            "; -triple=amdgcn-amd-amdpal -mcpu={} -mattr=+real-true16,+wavefrontsize{}",
            launch.target, launch.wave_size
        )?;
        writeln!(f, "main:")?;
        let mut is_target = vec![false; code.blocks.len()];
        let branches =
            code.blocks.iter().filter_map(|block| block.lines.last()).filter(|line| line.opcode().is_branch());
        branches.for_each(|branch| is_target[branch.target as usize] = true);
        for (index, block) in code.blocks.iter().enumerate() {
            (0..padding[index]).try_for_each(|_| writeln!(f, "\ts_nop 0"))?;
            if is_target[index] {
                writeln!(f, ".Lblock{index}:")?;
            }
            for line in &block.lines {
                match line.opcode() {
                    opcode if opcode.is_branch() => writeln!(f, "\t{} .Lblock{}", opcode.name(), line.target)?,
                    _ => writeln!(f, "\t{}", line.instruction)?,
                }
            }
        }
        writeln!(f, "\t.fill {}, 4, {CODE_END:#x} ; s_code_end", data_start - code_words)?;
        for row in words[*data_start..].chunks(8) {
            writeln!(f, "\t.long {}", row.iter().format_with(", ", |word, f| f(&format_args!("{word:#010x}"))))?;
        }
        writeln!(f, "\n; {} shader, wave{}", launch.stage, launch.wave_size)?;
        Statistic::ALL
            .iter()
            .filter(|statistic| Statistic::CSV_ORDER.contains(statistic))
            .try_for_each(|&statistic| writeln!(f, "; {statistic}: {}", statistics[statistic]))
    }
}
