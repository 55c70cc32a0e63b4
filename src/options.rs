/// What stays the same from one shader to the next.
#[derive(Clone, Debug)]
pub struct Options {
    /// The name of one of [`Target::ALL`](crate::Target::ALL).
    pub target: String,
    /// Requires 32 or 64, in place of RADV's choice.
    pub wave_size: Option<u32>,
    /// Accesses beyond a buffer's end read zero and write nothing.
    pub robust: bool,
    /// Forbids rewrites that can change a float result.
    pub exact: bool,
    /// Without this, only what the target requires is done.
    pub optimize: bool,
    /// Tried before the built-in rules, the first file first.
    pub rule_files: Vec<RuleFile>,
    /// Globs over the names of rules and fusions.
    pub disabled: Vec<String>,
    /// Overrides of the target's options, by name.
    pub target_options: Vec<(String, bool)>,
}

/// Rewrite rules, in the rule language.
#[derive(Clone, Debug)]
pub struct RuleFile {
    /// For messages, and to name rules that have no name.
    pub name: String,
    pub text: String,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            target: crate::Target::ALL[0].name.into(),
            wave_size: None,
            robust: false,
            exact: false,
            optimize: true,
            rule_files: vec![],
            disabled: vec![],
            target_options: vec![],
        }
    }
}
