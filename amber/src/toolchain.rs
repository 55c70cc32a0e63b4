//! Builds SPIR-V with Khronos's tools, found on `PATH`: glslangValidator, spirv-as and spirv-opt.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use strum::EnumString;
use thiserror::Error;

#[derive(Debug, Error)]
pub enum ToolError {
    #[error("{tool} is not on PATH; install it (on Debian, the package {package})")]
    Missing { tool: &'static str, package: &'static str },
    #[error("{tool} failed:\n{message}")]
    Failed { tool: &'static str, message: String },
    #[error("{0}")]
    BadInput(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl ToolError {
    /// The GLSL extension that the installed compiler does not know, if that is why it failed.
    pub fn unknown_extension(&self) -> Option<&str> {
        let ToolError::Failed { message, .. } = self else { return None };
        message.split_once("extension not supported: ")?.1.split_whitespace().next()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum ShaderStage {
    Vertex,
    TessellationControl,
    TessellationEvaluation,
    Geometry,
    Fragment,
    Compute,
}

impl ShaderStage {
    const ALL: [Self; 6] = [
        Self::Vertex,
        Self::TessellationControl,
        Self::TessellationEvaluation,
        Self::Geometry,
        Self::Fragment,
        Self::Compute,
    ];

    /// The extension of a GLSL file, which is also glslang's name for the stage.
    fn extension(self) -> &'static str {
        ["vert", "tesc", "tese", "geom", "frag", "comp"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Glsl(ShaderStage),
    Assembly,
    /// The module's bytes as hexadecimal numbers.
    Hex,
    Binary,
}

impl Language {
    /// Knows `.comp`, `.vert`, `.frag` and GLSL's other stages, also before `.glsl`, and `.spvasm`.
    pub fn of_source_file(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
        let (_, extension) = name.strip_suffix(".glsl").unwrap_or(&name).rsplit_once('.')?;
        let stage = ShaderStage::ALL.into_iter().find(|stage| stage.extension() == extension);
        stage.map(Self::Glsl).or((extension == "spvasm").then_some(Self::Assembly))
    }
}

/// A version of SPIR-V, parsed from the name of a target environment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumString)]
pub enum SpirvVersion {
    #[strum(serialize = "spv1.0", serialize = "vulkan1.0")]
    V1_0,
    #[strum(serialize = "spv1.1")]
    V1_1,
    #[strum(serialize = "spv1.2")]
    V1_2,
    #[strum(serialize = "spv1.3", serialize = "vulkan1.1")]
    V1_3,
    #[strum(serialize = "spv1.4", serialize = "vulkan1.1spv1.4")]
    V1_4,
    #[strum(serialize = "spv1.5", serialize = "vulkan1.2")]
    V1_5,
    #[strum(serialize = "spv1.6", serialize = "vulkan1.3", serialize = "vulkan1.4")]
    V1_6,
}

impl SpirvVersion {
    fn vulkan(self) -> &'static str {
        match self {
            Self::V1_0 => "vulkan1.0",
            Self::V1_1 | Self::V1_2 | Self::V1_3 | Self::V1_4 => "vulkan1.1",
            Self::V1_5 => "vulkan1.2",
            Self::V1_6 => "vulkan1.3",
        }
    }
}

struct Tool {
    name: &'static str,
    package: &'static str,
}

const GLSLANG: Tool = Tool { name: "glslangValidator", package: "glslang-tools" };
const ASSEMBLER: Tool = Tool { name: "spirv-as", package: "spirv-tools" };
const OPTIMIZER: Tool = Tool { name: "spirv-opt", package: "spirv-tools" };

impl Tool {
    fn run(&self, arguments: &[impl AsRef<OsStr>], input: &Input) -> Result<Vec<u32>, ToolError> {
        let Self { name: tool, package } = *self;
        let folder = tempfile::tempdir()?;
        let (output, copy) = (folder.path().join("output.spv"), folder.path().join("shader"));
        let mut command = Command::new(tool);
        command.args(arguments).arg("-o").arg(&output).stdin(Stdio::null());
        match input {
            // The dot keeps a name that starts with a dash from being read as an option.
            Input::File(path) => command.arg(PathBuf::from(".").join(path)),
            Input::Bytes(bytes) => {
                std::fs::write(copy, bytes)?;
                command.current_dir(&folder).arg("shader")
            }
        };
        let done = command.output().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => ToolError::Missing { tool, package },
            _ => error.into(),
        })?;
        if !done.status.success() {
            let message = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).trim().to_owned();
            return Err(ToolError::Failed {
                tool,
                message: if message.is_empty() { done.status.to_string() } else { message },
            });
        }
        words(&std::fs::read(output)?)
    }
}

enum Input<'a> {
    File(&'a Path),
    Bytes(&'a [u8]),
}

/// Builds a module for the given version of SPIR-V, or else for the lowest that the source fits.
pub fn build(source: &[u8], language: Language, version: Option<SpirvVersion>) -> Result<Vec<u32>, ToolError> {
    build_from(&Input::Bytes(source), source, language, version)
}

/// Builds a GLSL or assembly file, told apart as by [`Language::of_source_file`]. GLSL may include files relative
/// to itself, and keeps its line numbers.
pub fn build_file(path: impl AsRef<Path>) -> Result<Vec<u32>, ToolError> {
    let path = path.as_ref();
    let unknown = || ToolError::BadInput("the name does not end in .comp, .vert, .frag or .spvasm".into());
    let language = Language::of_source_file(path).ok_or_else(unknown)?;
    build_from(&Input::File(path), &std::fs::read(path)?, language, None)
}

fn build_from(
    input: &Input,
    source: &[u8],
    language: Language,
    version: Option<SpirvVersion>,
) -> Result<Vec<u32>, ToolError> {
    match language {
        Language::Glsl(stage) => at_lowest_version(version, None, |version| {
            let spirv = format!("spirv1.{}", version as u32);
            let mut arguments = vec![
                "-V",
                "--quiet",
                "-S",
                stage.extension(),
                "--target-env",
                version.vulkan(),
                "--target-env",
                &spirv,
            ];
            if let Input::File(_) = input {
                arguments.push("-g");
            }
            GLSLANG.run(&arguments, input)
        }),
        Language::Assembly => at_lowest_version(version, version_comment(source), |version| {
            ASSEMBLER.run(&["--target-env", &format!("spv1.{}", version as u32)], input)
        }),
        Language::Hex => words(&hex_bytes(&String::from_utf8_lossy(source))?),
        Language::Binary => words(source),
    }
}

/// Sources often need a later SPIR-V without saying so. The error is the latest version's, so it is about the source.
fn at_lowest_version(
    version: Option<SpirvVersion>,
    at_least: Option<SpirvVersion>,
    build: impl Fn(SpirvVersion) -> Result<Vec<u32>, ToolError>,
) -> Result<Vec<u32>, ToolError> {
    use SpirvVersion::*;
    match version {
        Some(version) => build(version),
        None => [V1_0, V1_3, V1_4, V1_5]
            .into_iter()
            .filter(|&version| Some(version) >= at_least)
            .find_map(|version| build(version).ok())
            .map_or_else(|| build(V1_6), Ok),
    }
}

/// The version that spirv-dis notes at the top of its text.
fn version_comment(source: &[u8]) -> Option<SpirvVersion> {
    let number = str::from_utf8(source).ok()?.lines().find_map(|line| line.trim().strip_prefix("; Version: "))?;
    format!("spv{number}").parse().ok()
}

/// Runs spirv-opt with flags that name passes, such as `-O` or `--merge-return`. No flags leave the module as it is.
pub fn optimize(module: &[u32], flags: &[String]) -> Result<Vec<u32>, ToolError> {
    // The other short options read and write files.
    if let Some(flag) = flags.iter().find(|flag| !flag.starts_with("--") && !matches!(flag.as_str(), "-O" | "-Os")) {
        return Err(ToolError::BadInput(format!("'{flag}' is not a pass of spirv-opt")));
    }
    if flags.is_empty() {
        return Ok(module.to_vec());
    }
    OPTIMIZER.run(flags, &Input::Bytes(&module.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>()))
}

fn hex_bytes(text: &str) -> Result<Vec<u8>, ToolError> {
    let byte = |word: &str| {
        u8::from_str_radix(word.trim_start_matches("0x"), 16)
            .map_err(|_| ToolError::BadInput(format!("'{word}' is not a hexadecimal byte")))
    };
    text.split_whitespace().map(byte).collect()
}

fn words(bytes: &[u8]) -> Result<Vec<u32>, ToolError> {
    match bytes.as_chunks() {
        (words, []) => Ok(words.iter().map(|&word| u32::from_le_bytes(word)).collect()),
        _ => Err(ToolError::BadInput(format!("{} bytes are not a whole number of SPIR-V words", bytes.len()))),
    }
}
