//! What a target tells the rules about itself.

bitflags::bitflags! {
    /// A rule file spells these in lower case, after `options->`.
    #[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
    pub struct TargetOptions: u32 {
        /// Lower `bitfield_insert` to shifts and masks.
        const LOWER_BITFIELD_INSERT = 1 << 0;
        /// Lower `ubitfield_extract` and `ibitfield_extract` to shifts.
        const LOWER_BITFIELD_EXTRACT = 1 << 1;
        const HAS_BFE = 1 << 2;
        const HAS_BFM = 1 << 3;
        const HAS_BITFIELD_SELECT = 1 << 4;
        const HAS_FMULZ = 1 << 5;
        /// Fuse a multiplication and an addition where the shader allows it.
        const FUSE_FFMA = 1 << 6;
        /// The shader asks for denormals to be flushed. This is set for each shader, not by the target.
        const FLUSH_DENORMS = 1 << 7;
        /// Arithmetic of other widths than 32 is being lowered. This too is set for each shader.
        const SPLIT_WIDTHS = 1 << 8;
    }
}

impl TargetOptions {
    pub fn names() -> impl Iterator<Item = String> {
        TargetOptions::all().iter_names().map(|(name, _)| name.to_lowercase())
    }

    /// Finds an option, or says what was probably meant.
    pub fn named(name: &str) -> Result<TargetOptions, String> {
        TargetOptions::from_name(&name.to_uppercase()).ok_or_else(|| {
            let names: Vec<String> = TargetOptions::names().collect();
            let hint = crate::suggestion(name, names.iter().map(String::as_str));
            let hint = if hint.is_empty() { format!("; the options are {}", names.join(", ")) } else { hint };
            format!("unknown option `{name}`{hint}")
        })
    }
}
