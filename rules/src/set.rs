//! Rules from any number of files, in the order in which they are tried.

use crate::error::{Error, problem};
use crate::{Index, Node, Phase, Rule, TargetOptions, Term, compile, syntax};
use rdnac_nir::Op;
use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

#[derive(Clone, Default)]
pub struct RuleSet {
    pub rules: Cow<'static, [Rule]>,
    pub nodes: Cow<'static, [Node]>,
    pub text: Cow<'static, str>,
    pub index: Index,
}

impl RuleSet {
    /// Adds a file's rules, to be tried before those that are already here. Returns how many there were.
    pub fn prepend(&mut self, file: &str, text: &str) -> Result<usize, Error> {
        let text = &text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let line_ends: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
        let mut unnamed_on_line = vec![0; line_ends.len() + 1];
        let mut names: HashSet<String> = self.rules.iter().map(|rule| self.name(rule).to_string()).collect();
        let mut grown = self.clone();
        let mut added = vec![];
        let file_name = grown.intern(file);
        let mut add = |written: syntax::Written| {
            let line = 1 + line_ends.partition_point(|&end| end < written.span.start);
            let name = written.name.clone().unwrap_or_else(|| {
                let file = std::path::Path::new(file).file_name().map_or(file.into(), |name| name.to_string_lossy());
                let next = || {
                    unnamed_on_line[line - 1] += 1;
                    match unnamed_on_line[line - 1] {
                        1 => format!("{file}:{line}"),
                        n => format!("{file}:{line}.{n}"),
                    }
                };
                std::iter::repeat_with(next).find(|name| !names.contains(name)).unwrap_or_default()
            });
            if !names.insert(name.clone()) {
                return problem(&written.span, format!("there is already a rule named `{name}`"));
            }
            let compiled = compile::compile(&written)?;
            let first = grown.nodes.len() as u32;
            grown.nodes.to_mut().extend(&compiled.nodes);
            added.push(Rule {
                name: grown.intern(&name),
                file: file_name.clone(),
                source: grown.intern(&written.rule.to_string()),
                variables: grown.intern(&compiled.variables.join(" ")),
                line: line as u32,
                phase: if compiled.is_vector { Phase::Vector } else { written.phase },
                required: written.required,
                nodes: first..grown.nodes.len() as u32,
                search: compiled.search,
                replace: compiled.replace,
                guard: compiled.guard,
                options: compiled.options,
                swaps: compiled.swaps,
            });
            Ok(())
        };
        syntax::parse(text, &mut add).map_err(|problem| problem.in_file(file, text))?;
        let count = added.len();
        grown.rules.to_mut().splice(..0, added);
        grown.index = Index::new(&grown);
        *self = grown;
        Ok(count)
    }

    fn intern(&mut self, text: &str) -> Range<u32> {
        let start = self.text.len() as u32;
        self.text.to_mut().push_str(text);
        start..self.text.len() as u32
    }

    pub fn string(&self, range: &Range<u32>) -> &str {
        &self.text[range.start as usize..range.end as usize]
    }

    pub fn name(&self, rule: &Rule) -> &str {
        self.string(&rule.name)
    }

    #[inline]
    pub fn nodes_of(&self, rule: &Rule) -> &[Node] {
        &self.nodes[rule.nodes.start as usize..rule.nodes.end as usize]
    }

    /// Whether the rule's option string holds.
    pub fn applies(&self, rule: &Rule, options: TargetOptions) -> bool {
        fn holds(nodes: &[Node], at: u16, options: TargetOptions) -> bool {
            match nodes[usize::from(at)].term {
                Term::Operation { op: Op::Inot, operands: [a, ..], .. } => !holds(nodes, a, options),
                Term::Operation { op: Op::Iand, operands: [a, b, ..], .. } => {
                    holds(nodes, a, options) && holds(nodes, b, options)
                }
                Term::Operation { operands: [a, b, ..], .. } => holds(nodes, a, options) || holds(nodes, b, options),
                Term::Setting(option) => options.bits() & option != 0,
                term => term != Term::Integer(0),
            }
        }
        rule.options.is_empty() || holds(self.nodes_of(rule), rule.options.end - 1, options)
    }

    /// A Rust expression for this set, which costs nothing to evaluate.
    pub fn to_rust(&self) -> String {
        let RuleSet { rules, nodes, text, index: Index { variants, roots, masks } } = self;
        format!(
            "{{
                use rdnac_nir::op::{{Kind::*, Op::*}};
                use rdnac_rules::{{Condition::*, Phase::*, Telltale::*, Term::*, Width::*, *}};
                use std::borrow::Cow::Borrowed;
                RuleSet {{
                    rules: Borrowed(&{rules:?}),
                    nodes: Borrowed(&{nodes:?}),
                    text: Borrowed({text:?}),
                    index: Index {{ variants: Borrowed(&{variants:?}), roots: Borrowed(&{roots:?}), masks: Borrowed(&{masks:?}) }},
                }}
            }}"
        )
    }
}
