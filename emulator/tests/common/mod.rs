//! LLVM's tools, which give the tests code that this project did not generate.

use std::io::Write;
use std::process::{Command, Stdio};

use object::{Object, ObjectSection, ObjectSymbol};

pub fn llvm(tool: &str, options: &[&str], wave_size: u32, input: &str) -> Vec<u8> {
    let mut child = Command::new(tool)
        .args(options)
        .args(["-mcpu=gfx1201", &format!("-mattr=+real-true16,+wavefrontsize{wave_size}"), "-o", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap_or_else(|error| panic!("{tool} is needed on PATH: {error}"));
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// The code from each of these labels to the end.
pub fn assemble(text: &str, wave_size: u32, labels: &[&str]) -> Vec<Vec<u8>> {
    let elf = llvm("llvm-mc-22", &["-triple=amdgcn-amd-amdpal", "-filetype=obj"], wave_size, text);
    let file = object::File::parse(&*elf).unwrap();
    let code = file.section_by_name(".text").unwrap().data().unwrap();
    labels.iter().map(|label| code[file.symbol_by_name(label).unwrap().address() as usize..].to_vec()).collect()
}

pub fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.chunks_exact(4).map(|word| u32::from_le_bytes(word.try_into().unwrap())).collect()
}

pub fn halves(address: u64) -> [u32; 2] {
    [address as u32, (address >> 32) as u32]
}
