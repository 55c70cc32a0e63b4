//! Checks a written rule, and flattens it into nodes.

mod marks;
mod options;

use crate::error::{Problem, Result, problem, suggestion};
use crate::syntax::{Item, Tree, Written, number};
use crate::widths::Widths;
use crate::{MAX_CLASSES, MAX_VARIABLES, Node, Phase, Term, Width};
use marks::Marks;
use rdnac_nir::op::{Kind, Props, Type};
use rdnac_nir::{Flags, Op};
use std::ops::Range;

/// Commutative nodes past this many match only as written.
const MAX_SWAPS: u8 = 8;

#[derive(Default)]
pub struct Compiled {
    pub nodes: Vec<Node>,
    pub variables: Vec<String>,
    pub search: Range<u16>,
    pub replace: Range<u16>,
    pub guard: Range<u16>,
    pub options: Range<u16>,
    pub swaps: u8,
    pub is_vector: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Search,
    Replace,
    Guard,
}

/// A node whose width is not settled yet.
struct Draft {
    node: Node,
    class: usize,
    /// How many lanes it has, where the rule says so.
    lanes: Option<usize>,
    span: Range<usize>,
}

struct Variable {
    name: String,
    class: usize,
    constant: bool,
    lanes: Option<usize>,
}

struct Compiler {
    side: Side,
    drafts: Vec<Draft>,
    variables: Vec<Variable>,
    widths: Widths,
    /// The classes that the search leaves open, in the order of their numbers.
    open_classes: Vec<usize>,
    done: Compiled,
}

trait At<T> {
    fn at(self, tree: &Tree) -> Result<T>;
}

impl<T> At<T> for std::result::Result<T, String> {
    fn at(self, tree: &Tree) -> Result<T> {
        self.map_err(|message| Problem { span: tree.span.clone(), message })
    }
}

fn plain(term: Term, kind: Kind) -> Node {
    Node { term, width: Width::Fixed(1), kind, condition: None, swizzle: [0; 4], swizzle_lanes: 0 }
}

pub fn compile(written: &Written) -> Result<Compiled> {
    let (search, replace, extras) = match &written.rule.item {
        Item::Tuple(items) if items.len() >= 2 && matches!(items[0].item, Item::Tuple(_)) => {
            (&items[0], &items[1], &items[2..])
        }
        _ => return problem(&written.rule.span, "a rule is `(search, replace)`, and its search is an operation"),
    };
    let mut compiler = Compiler {
        side: Side::Search,
        drafts: vec![],
        variables: vec![],
        widths: Widths::default(),
        open_classes: vec![],
        done: Compiled::default(),
    };
    let root = compiler.term(search, Kind::Any, Flags::empty(), None)?;
    let Draft { class: root_class, node: Node { term: Term::Operation { op, .. }, .. }, .. } = compiler.drafts[root]
    else {
        unreachable!("a tuple is an operation")
    };
    // Nothing but the vector phase ever sees a reduction or a vector being built.
    let is_vector = |draft: &Draft| matches!(draft.node.term, Term::Operation { op, .. } if op.is(Props::REDUCTION) || op == Op::Vec);
    compiler.done.is_vector = written.phase == Phase::Vector || compiler.drafts.iter().any(is_vector);
    compiler.done.search = compiler.finish_part()?;
    compiler.widths.search_is_done = true;

    compiler.side = Side::Replace;
    let replacement = compiler.term(replace, op.info().output.kind, Flags::empty(), None)?;
    compiler.widths.unify(root_class, compiler.drafts[replacement].class).at(replace)?;
    compiler.done.replace = compiler.finish_part()?;

    extras.iter().try_for_each(|extra| compiler.extra(extra))?;
    compiler.done.variables = compiler.variables.into_iter().map(|variable| variable.name).collect();
    Ok(compiler.done)
}

impl Compiler {
    fn extra(&mut self, extra: &Tree) -> Result<()> {
        match &extra.item {
            Item::Text(status) if status.starts_with("TestStatus.") => {}
            Item::Text(text) if self.done.options.is_empty() => {
                let nodes = &mut self.done.nodes;
                let first = nodes.len() as u16;
                let mut add = |term| {
                    nodes.push(plain(term, Kind::Bool));
                    nodes.len() as u16 - 1
                };
                self.done.options = first..1 + options::parse(text, &mut add).at(extra)?;
            }
            Item::When(guard) if self.done.guard.is_empty() => {
                if !matches!(guard.item, Item::Tuple(_)) {
                    return problem(&guard.span, "a guard is an operation on constants, such as when(('ult', b, c))");
                }
                self.side = Side::Guard;
                let root = self.term(guard, Kind::Bool, Flags::empty(), None)?;
                self.widths.fix(self.drafts[root].class, 1).at(guard)?;
                self.done.guard = self.finish_part()?;
            }
            _ => return problem(&extra.span, "after the replacement come at most one option string and one `when`"),
        }
        Ok(())
    }

    /// Settles the drafts' widths and appends them. Outside the search, equal terms become one node.
    fn finish_part(&mut self) -> Result<Range<u16>> {
        let first = self.done.nodes.len();
        let mut placed: Vec<u16> = vec![];
        self.drafts.iter().try_for_each(|draft| self.check_float_widths(draft))?;
        for Draft { mut node, class, span, .. } in std::mem::take(&mut self.drafts) {
            node.width = self.width(class).map_err(|message| Problem { span, message })?;
            if let Term::Operation { operands, arity, .. } = &mut node.term {
                operands[..usize::from(*arity)].iter_mut().for_each(|operand| *operand = placed[usize::from(*operand)]);
            }
            let same = self.done.nodes[first..].iter().position(|other| self.side != Side::Search && *other == node);
            placed.push(same.map_or(self.done.nodes.len(), |same| first + same) as u16);
            self.done.nodes.extend(same.is_none().then_some(node));
        }
        Ok(first as u16..self.done.nodes.len() as u16)
    }

    fn check_float_widths(&self, draft: &Draft) -> Result<()> {
        let floats: Vec<usize> = match draft.node.term {
            Term::Real(_) => vec![draft.class],
            Term::Operation { op, operands, .. } => {
                let classes = operands.iter().map_while(|&operand| Some(self.drafts.get(usize::from(operand))?.class));
                let typed = classes.zip(op.info().inputs).chain([(draft.class, &op.info().output)]);
                typed.filter(|(_, of)| of.kind == Kind::Float).map(|(class, _)| class).collect()
            }
            _ => vec![],
        };
        match floats.into_iter().filter_map(|class| self.widths.bits(class)).find(|&bits| bits < 16) {
            Some(bits) => problem(&draft.span, format!("a float is 16, 32 or 64 bits wide, not {bits}")),
            None => Ok(()),
        }
    }

    fn width(&mut self, class: usize) -> std::result::Result<Width, String> {
        if let Some(bits) = self.widths.bits(class) {
            return Ok(Width::Fixed(bits));
        }
        if !self.widths.is_matched(class) {
            return Err("nothing says how wide this is; add `@bits`".into());
        }
        let root = self.widths.root(class);
        let number = self.open_classes.iter().position(|&open| open == root).unwrap_or_else(|| {
            self.open_classes.push(root);
            self.open_classes.len() - 1
        });
        if number < MAX_CLASSES {
            Ok(Width::Class(number as u8))
        } else {
            Err(format!("a rule is limited to {MAX_CLASSES} open widths"))
        }
    }

    fn draft(
        &mut self,
        tree: &Tree,
        mut node: Node,
        class: usize,
        lanes: Option<usize>,
        marks: &Marks,
    ) -> Result<usize> {
        let searching = self.side == Side::Search;
        if !searching
            && (marks.constant || marks.condition.is_some() || !(marks.refuses | marks.refuses_below).is_empty())
        {
            return problem(&tree.span, "`#`, `~` and conditions belong in the search");
        }
        if searching && !marks.adds.is_empty() {
            return problem(&tree.span, "`!` and `preserve_*` belong in the replacement");
        }
        if marks.lanes.iter().any(|&lane| usize::from(lane) >= lanes.unwrap_or(1)) && !(searching && lanes.is_none()) {
            return problem(&tree.span, "this swizzle reads a lane that the value need not have");
        }
        if let Some(bits) = marks.bits {
            self.widths.fix(class, bits).at(tree)?;
        }
        node.condition = marks.condition;
        node.swizzle[..marks.lanes.len()].copy_from_slice(&marks.lanes);
        node.swizzle_lanes = marks.lanes.len() as u8;
        let lanes = if marks.lanes.is_empty() { lanes } else { Some(marks.lanes.len()) };
        self.drafts.push(Draft { node, class, lanes, span: tree.span.clone() });
        Ok(self.drafts.len() - 1)
    }

    /// `lanes` is how many its user reads, if that is a reduction or a `vec`.
    fn term(&mut self, tree: &Tree, kind: Kind, refuses: Flags, lanes: Option<usize>) -> Result<usize> {
        match &tree.item {
            Item::Tuple(items) => self.operation(tree, items, kind, refuses, lanes),
            Item::Text(text) => {
                let marks = Marks::parse(text).at(tree)?;
                match number(marks.name).filter(|_| !marks.name.starts_with(char::is_alphabetic)) {
                    Some(literal) => self.literal(tree, &literal, kind, &marks),
                    None => self.variable(tree, kind, lanes, &marks),
                }
            }
            literal => self.literal(tree, literal, kind, &Marks::default()),
        }
    }

    fn literal(&mut self, tree: &Tree, literal: &Item, kind: Kind, marks: &Marks) -> Result<usize> {
        let (term, bits) = match (literal, kind) {
            (&Item::Bool(value), Kind::Bool | Kind::Int | Kind::Any) => (Term::Integer(value.into()), Some(1)),
            (&Item::Integer(value), _) if !(i128::from(i64::MIN)..=u64::MAX.into()).contains(&value) => {
                return problem(&tree.span, "this does not fit in 64 bits");
            }
            (&Item::Integer(value), Kind::Int | Kind::Any) | (&Item::Integer(value @ 0), Kind::Float) => {
                (Term::Integer(value as i64), None)
            }
            (&Item::Real(value), Kind::Float | Kind::Any) => (Term::Real(value.to_bits()), None),
            (Item::Integer(value), Kind::Float) => {
                return problem(&tree.span, format!("expected a float here; write `{value}.0`"));
            }
            (Item::When(_), _) => return problem(&tree.span, "`when` goes after the replacement"),
            (_, Kind::Float) => return problem(&tree.span, "expected a float here"),
            (_, Kind::Bool) => return problem(&tree.span, "expected `True` or `False` here"),
            _ => return problem(&tree.span, "expected an integer here"),
        };
        let class = self.widths.add(bits);
        self.draft(tree, plain(term, kind), class, None, marks)
    }

    fn variable(&mut self, tree: &Tree, kind: Kind, lanes: Option<usize>, marks: &Marks) -> Result<usize> {
        let name = marks.name;
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return problem(&tree.span, format!("`{name}` is not a variable's name"));
        }
        if self.side == Side::Search
            && !(marks.lanes.is_empty() && marks.refuses.is_empty() && marks.refuses_below.is_empty())
        {
            return problem(&tree.span, "in a search, swizzles and float flags go on operations");
        }
        let index = match self.variables.iter().position(|variable| variable.name == name) {
            Some(index) => index,
            None if self.side != Side::Search => {
                return problem(&tree.span, format!("`{name}` is not bound by the search"));
            }
            None if self.variables.len() == MAX_VARIABLES => {
                return problem(&tree.span, format!("a rule is limited to {MAX_VARIABLES} variables"));
            }
            None => {
                self.variables.push(Variable {
                    name: name.into(),
                    class: self.widths.add(None),
                    constant: false,
                    lanes,
                });
                self.variables.len() - 1
            }
        };
        let variable = &mut self.variables[index];
        variable.constant |= marks.constant;
        if self.side == Side::Guard && !variable.constant {
            return problem(&tree.span, format!("a guard reads only constants; write `#{name}` in the search"));
        }
        let (term, class, lanes) =
            (Term::Variable { index: index as u8, constant: marks.constant }, variable.class, variable.lanes);
        // Outside the search a variable is one node, however it is read.
        self.draft(tree, plain(term, if self.side == Side::Search { kind } else { Kind::Any }), class, lanes, marks)
    }

    fn operation(
        &mut self,
        tree: &Tree,
        items: &[Tree],
        kind: Kind,
        refuses: Flags,
        lanes: Option<usize>,
    ) -> Result<usize> {
        let Some((head @ Tree { item: Item::Text(text), .. }, written)) = items.split_first() else {
            return problem(&tree.span, "an operation starts with its opcode, as a string");
        };
        let marks = Marks::parse(text).at(head)?;
        let (op, name_bits, inputs) = opcode(marks.name).at(head)?;
        if written.len() != inputs.len() {
            return problem(
                &tree.span,
                format!("`{}` takes {} operands, not {}", marks.name, inputs.len(), written.len()),
            );
        }
        let operand_lanes = if op == Op::Vec { Some(1) } else { op.reduction().map(|(lanes, ..)| lanes) };
        if operand_lanes.is_some() && (self.side == Side::Guard || (self.side == Side::Replace && !self.done.is_vector))
        {
            return problem(&head.span, format!("`{}` can be built only in the vector phase", marks.name));
        }
        let (shared, refuses) = (self.widths.add(None), refuses | marks.refuses_below);
        let mut operands = [u16::MAX; 4];
        for ((operand, written), input) in operands.iter_mut().zip(written).zip(inputs) {
            let draft =
                self.term(written, input.kind, refuses, operand_lanes.or(lanes.filter(|_| marks.lanes.is_empty())))?;
            let class = self.drafts[draft].class;
            input.bits.map_or(Ok(()), |bits| self.widths.fix(class, bits)).at(written)?;
            if input.bits.is_none() {
                self.widths.unify(class, shared).at(written)?;
            }
            *operand = draft as u16;
        }
        let class = match op.info().output.bits.or(name_bits) {
            None if !op.is(Props::CONVERSION) => shared,
            bits => self.widths.add(bits),
        };
        let mut swap = 0;
        let commutes = op.is(Props::COMMUTATIVE) && written[0].to_string() != written[1].to_string();
        if self.side == Side::Search && commutes && self.done.swaps < MAX_SWAPS {
            swap = 1 << self.done.swaps;
            self.done.swaps += 1;
        }
        let lanes = match op {
            Op::Vec => Some(inputs.len()),
            _ if op.is(Props::REDUCTION) => Some(1),
            _ => operands[..inputs.len()].iter().filter_map(|&operand| self.drafts[usize::from(operand)].lanes).max(),
        };
        let flags = (refuses | marks.refuses | marks.adds).bits();
        let term = Term::Operation { op, operands, arity: inputs.len() as u8, flags, swap };
        self.draft(head, plain(term, if self.side == Side::Search { kind } else { Kind::Any }), class, lanes, &marks)
    }
}

/// An opcode, the width that its name carries, and its operand types.
fn opcode(name: &str) -> std::result::Result<(Op, Option<u8>, &'static [Type]), String> {
    const LANES: [Type; 4] = [Type { kind: Kind::Any, bits: None }; 4];
    if let Some(lanes @ 2..=4) = name.strip_prefix("vec").and_then(|lanes| lanes.parse().ok()) {
        return Ok((Op::Vec, None, &LANES[..lanes]));
    }
    match Op::from_name(name) {
        Some((op, bits)) if op.is(Props::ALU) => Ok((op, bits, op.info().inputs)),
        _ => {
            let known = Op::ALL.iter().filter(|op| op.is(Props::ALU)).map(|op| op.name());
            Err(format!("unknown opcode `{name}`{}", suggestion(name, known)))
        }
    }
}
