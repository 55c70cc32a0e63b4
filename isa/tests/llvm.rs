//! Every opcode, with random operands and modifiers, against LLVM's assembler and through a round trip.

use std::collections::HashSet;
use std::io::Write;
use std::process::{Command, Stdio};

use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, RngSeed, TestRng};
use rdnac_isa::{Dpp, Format, Instruction, Kind, Modifiers, Opcode, Operand, Reg, Scope, decode, encode, flag};

fn words_of(instruction: &Instruction) -> Vec<u32> {
    let mut words = Vec::new();
    encode(instruction, &mut words);
    words
}

/// Makes legal instructions by random changes, keeping those that `check` accepts.
struct Generator {
    rng: TestRng,
    wave_size: u32,
}

impl Generator {
    fn new(seed: u8, wave_size: u32) -> Generator {
        Generator { rng: TestRng::from_seed(RngAlgorithm::XorShift, &[seed | 1; 16]), wave_size }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.next_u32() as usize % choices.len()]
    }

    fn operand(&mut self, kind: Kind) -> Operand {
        let dwords = match kind.dwords(self.wave_size) {
            0 => self.pick(&[1, 1, 2, 3, 4, 5]),
            dwords => dwords,
        };
        let random = self.rng.next_u32();
        match self.rng.next_u32() % 8 {
            0..4 => Operand::Reg(Reg::vgpr(random as u16 % self.pick(&[128, 256])), dwords),
            4 => Operand::Reg(Reg::sgpr(random as u16 % 26 * 4), dwords),
            5 => Operand::Reg(self.pick(&[Reg::VCC, Reg::VCC, Reg::sgpr(5), Reg::ttmp(4)]), dwords),
            6 => Operand::Const(self.pick(&[
                0,
                64,
                65,
                !15,
                0x3c00,
                0x3118,
                0x3f80_0000,
                0x3ff0_0000,
                random,
                random >> 16,
            ])),
            _ => Operand::None,
        }
    }

    fn change_modifier(&mut self, mods: &mut Modifiers) {
        let random = self.rng.next_u32();
        let [a, b, c, d] = random.to_le_bytes();
        let on = a & 1 != 0;
        match self.rng.next_u32() % 20 {
            0 => mods.neg = a & 7,
            1 => mods.abs = a & 7,
            2 => mods.opsel ^= 1 << (a & 3),
            3 => mods.opsel_hi = a & 7,
            4 => mods.neg_hi = a & 7,
            5 => mods.omod = self.pick(&[0, 0, 1, 2, 3]),
            6 => mods.clamp = on,
            7 => {
                let control = random as u16 % 0x170;
                let row =
                    Dpp::Row { control, row_mask: c & 15, bank_mask: c >> 4, bound_ctrl: d & 1 != 0, fi: d & 2 != 0 };
                mods.dpp = self.pick(&[None, None, Some(row), Some(Dpp::Eight { lanes: [b, c, d], fi: on })]);
            }
            8 => mods.imm = self.pick(&[3, 9, 0x112, u16::from(a)]),
            9 => mods.offset = random as i32 >> self.pick(&[8, 16, 24]),
            10 => mods.offset1 = a,
            11 => mods.scope = self.pick(&[Scope::Cu, Scope::Se, Scope::Dev, Scope::Sys]),
            12 => mods.th = a & 7,
            13 => mods.format = a & 63,
            14 => (mods.target, mods.done) = (b & 31, on),
            15 => (mods.attr, mods.chan) = (a & 31, b & 3),
            16 => (mods.wait_va_vdst, mods.wait_vm_vsrc) = (a & 15, b & 1),
            17 => mods.wait_exp = a & 7,
            18 => mods.unorm = on,
            _ => {}
        }
    }

    /// Random operands, with the modifiers that decide their sizes.
    fn guess(&mut self, opcode: Opcode) -> Instruction {
        let info = opcode.info();
        let mut guess = Instruction::new(opcode, &[], &[]);
        for (def, &kind) in guess.defs.iter_mut().zip(info.defs) {
            *def = self.operand(kind);
        }
        for (i, &kind) in info.srcs.iter().enumerate().filter(|(_, kind)| **kind != Kind::Unused) {
            guess.srcs[i] = if kind == Kind::Tied { guess.defs[0] } else { self.operand(kind) };
        }
        if opcode.is_swap() {
            guess.defs = [guess.srcs[1], guess.srcs[0]];
        }
        if opcode.is_vmem() && !info.srcs.is_empty() {
            // Memory operands depend on each other too much to guess, so let the decoder size random fields.
            let mut words = words_of(&Instruction::new(opcode, &[], &[]));
            words[0] = words[0] & !0x7f
                | self.rng.next_u32() & if info.srcs[0] == Kind::B256 { 0x3c0_006f } else { 0x40_007e };
            words[1] |= self.rng.next_u32() & 0xfe92_f8ff;
            words[2] = self.rng.next_u32();
            guess = decode(&words, self.wave_size).unwrap().0;
        }
        guess
    }

    fn instruction(&mut self, opcode: Opcode) -> Instruction {
        let found = (0..100_000).map(|_| self.guess(opcode)).find(|guess| guess.check().is_ok());
        let mut instruction = found.unwrap_or_else(|| panic!("no legal form of {opcode}"));
        for _ in 0..self.pick(&[0, 8, 40]) {
            let mut changed = instruction;
            self.change_modifier(&mut changed.mods);
            if changed.check().is_ok() {
                instruction = changed;
            }
        }
        instruction
    }

    fn pairs(&mut self) -> Vec<Instruction> {
        let halves: Vec<Opcode> = Opcode::ALL.iter().copied().filter(|opcode| opcode.dual().is_some()).collect();
        let half = |this: &mut Self, opcode| {
            let mut half = this.instruction(opcode);
            if opcode.format() == Format::Vop3p {
                half.srcs[2] = half.defs[0];
            }
            Instruction { mods: Modifiers::default(), ..half }
        };
        let mut pairs = Vec::new();
        while pairs.len() < 1000 {
            let opcodes = [self.pick(&halves), self.pick(&halves)];
            let [x, mut y] = opcodes.map(|opcode| half(self, opcode));
            y.srcs[0] = self.pick(&[y.srcs[0], y.srcs[0], x.srcs[0]]);
            pairs.extend(Instruction::pair(&x, &y).filter(|pair| pair.check().is_ok()));
        }
        let seen: HashSet<_> = pairs.iter().map(|pair| pair.dual).collect();
        assert_eq!(seen.len(), halves.len());
        pairs
    }
}

fn parsed(text: &str) -> Result<Vec<u32>, rdnac_isa::ParseError> {
    let mut words = Vec::new();
    rdnac_isa::assemble(text, &mut words).map(|()| words)
}

/// LLVM's own spelling, and the bytes, of each line that is an instruction.
fn assemble(text: String, wave_size: u32) -> Vec<(String, Vec<u8>)> {
    let mut llvm = Command::new("llvm-mc-22")
        .args(["-triple=amdgcn-amd-amdpal", "-mcpu=gfx1201", "-show-encoding"])
        .arg(format!("-mattr=+real-true16,+wavefrontsize{wave_size}"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("llvm-mc-22 is needed on PATH");
    llvm.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = llvm.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let byte = |text: &str| u8::from_str_radix(&text[2..4], 16).unwrap();
    let listing = String::from_utf8(output.stdout).unwrap();
    let lines = listing.lines().filter_map(|line| line.split_once("; encoding: ["));
    lines.map(|(text, bytes)| (text.trim().into(), bytes.split(',').map(byte).collect())).collect()
}

fn agrees_with_llvm(wave_size: u32) {
    let mut generator = Generator::new(wave_size as u8, wave_size);
    let mut all: Vec<_> =
        Opcode::ALL.iter().flat_map(|&opcode| [opcode; 24]).map(|op| generator.instruction(op)).collect();
    if wave_size == 32 {
        all.extend(generator.pairs());
    }
    all.retain(|instruction| !instruction.to_string().starts_with(".long"));
    assert_eq!(all.iter().map(|instruction| instruction.opcode).collect::<HashSet<_>>().len(), Opcode::ALL.len());

    let theirs = assemble(all.iter().map(|instruction| format!("{instruction}\n")).collect(), wave_size);
    assert_eq!(theirs.len(), all.len());
    let mut differences = String::new();
    for (instruction, (spelling, theirs)) in all.iter().zip(theirs) {
        let words = words_of(instruction);
        let ours: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let again = decode(&words, wave_size).map(|(decoded, length)| (decoded.to_string(), length));
        if ours != theirs || again != Ok((instruction.to_string(), instruction.words())) {
            differences += &format!("{instruction}: ours {ours:02x?}, LLVM's {theirs:02x?}, decoded {again:?}\n");
        }
        for text in [instruction.to_string(), spelling].into_iter().filter(|text| !text.contains("/* invalid")) {
            let is_symbolic =
                ["hwreg(", "sendmsg(", "swizzle(", "BUF_FMT", "depctr_"].iter().any(|it| text.contains(it));
            if !parsed(&text).is_ok_and(|own| own == words || is_symbolic && own.len() == words.len()) {
                differences += &format!("`{text}` is {words:08x?}, but parses as {:08x?}\n", parsed(&text));
            }
        }
    }
    assert!(differences.is_empty(), "{differences}");
}

#[test]
fn wave32_agrees_with_llvm() {
    agrees_with_llvm(32);
}

#[test]
fn wave64_agrees_with_llvm() {
    agrees_with_llvm(64);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn decoding_undoes_encoding(seed: u8, opcode in prop::sample::select(Opcode::ALL), wave64: bool) {
        let wave_size = if wave64 { 64 } else { 32 };
        let words = words_of(&Generator::new(seed, wave_size).instruction(opcode));
        let (decoded, length) = decode(&words, wave_size).unwrap();
        prop_assert_eq!((decoded.opcode, length, decoded.check()), (opcode, words.len(), Ok(())));
        prop_assert_eq!(words_of(&decoded), words);
    }

    #[test]
    fn damaged_text_parses_or_gives_an_error(
        seed: u8,
        opcode in prop::sample::select(Opcode::ALL),
        at: prop::sample::Index,
        insert in prop::sample::select(&["", "9", "999999", "[", "]", ":", ",", " ", "-", "|", "(", "é", " :: "][..]),
    ) {
        let mut text = Generator::new(seed, 32).instruction(opcode).to_string();
        let at = at.index(text.len());
        text.replace_range(at..=at, insert);
        prop_assert!(parsed(&text).map_or(true, |words| (1..=3).contains(&words.len())));
    }

    #[test]
    fn any_words_decode_or_give_an_error(words in prop::collection::vec(any::<u32>(), 0..4), top in 0xbc_u32..0xfc) {
        let long_format: Vec<u32> = words.iter().map(|word| word >> 8 | top << 24).take(1).chain(words.clone()).collect();
        for words in [words, long_format] {
            if let Ok((instruction, length)) = decode(&words, 32) {
                prop_assert!(length <= words.len() && !instruction.to_string().is_empty());
                if instruction.check().is_ok() && !instruction.opcode.info().has(flag::SHORT_ONLY) {
                    prop_assert!(instruction.words() <= length);
                }
            }
        }
    }
}
