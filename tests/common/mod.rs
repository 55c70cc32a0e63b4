//! Runs the built command.

#![allow(dead_code, reason = "each test file uses a part")]

use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, 0, "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// Asserts a refusal whose message has all these parts.
    #[track_caller]
    pub fn refused(self, status: i32, parts: &[&str]) {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        parts.iter().for_each(|part| assert!(self.stderr.contains(part), "no `{part}` in: {}", self.stderr));
    }
}

pub fn in_repository(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// A temporary folder that commands run in.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(tempfile::tempdir().expect("a temporary folder"))
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().expect("it is in the folder")).expect("a folder");
        std::fs::write(self.path(name), contents).expect("a file");
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn run(&self, program: &str, arguments: &[&str]) -> Run {
        let output = Command::new(program)
            .args(arguments)
            .current_dir(self.0.path())
            .output()
            .unwrap_or_else(|error| panic!("{program}: {error}"));
        let text = |bytes: Vec<u8>| String::from_utf8(bytes).expect("the output is text");
        Run {
            status: output.status.code().expect("it was not killed"),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    pub fn rdnac(&self, arguments: &[&str]) -> Run {
        self.run(env!("CARGO_BIN_EXE_rdnac"), arguments)
    }
}

/// A statistic from a listing's trailing comments.
pub fn statistic(listing: &str, name: &str) -> u64 {
    let value = listing.lines().find_map(|line| line.strip_prefix(&format!("; {name}: ")));
    value.and_then(|value| value.parse().ok()).unwrap_or_else(|| panic!("no {name} in:\n{listing}"))
}

pub fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// The first entry point, through the library.
pub fn compile(words: &[u32]) -> Result<rdnac::Compiled, rdnac::Error> {
    let (compiler, module) = (rdnac::Compiler::new(Default::default()), rdnac::Module::parse(words)?);
    compiler.expect("the defaults").compile(&module, &module.entry_points[0], Default::default())
}

/// The assembly of a compute shader, with `%void`, `%uint` and `%one` declared.
pub fn module_text(declarations: &str, body: &str) -> String {
    format!(
        "OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\"
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %one = OpConstant %uint 1
        {declarations}
        %main = OpFunction %void None %function
        %entry = OpLabel
        {body}
        OpReturn
        OpFunctionEnd"
    )
}
