//! The same shaders draw the same picture on the emulator and on lavapipe, which shares none of our code.

#![allow(clippy::print_stderr, reason = "a run over many shaders lists its pairs")]

mod aco;
#[path = "../common/mod.rs"]
mod common;
#[allow(dead_code, reason = "the random shaders use the rest")]
#[path = "../lavapipe/mod.rs"]
mod lavapipe;
mod scene;
mod vulkan;

use common::{Folder, in_repository};
use rdnac::{Compiler, Options};
use rdnac_amber::{DeviceError, Outcome, Script};
use rdnac_harness::{Emulated, Pipeline, Program, Source};
use scene::{SIZE, Stage, VARIANTS};
use std::path::{Path, PathBuf};
use vulkan::Painter;

/// Two pixels agree if no channel differs by more than this, out of 255.
const TOLERANCE: u8 = 4;
/// So many may disagree, since a comparison or an edge can fall either way.
const STRAY_PIXELS: usize = (SIZE * SIZE / 100) as usize;
/// A picture with fewer coloured pixels is blank.
const FEWEST_COLORED: usize = (SIZE * SIZE / 20) as usize;
/// How many vertex shaders a fragment shader is tried with.
const PARTNERS: usize = 2;

/// Draws the folder's scene on the emulator, or says why it cannot. A scene may be beyond what its shaders expect.
type Emulate<'a> = &'a dyn Fn(&Folder, [&Stage; 2]) -> Result<Vec<u8>, String>;

fn with_our_code(folder: &Folder, _: [&Stage; 2]) -> Result<Vec<u8>, String> {
    let run = folder.run("timeout", &["10", env!("CARGO_BIN_EXE_rdnac"), "run", "scene.amber", "--png", "scene.png"]);
    if run.status != 0 {
        return Err(run.stdout.lines().next().unwrap_or("too slow").into());
    }
    let mut pixels = vec![0; (4 * SIZE * SIZE) as usize];
    png::Decoder::new(std::io::Cursor::new(folder.read("scene.png")))
        .read_info()
        .and_then(|mut png| png.next_frame(&mut pixels))
        .expect("a PNG");
    Ok(pixels)
}

/// The pixels that disagree, in the first variant of the scene that draws something.
fn compare(painter: &mut Painter, emulate: Emulate, vertex: &Stage, fragment: &Stage) -> Option<Vec<String>> {
    let folder = Folder::new();
    let is_drawn = |pixels: &Vec<u8>| pixels.chunks(4).filter(|pixel| pixel[..3] != [0; 3]).count() >= FEWEST_COLORED;
    let mut pictures = (0..VARIANTS).map_while(|variant| {
        folder.write("scene.amber", scene::script(vertex, fragment, variant));
        let picture = emulate(&folder, [vertex, fragment]);
        picture.inspect_err(|reason| eprintln!("{} is left out: {reason}", fragment.path.display())).ok()
    });
    let ours = pictures.find(is_drawn)?;
    let (outcome, pictures) = Script::read(folder.path("scene.amber")).expect("it has run").run_and_capture(painter);
    assert!(matches!(outcome, Outcome::Passed), "{outcome:?}");
    let (theirs, differ) = (pictures[0].rgba8(), |(a, b): (&u8, &u8)| a.abs_diff(*b) > TOLERANCE);
    let pixels = (0..).zip(ours.chunks(4).zip(theirs.chunks(4)));
    let strays = pixels.filter(|(_, (a, b))| a.iter().zip(*b).any(differ));
    Some(strays.map(|(at, (a, b))| format!("({}, {}) is {a:?}, not {b:?}", at % SIZE, at / SIZE)).collect())
}

/// Compares the pairs of `*.vert.spv` and `*.frag.spv` under a folder, and counts those that match and differ.
fn compare_folder(root: &Path, emulate: Emulate) -> [usize; 2] {
    let (compiler, mut painter) = (Compiler::new(Options::default()).expect("the defaults are valid"), Painter::new());
    let files =
        walkdir::WalkDir::new(root).sort_by_file_name().into_iter().map(|entry| entry.expect("a file").into_path());
    let files: Vec<PathBuf> = files.collect();
    let [vertices, fragments] = [".vert.spv", ".frag.spv"].map(|end| {
        let paths = files.iter().filter(|path| path.to_string_lossy().ends_with(end));
        Vec::from_iter(paths.filter_map(|path| Stage::read(&compiler, path)))
    });
    let mut counts = [0; 2];
    for fragment in &fragments {
        let stem = |stage: &Stage| stage.path.with_extension("").with_extension("");
        let is_partner = |vertex: &&Stage| vertex.path.parent() == fragment.path.parent() && vertex.feeds(fragment);
        let mut partners: Vec<&Stage> = vertices.iter().filter(is_partner).collect();
        partners.sort_by_key(|vertex| stem(vertex) != stem(fragment));
        let drawn = partners
            .iter()
            .take(PARTNERS)
            .find_map(|vertex| Some((vertex, compare(&mut painter, emulate, vertex, fragment)?)));
        if let Some((vertex, strays)) = drawn {
            counts[usize::from(strays.len() > STRAY_PIXELS)] += 1;
            eprintln!("{} with {}: {} pixels differ", fragment.path.display(), vertex.path.display(), strays.len());
            strays.iter().take(2 * STRAY_PIXELS).for_each(|stray| eprintln!("    {stray}"));
        }
    }
    eprintln!("{} match, {} differ, of {} fragment shaders that fit a scene", counts[0], counts[1], fragments.len());
    counts
}

#[test]
fn pictures_match_lavapipe() {
    let folder = Folder::new();
    let root = std::env::var_os("RDNAC_PICTURE_SHADERS").map(PathBuf::from).unwrap_or_else(|| {
        for name in ["lit.vert", "lit.frag"] {
            let source = in_repository(&format!("tests/pictures/{name}"));
            folder.run("glslangValidator", &["-V", &source, "-o", &format!("{name}.spv")]).ok();
        }
        folder.path("")
    });
    let [matching, differing] = compare_folder(&root, &with_our_code);
    assert!(matching > 0 && differing == 0, "{matching} match, {differing} differ");
}

#[test]
#[ignore = "needs RDNAC_PICTURE_SHADERS and RDNAC_ACO_LISTINGS"]
fn pictures_of_acos_code_match_lavapipe() {
    let [root, listings] = ["RDNAC_PICTURE_SHADERS", "RDNAC_ACO_LISTINGS"]
        .map(|name| PathBuf::from(std::env::var_os(name).unwrap_or_else(|| panic!("{name} names a folder"))));
    let with_acos_code = |folder: &Folder, stages: [&Stage; 2]| {
        let binary = |source: &Source, stage: &Stage| {
            let listing = listings.join(stage.path.strip_prefix(&root).expect("it was found there"));
            let unknown = || DeviceError::Unsupported("a launch that the listing does not give".into());
            aco::binary(source, &listing.with_extension("spv.txt")).ok_or_else(unknown)
        };
        let program = |Pipeline { first, fragment, .. }: Pipeline| {
            let fragment = fragment.map(|source| binary(&source, stages[1])).transpose()?;
            Ok(Program { first: binary(&first, stages[0])?, fragment, is_mesas: true })
        };
        match Script::read(folder.path("scene.amber")).expect("a script").run_and_capture(&mut Emulated(program)) {
            (Outcome::Passed, pictures) => Ok(pictures[0].rgba8()),
            (outcome, _) => Err(format!("{outcome:?}")),
        }
    };
    let [matching, differing] = compare_folder(&root, &with_acos_code);
    assert!(matching >= 10 && differing == 0, "{matching} match, {differing} differ");
}
