//! Assembly as text: ours, LLVM's, `llvm-objdump`'s, and RADV's dump of NIR, ACO's IR and the disassembly.
//!
//! Where a line has its encoding in a comment, that is taken. Otherwise its text is assembled.

use super::{Found, ReadError, aco};
use crate::output::CODE_END;
use rdnac_fossil::Statistic;
use rdnac_isa::{Instruction, Opcode, assemble, encode};
use rdnac_nir::Stage;
use rustc_hash::{FxHashMap, FxHashSet};

/// More than any driver loads.
const MAX_WORDS: usize = 1 << 22;
const NOP: u32 = 0xbf80_0000;
const END_PROGRAM: u32 = 0xbfb0_0000;

/// A line, without the space around its parts.
#[derive(Clone, Copy)]
struct Row<'a> {
    number: usize,
    label: Option<&'a str>,
    statement: &'a str,
    comment: &'a str,
}

impl<'a> Row<'a> {
    fn new(number: usize, line: &'a str) -> Row<'a> {
        let comment_at = [line.find(';'), line.find("//")].into_iter().flatten().min().unwrap_or(line.len());
        let (text, comment) = (line[..comment_at].trim(), line[comment_at..].trim_start_matches([';', '/']).trim());
        let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "_.$".contains(c));
        let (label, statement) = match text.split_once(':') {
            Some((name, rest)) if is_name(name) => (Some(name), rest.trim()),
            // `llvm-objdump` writes `0000000000000100 <name>:`.
            Some((name, "")) if name.ends_with('>') => (name.trim_end_matches('>').split('<').nth(1), ""),
            _ => (None, text),
        };
        Row { number, label, statement, comment }
    }

    fn split(&self) -> (&'a str, &'a str) {
        self.statement.split_once(char::is_whitespace).map_or((self.statement, ""), |(head, rest)| (head, rest.trim()))
    }

    fn branch(&self) -> Option<(Opcode, &'a str)> {
        let (mnemonic, label) = self.split();
        let opcode = Opcode::from_name(mnemonic).filter(|opcode| opcode.is_branch())?;
        label.starts_with(|c: char| !c.is_ascii_digit() && c != '-').then_some((opcode, label))
    }

    /// ACO writes `bf870002`, and `llvm-objdump` `000000000100: BF870002 <main+0x20>`.
    fn encoding(&self) -> Option<Vec<u32>> {
        let words = self.comment.split_whitespace().filter(|word| !word.ends_with([':', '>']));
        words.map(hex_word).collect::<Option<Vec<_>>>().filter(|words| !words.is_empty() && !self.statement.is_empty())
    }

    fn error(&self, problem: impl ToString) -> ReadError {
        ReadError::Listing { line: self.number, problem: problem.to_string() }
    }
}

fn hex_word(word: &str) -> Option<u32> {
    u32::from_str_radix(word, 16).ok().filter(|_| word.len() == 8)
}

fn integer(word: &str) -> Option<u32> {
    word.trim().strip_prefix("0x").map_or(word.trim().parse(), |digits| u32::from_str_radix(digits, 16)).ok()
}

pub fn read(text: &str) -> Result<Vec<Found>, ReadError> {
    let lines: Vec<&str> = text.trim_start_matches('\u{feff}').lines().map(str::trim).collect();
    let (mut template, mut block_weights, mut start) = (Found::default(), vec![], 0);
    if let Some(at) = lines.iter().position(|&line| line == "== Assembly") {
        let header = lines[..at].iter().take_while(|line| !line.starts_with("impl "));
        header.for_each(|line| template.take_hint(line));
        (block_weights, start) = (aco::weights(lines[..at].iter().copied()), at + 1);
    }

    let (mut rows, mut in_metadata) = (vec![], false);
    for (index, &line) in lines.iter().enumerate().skip(start) {
        in_metadata |= matches!(line, ".amdgpu_metadata" | ".amdgpu_pal_metadata");
        if line.starts_with(".amdgcn_target") || line.starts_with("; -triple") {
            let chip = line.find("gfx").and_then(|at| line[at..].split(['"', ':', ' ']).next());
            if let Some(chip) = chip.filter(|chip| !chip.starts_with("gfx120") && *chip != "gfx12-generic") {
                return Err(ReadError::OtherChip(chip.into()));
            }
        }
        let is_heading = line.contains("file format elf") || line.starts_with("Disassembly of section");
        rows.extend((!in_metadata && !is_heading).then(|| Row::new(index + 1, line)));
        in_metadata &= !line.starts_with(".end_amdgpu");
    }

    // A label that is neither local nor the target of a branch names a shader.
    let targets: FxHashSet<&str> = rows.iter().filter_map(|row| Some(row.branch()?.1)).collect();
    let name_at = |row: &Row| {
        let is_local = |label: &str| label.starts_with('.') || label.starts_with("BB") || targets.contains(label);
        row.label.filter(|label| !is_local(label)).map(String::from)
    };
    let mut found = vec![];
    for rows in rows.chunk_by(|_, next| name_at(next).is_none()) {
        let shader = Found {
            name: name_at(&rows[0]).unwrap_or("main".into()),
            launch: template.launch.clone(),
            weights: (!block_weights.is_empty()).then(Vec::new),
            ..Found::default()
        };
        found.extend(Assembler::new(shader, &block_weights).run(rows)?);
    }
    Ok(found)
}

impl Found {
    /// Notes what a comment, a directive or a line of NIR's header says about the shader, if anything.
    fn take_hint(&mut self, text: &str) {
        let launch = &mut self.launch;
        if let Some((stage, wave_size)) = text.split_once(" shader, wave")
            && let (Ok(stage), Ok(wave_size)) = (stage.parse(), wave_size.parse())
        {
            // Our own listing, which starts at weight 1.
            (launch.stage, launch.wave_size, launch.cu_mode, self.is_approximate) = (stage, wave_size, true, false);
            self.weights.get_or_insert_default();
        }
        let Some((key, value)) = text.split_once([':', ' ', '\t']) else { return };
        let (value, number) = (value.trim(), value.split_whitespace().next().and_then(integer));
        match (key, number) {
            ("weight", _) if let Ok(weight @ 0.0..=1e12) = value.parse() => {
                self.weights.get_or_insert_default().push((self.words.len(), weight))
            }
            ("shader", _) if value == "MESA_SHADER_FRAGMENT" => launch.stage = Stage::Fragment,
            ("shader", _) if value == "MESA_SHADER_VERTEX" => launch.stage = Stage::Vertex,
            ("workgroup_size", _) => {
                launch.workgroup_size.iter_mut().zip(value.split(',')).for_each(|(to, n)| *to = integer(n).unwrap_or(0))
            }
            ("max_subgroup_size", Some(size)) => launch.wave_size = size,
            (".amdhsa_wavefront_size32", Some(is_32)) => launch.wave_size = if is_32 != 0 { 32 } else { 64 },
            ("shared_size" | "LDSByteSize", Some(bytes)) => launch.lds_bytes = bytes,
            ("scratch" | "ScratchSize", Some(bytes)) => launch.scratch_bytes_per_invocation = bytes,
            (_, Some(number)) => {
                let statistic = Statistic::CSV_ORDER.iter().find(|statistic| statistic.short_name() == key);
                self.declared.extend(statistic.map(|&statistic| (statistic, number.into())));
            }
            _ => {}
        }
    }
}

struct Assembler<'a> {
    shader: Found,
    /// By ACO's block numbers.
    block_weights: &'a [f32],
    labels: FxHashMap<&'a str, usize>,
    /// The words that need a distance.
    branches: Vec<(usize, &'a str, Row<'a>)>,
    /// Where the last instruction starts.
    previous: usize,
    has_instruction: bool,
    is_past_code: bool,
}

impl<'a> Assembler<'a> {
    fn new(shader: Found, block_weights: &'a [f32]) -> Self {
        let (labels, branches) = Default::default();
        Assembler { shader, block_weights, labels, branches, previous: 0, has_instruction: false, is_past_code: false }
    }

    /// Gives nothing for a symbol that holds only data.
    fn run(mut self, rows: &[Row<'a>]) -> Result<Option<Found>, ReadError> {
        for row in rows {
            if let Some(label) = row.label {
                self.labels.insert(label, self.shader.words.len());
                if let (Some(block), false) = (aco::number(label), self.block_weights.is_empty()) {
                    // The way out after a discard is added after the IR is printed.
                    let weight = self.block_weights.get(block).copied().unwrap_or(1.0);
                    self.shader.weights.get_or_insert_default().push((self.shader.words.len(), weight));
                }
            }
            self.shader.take_hint(if row.statement.is_empty() { row.comment } else { row.statement });
            self.statement(row)?;
            if self.shader.words.len() > MAX_WORDS {
                return Err(row.error(format_args!("too large: a shader is limited to {MAX_WORDS} words")));
            }
        }
        for (at, label, row) in self.branches {
            let target =
                self.labels.get(label).ok_or_else(|| row.error(format_args!("there is no label `{label}`")))?;
            let distance = i16::try_from(*target as isize - at as isize - 1);
            self.shader.words[at] |= u32::from(distance.map_err(|_| row.error("the label is out of reach"))? as u16);
        }
        // A disassembly shows the padding before the next function.
        if let Some(last) =
            self.shader.words.iter().rposition(|&word| word != NOP).filter(|&at| self.shader.words[at] == END_PROGRAM)
        {
            self.shader.words.truncate(last + 1);
        }
        Ok(self.has_instruction.then_some(self.shader))
    }

    fn statement(&mut self, row: &Row<'a>) -> Result<(), ReadError> {
        let Found { words, constant_data, is_approximate, .. } = &mut self.shader;
        let (head, rest) = row.split();
        let encoding = row.encoding();
        match head {
            "" | "/*" | "..." => {}
            "s_code_end" | ".fill" | ".size" | ".section" => self.is_past_code = self.has_instruction,
            ".long" if encoding.is_none() => {
                let into = if self.is_past_code { constant_data } else { words };
                into.extend(rest.split(',').filter_map(integer));
            }
            ".p2align" if self.has_instruction && !self.is_past_code => {
                let power = integer(rest).filter(|power| (2..=12).contains(power));
                let power = power.ok_or_else(|| row.error("the alignment is not understood"))?;
                words.resize(words.len().next_multiple_of(1 << (power - 2)), NOP);
            }
            // ACO's constant data: `[000032] ff7dff7f ff75ff77`.
            _ if head.starts_with('[') => constant_data.extend(rest.split_whitespace().filter_map(hex_word)),
            // ACO's `(then repeated 2 times)`.
            "(then" => {
                let count = rest.split(' ').find_map(integer).filter(|&count| count as usize <= MAX_WORDS);
                let last = self.previous..words.len();
                for _ in 0..count.ok_or_else(|| row.error("the count is not understood"))? {
                    self.previous = words.len();
                    words.extend_from_within(last.clone());
                }
            }
            _ if head.starts_with('.') && encoding.is_none() || rest.starts_with('=') => {}
            _ if encoding.as_deref() == Some(&[CODE_END]) || self.is_past_code && encoding.is_some() => {}
            _ => {
                (self.previous, self.has_instruction, self.is_past_code) = (words.len(), true, false);
                *is_approximate |= encoding.is_none();
                match (encoding, row.branch()) {
                    (Some(encoding), _) => words.extend(encoding),
                    (None, Some((opcode, label))) => {
                        self.branches.push((words.len(), label, *row));
                        encode(&Instruction::immediate(opcode, 0), words);
                    }
                    (None, None) => assemble(row.statement, words).map_err(|problem| row.error(problem))?,
                }
            }
        }
        Ok(())
    }
}
