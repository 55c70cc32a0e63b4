//! Runs NIR text in the interpreter, against one storage buffer.

#![allow(dead_code, reason = "each test file uses a part")]

use rdnac_nir::interpreter::{Call, Environment, Interpreter, Lane, Stop};
use rdnac_nir::op::index::memory::{DATA, OFFSET};
use rdnac_nir::{Op, Shader, text, validate};
use rdnac_passes::{BUILT_IN, Firings, RuleOptions, Rules, simplify};
use rdnac_rules::{Phase, RuleSet, TargetOptions};
use std::borrow::Cow;
use std::collections::BTreeMap;

pub const INVOCATIONS: u32 = 8;

/// Words that have been written, by operation class, invocation (for scratch) and address.
pub type Written = BTreeMap<(u8, u32, u64), Lane>;

#[derive(Default)]
struct Memory(Written);

impl Environment for Memory {
    fn intrinsic(&mut self, call: &Call, result: &mut [Lane]) -> Result<(), Stop> {
        let (space, owner) = match call.instr.op {
            Op::Descriptor => {
                result[0] = call.operand(0, 0);
                return Ok(());
            }
            Op::LoadScratch | Op::StoreScratch => (1, call.invocation),
            Op::LoadShared | Op::StoreShared => (2, 0),
            _ => (0, 0),
        };
        let address =
            (call.operand(OFFSET, 0).ok_or(Stop::UndefinedAddress)? + u64::from(call.instr.base())) & 0xffff_ffff;
        for lane in 0..call.lanes(DATA) {
            self.0.insert((space, owner, address + 4 * lane as u64), call.operand(DATA, lane));
        }
        for (address, lane) in (address..).step_by(4).zip(result) {
            *lane = match call.instr.op {
                Op::LoadConstant => call.shader.constant_data[address as usize..]
                    .first_chunk()
                    .map(|&word| u32::from_le_bytes(word).into()),
                // What was never written depends on the buffer and the address.
                _ => {
                    let buffer = if call.lanes(0) > 0 { call.operand(0, 0).unwrap_or(0) } else { 0 };
                    self.0.get(&(space, owner, address)).copied().unwrap_or(Some((address * 7 + 3 + buffer) % 11))
                }
            };
        }
        Ok(())
    }
}

/// What a shader writes to its storage buffer.
pub fn run(shader: &Shader) -> Written {
    let mut memory = Memory::default();
    Interpreter::new(shader).run(INVOCATIONS, &mut memory, &mut 1_000_000).expect("the shader runs");
    memory.0.retain(|&(space, ..), _| space == 0);
    memory.0
}

/// A shader in which `%id` is the invocation's index and `%at` is 64 times that.
pub fn shader(body: &str) -> Shader {
    let prologue = "32 %id = @load_local_invocation_index\n32 %at = ishl %id, 6:32";
    text::parse(&format!("shader compute workgroup={INVOCATIONS},1,1\n{prologue}\n{body}"))
        .unwrap_or_else(|error| panic!("{error}"))
}

/// Runs a pass, checks that the results stay the same, and returns the text of its output.
pub fn transformed(body: &str, pass: impl FnOnce(&mut Shader)) -> String {
    let mut shader = shader(body);
    let before = run(&shader);
    assert!(before.values().any(Option::is_some), "the test shader writes nothing");
    pass(&mut shader);
    validate(&shader).unwrap_or_else(|error| panic!("{error}\n{shader}"));
    assert_eq!(run(&shader), before, "\n{shader}");
    shader.to_string()
}

pub fn built_in(target: TargetOptions) -> Rules {
    Rules::new(Cow::Borrowed(&BUILT_IN), &RuleOptions { target, ..Default::default() }).expect("the options are valid")
}

/// These rules and no others.
pub fn only(rules: &str) -> Rules {
    let mut set = RuleSet::default();
    set.prepend("test.rules", rules).unwrap_or_else(|error| panic!("{error}"));
    Rules::new(Cow::Owned(set), &RuleOptions::default()).expect("the options are valid")
}

/// Runs one phase, and returns the names of the rules that fired.
pub fn apply(shader: &mut Shader, rules: &Rules, phase: Phase) -> Vec<String> {
    let mut firings = Firings::default();
    simplify(shader, rules, phase, &mut firings).expect("the rules end");
    firings.rules.iter().map(|&rule| rules.name(rule).to_string()).collect()
}

pub fn optimize(shader: &mut Shader) {
    apply(shader, &built_in(TargetOptions::all() - TargetOptions::FLUSH_DENORMS), Phase::Main);
}

pub fn count(text: &str, word: &str) -> usize {
    text.matches(word).count()
}
