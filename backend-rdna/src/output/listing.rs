//! Assembly that `llvm-mc` turns into the same bytes as the ELF's code.

use super::Binary;
use super::annotations::{Annotations, Loop, Occupancy, Resource};
use super::assemble::CODE_END;
use crate::machine::Line;
use itertools::Itertools;
use rdnac_fossil::Statistic;
use rdnac_nir::Stage;
use std::fmt::{Display, Formatter, Result};

pub struct Listing<'a>(&'a Binary);

impl Binary {
    pub fn listing(&self) -> Listing<'_> {
        Listing(self)
    }
}

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let Binary { words, code_words, data_start, launch, statistics, code, padding, annotations, .. } = self.0;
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
        let mut notes = annotations.iter().flat_map(|annotations| &annotations.instructions);
        let (mut source, mut weight) = (None, 1.0);
        for (index, block) in code.blocks.iter().enumerate() {
            (0..padding[index]).try_for_each(|_| writeln!(f, "\ts_nop 0"))?;
            if is_target[index] {
                writeln!(f, ".Lblock{index}:")?;
            }
            for line in &block.lines {
                if std::mem::replace(&mut weight, line.weight) != line.weight {
                    writeln!(f, "; weight {weight}")?;
                }
                let Some(note) = notes.next() else {
                    writeln!(f, "\t{}", text(line))?;
                    continue;
                };
                if let Some(new) = note.source.as_ref().filter(|&new| source != Some(new)) {
                    let text = new.text.iter().map(|text| format!(": {}", text.replace(char::is_control, " ")));
                    writeln!(f, "; {}:{}{}", new.file.escape_debug(), new.line, text.format(""))?;
                    source = Some(new);
                }
                writeln!(f, "\t{:71} ; {:3} live", note.text, note.live_vgprs)?;
            }
        }
        writeln!(f, "\t.fill {}, 4, {CODE_END:#x} ; s_code_end", data_start - code_words)?;
        for row in words[*data_start..].chunks(8) {
            writeln!(f, "\t.long {}", row.iter().format_with(", ", |word, f| f(&format_args!("{word:#010x}"))))?;
        }
        annotations.iter().try_for_each(|annotations| summarize(f, annotations))?;
        writeln!(f, "\n; {} shader, wave{}", launch.stage, launch.wave_size)?;
        if launch.stage == Stage::Compute {
            writeln!(f, "; workgroup_size: {}", launch.workgroup_size.iter().format(", "))?;
        }
        Statistic::ALL
            .iter()
            .filter(|statistic| Statistic::CSV_ORDER.contains(statistic))
            .try_for_each(|&statistic| writeln!(f, "; {statistic}: {}", statistics[statistic]))
    }
}

pub(super) fn text(line: &Line) -> impl Display {
    std::fmt::from_fn(move |f| match line.opcode() {
        opcode if opcode.is_branch() => write!(f, "{} .Lblock{}", opcode.name(), line.target),
        _ => write!(f, "{}", line.instruction),
    })
}

fn summarize(f: &mut Formatter, annotations: &Annotations) -> Result {
    writeln!(f)?;
    for Loop { label, depth, instrs, valu, salu, vmem, smem, peak_live_vgprs, .. } in &annotations.loops {
        write!(f, "; Loop at {label}, depth {depth}: {instrs} instructions, {valu} VALU, {salu} SALU, ")?;
        writeln!(f, "{vmem} VMEM, {smem} SMEM, up to {peak_live_vgprs} live VGPRs")?;
    }
    let Occupancy { waves, max_waves, resources } = &annotations.occupancy;
    writeln!(f, "; Occupancy: {waves} of {max_waves} waves in a SIMD")?;
    resources.iter().try_for_each(|Resource { name, used, allows_waves, excess }| {
        let advice = excess.map(|excess| format!(", which is the limit; {excess} fewer would allow more"));
        writeln!(f, ";   {used} {name} allow {allows_waves}{}", advice.unwrap_or_default())
    })
}
