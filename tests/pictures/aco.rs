//! ACO's code in place of ours, which shows that the emulator models more than our own assumptions.

use rdnac::{Binary, Compiler, Launch, Module, Options, Request};
use rdnac_backend_rdna::abi::{PixelInput, UserData};
use rdnac_harness::Source;
use std::path::Path;

/// The machine code of a listing, which has it in comments.
fn words(listing: &str) -> Vec<u32> {
    let mut words: Vec<u32> = vec![];
    for line in listing.lines().skip_while(|line| *line != "BB0:").map(str::trim) {
        if let Some(count) = line.strip_prefix("(then repeated ").and_then(|rest| rest.strip_suffix(" times)")) {
            words.extend(vec![words[words.len() - 1]; count.parse().expect("a count")]);
        }
        let encoding = line.split_once("; ").into_iter().flat_map(|(_, comment)| comment.split(' '));
        words.extend(encoding.map(|word| u32::from_str_radix(word, 16).expect("a word")));
    }
    words
}

/// What RADV puts in the user SGPRs of a simple shader, which a listing does not say.
fn user_sgprs(ours: &Launch) -> Option<Vec<UserData>> {
    use UserData::*;
    let [set, buffers] = [Set(0), VertexBuffers].map(|data| ours.user_sgprs.contains(&data).then_some(data));
    let theirs: Vec<UserData> = match ours.stage {
        rdnac::Stage::Vertex => [buffers, Some(BaseVertex), set].into_iter().flatten().collect(),
        // The first two hold the address of the rings, which is not read.
        _ if ours.pixel_inputs == 1 << PixelInput::PerspectiveCenter as u32 => {
            [ViewIndex; 2].into_iter().chain(set).collect()
        }
        _ => return None,
    };
    ours.user_sgprs.iter().all(|data| theirs.contains(data)).then_some(theirs)
}

/// `None` if the shader needs more than set 0, vertex attributes and smooth interpolation.
pub fn binary(source: &Source, listing: &Path) -> Option<Binary> {
    let listing = std::fs::read_to_string(listing).ok()?;
    // A listing lacks constant data, and its derivatives are coarse.
    if ["s_getpc", "scratch_", "@ddx", "@ddy"].iter().any(|word| listing.contains(word)) {
        return None;
    }
    // Our code for the shader alone has the same descriptors, parameters and exports.
    let (module, compiler) = (Module::parse(source.spirv).ok()?, Compiler::new(Options::default()).ok()?);
    let mut binary = compiler.compile(&module, &module.entry_points[0], Request::default()).ok()?.binary;
    binary.launch = Launch { user_sgprs: user_sgprs(&binary.launch)?, vgprs: 256, ..binary.launch };
    binary.words = words(&listing);
    Some(binary)
}
