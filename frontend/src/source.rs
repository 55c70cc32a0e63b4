//! The source text that a module built with debug information carries.

use crate::Module;
use crate::inst::{Id, debug_info};
use rspirv::spirv::Op;
use rustc_hash::FxHashMap;

/// By file name and line number, as `#line` directives have set them.
#[derive(Default)]
pub struct SourceText(FxHashMap<String, FxHashMap<u32, String>>);

impl SourceText {
    pub fn line(&self, file: &str, number: u32) -> Option<&str> {
        self.0.get(file)?.get(&number).map(String::as_str)
    }

    fn add(&mut self, file: &str, text: &str) {
        let (mut lines, mut number) = (self.0.entry(file.into()).or_default(), 1u32);
        for line in text.lines().map(str::trim) {
            let directive = line.strip_prefix('#').and_then(|rest| rest.trim_start().strip_prefix("line"));
            if let Some(next) = directive.and_then(|rest| rest.split_whitespace().next()?.parse().ok()) {
                number = next;
                if let Some(file) = line.split('"').nth(1) {
                    lines = self.0.entry(file.into()).or_default();
                }
            } else {
                lines.insert(number, line.into());
                number = number.saturating_add(1);
            }
        }
    }
}

impl Module<'_> {
    /// From `OpSource` and `DebugSource`. Files that the module only names are not read.
    pub fn source_text(&self) -> SourceText {
        let (mut strings, mut debug_set) = (FxHashMap::<Id, String>::default(), None);
        let mut files: Vec<(Id, String)> = vec![];
        for inst in self.globals.clone() {
            let (file, text) = match (inst.known_op(), inst.operands) {
                (Some(Op::String), &[id, ..]) => {
                    strings.insert(id, inst.string(1).0);
                    continue;
                }
                (Some(Op::ExtInstImport), &[id, ..]) if inst.string(1).0.starts_with(debug_info::SET) => {
                    debug_set = Some(id);
                    continue;
                }
                (Some(Op::Source), &[_, _, file, ..]) => (Some(file), Some(inst.string(3).0)),
                (Some(Op::SourceContinued), _) => (None, Some(inst.string(0).0)),
                (Some(Op::ExtInst), &[_, _, set, debug_info::SOURCE, file, text]) if Some(set) == debug_set => {
                    (Some(file), strings.remove(&text))
                }
                (Some(Op::ExtInst), &[_, _, set, debug_info::SOURCE_CONTINUED, text]) if Some(set) == debug_set => {
                    (None, strings.remove(&text))
                }
                _ => continue,
            };
            files.extend(file.map(|file| (file, String::new())));
            files.last_mut().into_iter().for_each(|(_, whole)| whole.extend(text.as_deref()));
        }
        let mut source = SourceText::default();
        for (file, text) in files {
            strings.get(&file).into_iter().for_each(|name| source.add(name, &text));
        }
        source
    }
}
