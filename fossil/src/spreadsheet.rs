//! Keeps a name from being run as a formula: an apostrophe goes before it, and comes off again on reading.

use std::borrow::Cow;

/// Looks past apostrophes, so that a name which starts like an escaped one is escaped too.
fn needs_escape(name: &str) -> bool {
    name.trim_start_matches('\'').starts_with(|c: char| matches!(c, '=' | '+' | '-' | '@') || c.is_whitespace())
}

/// A cell that no spreadsheet takes for a formula.
pub fn escape(name: &str) -> Cow<'_, str> {
    if needs_escape(name) { format!("'{name}").into() } else { name.into() }
}

pub(crate) fn unescape(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|name| needs_escape(name)).unwrap_or(cell)
}
