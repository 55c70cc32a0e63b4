//! What a reader wants to know about one shader: where each instruction came from, how many VGPRs are live there,
//! what its loops hold, and what limits its occupancy. None of it is computed unless it is asked for.

use crate::liveness::Liveness;
use crate::machine::{Code, Line};
use crate::mir::Program;
use crate::{Launch, Target};
use rdnac_isa::{Format, Opcode, Reg};
use rdnac_nir::Shader;
use serde::Serialize;
use std::collections::BTreeMap;

const MAX_QUOTED: usize = 200;

#[derive(Serialize)]
pub struct Annotations {
    /// In the order of the code.
    pub instructions: Vec<Note>,
    pub loops: Vec<Loop>,
    pub occupancy: Occupancy,
}

#[derive(Serialize)]
pub struct Note {
    pub text: String,
    /// After the instruction. A wait or a hint has the count of the instruction that it serves.
    pub live_vgprs: u32,
    pub source: Option<Source>,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Source {
    pub file: String,
    pub line: u32,
    /// The line itself, if the module has it.
    pub text: Option<String>,
}

/// The counts include those of inner loops.
#[derive(Serialize)]
pub struct Loop {
    pub label: String,
    /// 1 for an outermost loop.
    pub depth: usize,
    /// Index into [`Annotations::instructions`].
    pub first: usize,
    pub instrs: usize,
    pub valu: usize,
    pub salu: usize,
    pub vmem: usize,
    pub smem: usize,
    pub peak_live_vgprs: u32,
}

/// Waves in one SIMD, at the shader's own wave size.
#[derive(Serialize)]
pub struct Occupancy {
    pub waves: u32,
    pub max_waves: u32,
    pub resources: Vec<Resource>,
}

#[derive(Serialize)]
pub struct Resource {
    pub name: &'static str,
    pub used: u32,
    /// If nothing else were in the way.
    pub allows_waves: u32,
    /// If it limits the occupancy: how much less of it would allow more waves.
    pub excess: Option<u32>,
}

/// For each number that [`number_instructions`] gave out, the source line and the live VGPRs.
pub(crate) struct Origins(Vec<(u32, u32)>);

/// Liveness is known only before lowering, which forgets the logical control flow. Each instruction's source line is
/// replaced with a number of its own, which later passes carry along as they would the line.
pub(crate) fn number_instructions(program: &mut Program) -> Origins {
    let liveness = Liveness::new(program);
    let mut origins: Vec<_> = liveness.demand.iter().map(|demand| (0, demand.vgprs)).collect();
    for (block, start) in program.blocks.iter_mut().zip(liveness.block_starts) {
        for (position, inst) in (start + 1..).zip(&mut block.insts) {
            origins[position as usize].0 = std::mem::replace(&mut inst.line, position);
        }
    }
    Origins(origins)
}

impl Annotations {
    pub(crate) fn new(code: &Code, origins: &Origins, shader: &Shader, launch: &Launch, target: &Target) -> Self {
        let lines: Vec<&Line> = code.blocks.iter().flat_map(|block| &block.lines).collect();
        let note = |line: &&Line| {
            let (index, live_vgprs) = origins.0[line.source as usize];
            let place = shader.lines[index as usize];
            let source = (place.number > 0).then(|| Source {
                file: shader.files[place.file as usize].clone(),
                line: place.number,
                text: None,
            });
            Note { text: super::listing::text(line).to_string(), live_vgprs, source }
        };
        let instructions: Vec<_> = lines.iter().map(note).collect();
        Self { loops: loops(code, &lines, &instructions), occupancy: occupancy(&lines, launch, target), instructions }
    }

    /// Fills in the text of each source line, or the start of a long one.
    pub fn quote<'a>(&mut self, line_of: impl Fn(&str, u32) -> Option<&'a str>) {
        for source in self.instructions.iter_mut().filter_map(|note| note.source.as_mut()) {
            source.text = line_of(&source.file, source.line).map(|text| text.chars().take(MAX_QUOTED).collect());
        }
    }
}

/// A loop runs from a label to the last branch back to it.
fn loops(code: &Code, lines: &[&Line], notes: &[Note]) -> Vec<Loop> {
    // A branch that is out of reach goes by way of islands, which belong to no loop.
    let island = |block: usize| match &code.blocks[block].lines[..] {
        [jump] if jump.opcode() == Opcode::s_branch && jump.weight == 0.0 => Some(jump.target as usize),
        _ => None,
    };
    let (mut starts, mut ends) = (vec![0], BTreeMap::new());
    for (index, block) in code.blocks.iter().enumerate() {
        starts.push(starts[index] + block.lines.len());
        let branch = block.lines.last().filter(|line| line.opcode().is_branch() && island(index).is_none());
        let hops = std::iter::successors(branch.map(|line| line.target as usize), |&target| island(target));
        let header = hops.take(code.blocks.len()).last().filter(|&target| target <= index);
        ends.extend(header.map(|header| (header, starts[index + 1])));
    }
    let mut open: Vec<usize> = vec![];
    let describe = |(header, end): (usize, usize)| {
        let first = starts[header];
        open.retain(|&outer_end| outer_end > first);
        open.push(end);
        let count =
            |is_kind: fn(Opcode) -> bool| lines[first..end].iter().filter(|line| is_kind(line.opcode())).count();
        Loop {
            label: format!(".Lblock{header}"),
            depth: open.len(),
            first,
            instrs: end - first,
            valu: count(Opcode::is_valu),
            salu: count(Opcode::is_salu),
            vmem: count(Opcode::is_vmem),
            smem: count(|opcode| opcode.format() == Format::Smem),
            peak_live_vgprs: notes[first..end].iter().map(|note| note.live_vgprs).fold(0, u32::max),
        }
    };
    ends.into_iter().map(describe).collect()
}

fn occupancy(lines: &[&Line], launch: &Launch, target: &Target) -> Occupancy {
    let (waves, max_waves) = (target.waves(launch.vgprs, launch), target.max_waves);
    let resource = |name, used: u32, allowed: &dyn Fn(u32) -> u32| Resource {
        name,
        used,
        allows_waves: allowed(used).min(max_waves),
        excess: (1..=used)
            .find(|less| allowed(used - less) > waves)
            .filter(|_| allowed(used) == waves && waves < max_waves),
    };
    let registers = lines.iter().flat_map(|line| line.reads().chain(line.writes()));
    let vgprs = registers.map(|(_, end)| end.saturating_sub(Reg::vgpr(0).0).into()).fold(0, u32::max);
    let resources = vec![
        resource("VGPRs", vgprs, &|vgprs| target.waves_by_vgprs(vgprs, launch)),
        resource("LDS bytes", Target::lds_use(launch), &|bytes| target.waves_by_lds(bytes, launch)),
    ];
    Occupancy { waves, max_waves, resources }
}
