use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use std::ops::Range;

/// A fault in a rule file, with the offending text shown.
#[derive(Debug, thiserror::Error)]
#[error("{rendered}")]
pub struct Error {
    pub message: String,
    pub line: usize,
    rendered: String,
}

/// A fault whose file is not yet attached.
pub(crate) struct Problem {
    pub span: Range<usize>,
    pub message: String,
}

pub(crate) type Result<T> = std::result::Result<T, Problem>;

pub(crate) fn problem<T>(span: &Range<usize>, message: impl Into<String>) -> Result<T> {
    Err(Problem { span: span.clone(), message: message.into() })
}

impl Problem {
    pub fn in_file(self, file: &str, text: &str) -> Error {
        let snippet = Snippet::source(text).path(file).annotation(AnnotationKind::Primary.span(self.span.clone()));
        let rendered = Renderer::plain().render(&[Level::ERROR.primary_title(&self.message).element(snippet)]);
        let rendered = rendered.trim_start_matches("error: ").to_string();
        Error { line: 1 + text[..self.span.start].matches('\n').count(), message: self.message, rendered }
    }
}

/// "; did you mean …?", if one of the known names is close.
pub fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let nearest =
        known.into_iter().map(|known| (strsim::damerau_levenshtein(name, known), known)).min_by_key(|near| near.0);
    let nearest = nearest.filter(|&(distance, _)| distance <= (name.len() / 2).max(1));
    nearest.map_or(String::new(), |(_, known)| format!("; did you mean `{known}`?"))
}
