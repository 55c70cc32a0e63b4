//! A rule at one combination of widths, as scalar steps: vectors are taken apart into their lanes.

use itertools::Itertools;
use rdnac_nir::op::{Bits, Kind, reduce};
use rdnac_nir::{Flags, Op};
use rdnac_rules::{Condition, Node, Phase, Rule, RuleSet, Term};
use smallvec::SmallVec;
use std::collections::HashMap;

pub enum Action {
    Input(usize),
    Constant(Bits),
    /// Its operands are earlier steps.
    Apply(Op, SmallVec<[usize; 4]>),
}

pub struct Step {
    pub action: Action,
    pub width: u8,
    pub is_float: bool,
    /// What the search refuses here, and so may take liberties with.
    pub refuses: Flags,
    /// The condition on this operation of the search.
    pub condition: Option<Condition>,
}

/// One lane of a variable.
pub struct Input {
    pub name: String,
    pub step: usize,
}

/// A condition, on each lane of a node of the search.
pub struct Assumption {
    pub condition: Condition,
    pub kind: Kind,
    pub steps: Vec<usize>,
}

#[derive(Default)]
pub struct Program {
    /// The search's steps come first.
    pub steps: Vec<Step>,
    pub search_steps: usize,
    pub inputs: Vec<Input>,
    pub assumptions: Vec<Assumption>,
    /// The step that gives each lane of these.
    pub search: Vec<usize>,
    pub replacement: Vec<usize>,
    pub guard: Vec<usize>,
    /// The widths of the variables, and of the result if they do not imply it.
    pub label: String,
}

impl Program {
    pub fn new(set: &RuleSet, rule: &Rule, classes: &[u8]) -> Program {
        let nodes = set.nodes_of(rule);
        let names: Vec<&str> = set.string(&rule.variables).split_whitespace().collect();
        let mut builder = Builder {
            nodes,
            classes,
            in_search: true,
            variables: vec![vec![]; names.len()],
            built: HashMap::new(),
            program: Program::default(),
        };
        // One lane stands for all, unless a condition speaks of some lane only.
        let mixes_lanes = nodes.iter().any(|node| node.condition == Some(Condition::IsAnyCompNan));
        let any_lanes = if mixes_lanes && rule.phase == Phase::Vector { 2 } else { 1 };
        let lanes = builder.lanes(rule.search.end - 1).unwrap_or(any_lanes);
        builder.program.search = (0..lanes).map(|lane| builder.step(rule.search.end - 1, lane)).collect();
        builder.program.search_steps = builder.program.steps.len();
        builder.assume_conditions(rule.search.end);
        builder.in_search = false;
        builder.program.replacement = (0..lanes).map(|lane| builder.step(rule.replace.end - 1, lane)).collect();
        if !rule.guard.is_empty() {
            builder.program.guard = (0..lanes).map(|lane| builder.step(rule.guard.end - 1, lane)).collect();
        }
        builder.finish(&names)
    }

    pub fn input_width(&self, input: usize) -> u8 {
        self.steps[self.inputs[input].step].width
    }

    /// The assumptions that are about nothing but this input.
    pub fn assumptions_on(&self, input: usize) -> impl Iterator<Item = &Assumption> {
        let binds_each_lane = |it: &&Assumption| it.steps.len() == 1 || it.condition != Condition::IsAnyCompNan;
        self.assumptions.iter().filter(binds_each_lane).filter(move |it| it.steps.contains(&self.inputs[input].step))
    }

    pub fn searched_operations(&self) -> impl Iterator<Item = (Op, Flags)> {
        self.steps[..self.search_steps].iter().filter_map(|step| match step.action {
            Action::Apply(op, _) => Some((op, step.refuses)),
            _ => None,
        })
    }
}

struct Builder<'a> {
    nodes: &'a [Node],
    classes: &'a [u8],
    in_search: bool,
    /// The step of each lane of each variable.
    variables: Vec<Vec<usize>>,
    /// The step for a node and a lane.
    built: HashMap<(u16, usize), usize>,
    program: Program,
}

impl Builder<'_> {
    /// How many lanes a node of the search has, if the rule says.
    fn lanes(&self, at: u16) -> Option<usize> {
        let node = &self.nodes[usize::from(at)];
        match node.term {
            _ if node.swizzle_lanes > 0 => Some(node.swizzle_lanes.into()),
            Term::Operation { op: Op::Vec, arity, .. } => Some(arity.into()),
            Term::Operation { op, .. } if op.reduction().is_some() => Some(1),
            Term::Operation { operands, arity, .. } => {
                operands[..arity.into()].iter().filter_map(|&operand| self.lanes(operand)).max()
            }
            _ => None,
        }
    }

    fn push(&mut self, action: Action, width: u8, is_float: bool) -> usize {
        self.program.steps.push(Step { action, width, is_float, refuses: Flags::empty(), condition: None });
        self.program.steps.len() - 1
    }

    fn apply(&mut self, op: Op, operands: &[usize], width: u8, flags: u16) -> usize {
        let is_float = match op.info().output.kind {
            Kind::Any => operands.iter().any(|&operand| self.program.steps[operand].is_float),
            kind => kind == Kind::Float,
        };
        let step = self.push(Action::Apply(op, operands.into()), width, is_float);
        if self.in_search {
            self.program.steps[step].refuses = Flags::from_bits_retain(flags);
        }
        step
    }

    fn variable(&mut self, index: usize, lane: usize, width: u8) -> usize {
        while self.variables[index].is_empty() || (self.in_search && self.variables[index].len() <= lane) {
            let is_float = self.nodes.iter().any(|node| {
                let is_it = matches!(node.term, Term::Variable { index: other, .. } if usize::from(other) == index);
                is_it && (node.kind == Kind::Float || node.condition.is_some_and(Condition::is_float))
            });
            let step = self.push(Action::Input(self.program.inputs.len()), width, is_float);
            self.program.inputs.push(Input { name: String::new(), step });
            self.variables[index].push(step);
        }
        // A scalar is repeated in every lane.
        self.variables[index][lane.min(self.variables[index].len() - 1)]
    }

    /// The step that gives what a node's user reads in `lane`.
    fn step(&mut self, at: u16, lane: usize) -> usize {
        if let Some(&step) = self.built.get(&(at, lane)) {
            return step;
        }
        let node = self.nodes[usize::from(at)];
        let width = node.width.resolve(self.classes);
        let swizzled = node.lanes().take(lane + 1).last().unwrap_or(lane);
        let step = match node.term {
            Term::Variable { index, .. } => self.variable(index.into(), swizzled, width),
            Term::Operation { op: Op::Vec, operands, arity, .. } => {
                self.step(operands[swizzled.min(usize::from(arity) - 1)], 0)
            }
            Term::Operation { op, operands, arity, flags, .. } => {
                let operands = &operands[..arity.into()];
                let step = if let Some((lanes, ..)) = op.reduction() {
                    let mut each_lane = |operand| (0..lanes).map(|lane| self.step(operand, lane)).collect_vec();
                    let operands = operands.iter().map(|&operand| each_lane(operand)).collect_vec();
                    reduce(op, |i, lane| operands[i][lane], |op, operands| self.apply(op, operands, width, flags))
                        .expect("a reduction has lanes")
                } else {
                    // A search binds its variables to the lanes that were read, whichever those are.
                    let lane = if self.in_search { lane } else { swizzled };
                    let operands = operands.iter().map(|&operand| self.step(operand, lane)).collect_vec();
                    self.apply(op, &operands, width, flags)
                };
                self.program.steps[step].condition = node.condition;
                step
            }
            term => {
                let value = node.literal(width).unwrap_or(Bits::new(width, 0));
                self.push(Action::Constant(value), width, matches!(term, Term::Real(_)))
            }
        };
        self.built.insert((at, lane), step);
        step
    }

    fn assume_conditions(&mut self, search_end: u16) {
        for (at, node) in (0..search_end).zip(self.nodes) {
            let Some(condition) = node.condition else { continue };
            let is_constant = |other: &Node| {
                matches!((node.term, other.term),
                    (Term::Variable { index: a, .. }, Term::Variable { index: b, constant: true }) if a == b)
            };
            if condition != Condition::IsNotConstZero || self.nodes.iter().any(is_constant) {
                let steps = (0..4).filter_map(|lane| self.built.get(&(at, lane)).copied()).collect();
                self.program.assumptions.push(Assumption { condition, kind: node.kind, steps });
            }
        }
    }

    fn finish(mut self, names: &[&str]) -> Program {
        let mut widths = vec![];
        for (name, steps) in names.iter().zip(&self.variables) {
            widths.extend(steps.first().map(|&step| (*name, self.program.steps[step].width)));
            for (&step, letter) in steps.iter().zip("xyzw".chars()) {
                if let Action::Input(input) = self.program.steps[step].action {
                    let lane = if steps.len() > 1 { format!(".{letter}") } else { String::new() };
                    self.program.inputs[input].name = format!("{name}{lane}");
                }
            }
        }
        let result = self.program.steps[self.program.search[0]].width;
        if result > 1 && widths.iter().all(|&(_, width)| width != result) {
            widths.push(("result", result));
        }
        self.program.label = widths.iter().map(|(name, width)| format!("{name}@{width}")).join(" ");
        self.program
    }
}
