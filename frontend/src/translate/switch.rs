//! A switch becomes a row of tests, one for each case. Those that fall into one another stay together.

use super::Translator;
use super::control_flow::Next;
use crate::error::{Result, invalid};
use crate::inst::{Id, Inst};
use rdnac_nir::{Flags, Op, Src};
use rustc_hash::{FxHashMap, FxHashSet};

struct Case {
    label: Id,
    values: Vec<u64>,
    falls_to: Option<usize>,
    is_fallen_into: bool,
}

struct Switch {
    header: Id,
    selector: Src,
    /// The default is case 0, and has no values.
    cases: Vec<Case>,
    merge: Id,
}

impl<'b> Translator<'b> {
    pub(super) fn switch(&mut self, header: Id, inst: Inst<'b>, merge: Id) -> Result<Next> {
        self.b.flags = Flags::empty();
        let (selector, default) = (self.src(inst, 0)?.lane(0), inst.word(1)?);
        if self.b.bits(selector) == 1 {
            return Err(invalid!("the switch in block %{header} needs an integer"));
        }
        let pairs = self.case_labels(inst);
        if let Some(known) = self.b.as_constant(selector) {
            let taken = pairs.iter().find(|&&(value, _)| value == known.value).map_or(default, |&(_, label)| label);
            return self.branch(header, taken, merge);
        }
        let switch = Switch { header, selector, cases: self.cases(default, &pairs)?, merge };
        let heads = (0..switch.cases.len()).filter(|&case| !switch.cases[case].is_fallen_into);
        let chain = |head: usize| -> Vec<usize> {
            std::iter::successors(Some(head), |&case| switch.cases[case].falls_to).collect()
        };
        let (with_default, tested): (Vec<_>, Vec<_>) = heads.map(chain).partition(|chain| chain.contains(&0));
        for chain in &tested {
            self.chain(&switch, chain, false)?;
        }
        let chain =
            with_default.first().ok_or_else(|| invalid!("the cases of the switch in %{header} form a cycle"))?;
        Ok(if self.chain(&switch, chain, true)? { Next::Falls } else { Next::Gone })
    }

    fn case_labels(&self, inst: Inst) -> Vec<(u64, Id)> {
        let is_wide =
            matches!(inst.word(0).and_then(|id| self.def(id)), Ok(super::value::Def::Value(ty, _)) if ty.bits() == 64);
        let pair = |words: &[u32]| {
            (u64::from(words[0]) | if is_wide { u64::from(words[1]) << 32 } else { 0 }, words[words.len() - 1])
        };
        inst.rest(2).chunks_exact(if is_wide { 3 } else { 2 }).map(pair).collect()
    }

    fn cases(&self, default: Id, pairs: &[(u64, Id)]) -> Result<Vec<Case>> {
        let new = |label| Case { label, values: vec![], falls_to: None, is_fallen_into: false };
        let (mut cases, mut by_label) = (vec![new(default)], FxHashMap::from_iter([(default, 0)]));
        for &(value, label) in pairs.iter().filter(|&&(_, label)| label != default) {
            let case = *by_label.entry(label).or_insert_with(|| {
                cases.push(new(label));
                cases.len() - 1
            });
            cases[case].values.push(value);
        }
        let mut seen = FxHashSet::default();
        for case in 0..cases.len() {
            let mut pending = vec![cases[case].label];
            while let Some(label) = pending.pop() {
                match by_label.get(&label) {
                    _ if self.flow.is_target(label) => {}
                    Some(&other) if other != case => cases[case].falls_to = Some(other),
                    _ if seen.insert(label) => pending.extend(self.successors(label)?),
                    _ => {}
                }
            }
            if let Some(next) = cases[case].falls_to
                && std::mem::replace(&mut cases[next].is_fallen_into, true)
            {
                return Err(invalid!("two cases fall through to block %{}", cases[next].label));
            }
        }
        Ok(cases)
    }

    /// Whether the selector has one of these cases' values.
    fn selects(&mut self, switch: &Switch, cases: &[usize]) -> Src {
        let mut any = None;
        for &value in cases.iter().flat_map(|&case| &switch.cases[case].values) {
            let equal = self.b.alu_imm(Op::Ieq, switch.selector, value);
            any = Some(any.map_or(equal, |any| self.b.ior(any, equal)));
        }
        any.unwrap_or_else(|| self.b.bool(false))
    }

    /// Translates cases that fall into one another. Whoever has entered one and is still here enters the next.
    ///
    /// The switch's last case needs no test. Says whether that falls to the merge.
    fn chain(&mut self, switch: &Switch, chain: &[usize], is_last: bool) -> Result<bool> {
        let mut entered = None;
        for (position, &case) in chain.iter().enumerate() {
            let (label, later) = (switch.cases[case].label, &chain[position + 1..]);
            let next = later.first().map(|&next| switch.cases[next].label);
            if let Some(entered) = entered {
                self.set_phis_unless(entered, switch.header, label)?;
            }
            let is_tested = !is_last || next.is_some();
            if is_tested {
                self.b.flags = Flags::empty();
                // The default's chain is the last, so only its own later cases are left to rule out.
                let selected = self.selects(switch, if case == 0 { later } else { &chain[position..=position] });
                let enters = match entered {
                    _ if case == 0 => self.b.inot(selected),
                    Some(entered) => self.b.ior(entered, selected),
                    None => selected,
                };
                entered = Some(enters);
                self.b.begin_if(enters);
            }
            if let Some(next) = next {
                self.open_block(next);
            }
            let stop = next.unwrap_or(switch.merge);
            let first = if position == 0 { self.branch(switch.header, label, stop)? } else { Next::Block(label) };
            let falls = self.region(first, stop)?;
            if !is_tested {
                return Ok(falls);
            } else if next.is_some() {
                self.close_block(falls)?;
            } else if falls {
                self.arrive(switch.merge, Id::MAX)?;
            }
            self.b.marker(Op::Else);
            self.b.marker(Op::EndIf);
        }
        Ok(true)
    }

    fn set_phis_unless(&mut self, condition: Src, from: Id, to: Id) -> Result<()> {
        if self.module.block(to)?.phis.clone().next().is_some() {
            self.b.begin_if(condition);
            self.b.marker(Op::Else);
            self.set_phis(from, to)?;
            self.b.marker(Op::EndIf);
        }
        Ok(())
    }
}
