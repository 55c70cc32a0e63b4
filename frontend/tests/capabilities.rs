//! The tables in docs/capabilities.md say what the frontend accepts.

use rdnac_frontend::{Module, Options};
use rspirv::spirv::{Capability, MAGIC_NUMBER, Op};
use std::collections::BTreeSet;

/// The capabilities in the second column of the table under a heading.
fn listed(heading: &str) -> BTreeSet<Capability> {
    let page = include_str!("../../docs/capabilities.md");
    let lines = page.lines().skip_while(|line| *line != heading).skip_while(|line| !line.starts_with("|-")).skip(1);
    let cells = lines.map_while(|row| row.split('|').nth(2));
    let parse = |name: &str| name.trim_matches([' ', '`']).parse().unwrap_or_else(|_| panic!("{name} is unknown"));
    cells.flat_map(|cell| cell.split(',')).map(parse).collect()
}

/// Whether an empty compute shader may declare it.
fn is_accepted(capability: Capability) -> bool {
    let instructions: [(Op, &[u32]); 11] = [
        (Op::Capability, &[Capability::Shader as u32]),
        (Op::Capability, &[capability as u32]),
        (Op::MemoryModel, &[0, 1]),
        (Op::EntryPoint, &[5, 3, u32::from_le_bytes(*b"run\0")]),
        (Op::ExecutionMode, &[3, 17, 1, 1, 1]),
        (Op::TypeVoid, &[1]),
        (Op::TypeFunction, &[2, 1]),
        (Op::Function, &[1, 3, 0, 2]),
        (Op::Label, &[4]),
        (Op::Return, &[]),
        (Op::FunctionEnd, &[]),
    ];
    let mut words = vec![MAGIC_NUMBER, 0x1_0600, 0, 5, 0];
    for (op, operands) in instructions {
        words.push((operands.len() as u32 + 1) << 16 | op as u32);
        words.extend(operands);
    }
    let module = Module::parse(&words).expect("it is a module");
    let error = module.translate(&module.entry_points[0], &Options::default()).err().map(|error| error.to_string());
    error.inspect(|error| assert_eq!(*error, format!("unsupported: capability {capability:?}"))).is_none()
}

#[test]
fn the_documented_capabilities_are_exactly_the_accepted_ones() {
    let all = (0..1 << 16).filter_map(Capability::from_u32);
    let (accepted, refused): (BTreeSet<_>, BTreeSet<_>) = all.partition(|&capability| is_accepted(capability));
    let wrong = &accepted ^ &listed("## Supported");
    assert!(wrong.is_empty(), "the first table is wrong about {wrong:?}");
    let unsupported = listed("## Not supported");
    assert!(!unsupported.is_empty() && unsupported.is_subset(&refused));
}
