//! A relocatable ELF: the code in `.text`, and how to launch it in a note.

use super::Binary;
use crate::Target;
use crate::statistics::{self, Hints};
use object::write::{Object, StandardSection, Symbol, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, FileFlags, SectionFlags, SectionKind, SymbolFlags, SymbolKind, SymbolScope,
    elf,
};

const NOTE_OWNER: &[u8] = b"rdnac\0";
/// The note's type, which is the version of its JSON.
const NOTE_VERSION: u32 = 1;
const OS_ABI_PAL: u8 = 65;
/// A shader's address is given to the hardware in these units.
const CODE_ALIGNMENT: u64 = 256;

impl Binary {
    pub fn to_elf(&self) -> Vec<u8> {
        let target = Target::named(&self.launch.target).expect("it was compiled for a known target");
        let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
        object.flags = FileFlags::Elf {
            os_abi: elf::OsAbi(OS_ABI_PAL),
            abi_version: 0,
            e_flags: elf::FileFlags(target.elf_machine),
        };
        let text = object.section_id(StandardSection::Text);
        object.append_section_data(text, &self.bytes(), CODE_ALIGNMENT);
        let data_bytes = 4 * (self.words.len() - self.data_start);
        let symbols = [
            ("main", 0, 4 * self.code_words, SymbolKind::Text),
            ("constant_data", 4 * self.data_start, data_bytes, SymbolKind::Data),
        ];
        for (name, value, size, kind) in symbols.into_iter().filter(|symbol| symbol.2 > 0) {
            let (scope, section) = (SymbolScope::Dynamic, SymbolSection::Section(text));
            object.add_symbol(Symbol {
                name: name.into(),
                value: value as u64,
                size: size as u64,
                kind,
                scope,
                weak: false,
                section,
                flags: SymbolFlags::None,
            });
        }

        let description = serde_json::to_vec(&self.launch).expect("a launch is plain data");
        let mut note = [NOTE_OWNER.len() as u32, description.len() as u32, NOTE_VERSION].map(u32::to_le_bytes).concat();
        for part in [NOTE_OWNER, &description] {
            note.extend(part);
            note.resize(note.len().next_multiple_of(4), 0);
        }
        let section = object.add_section(vec![], b".note.rdnac".into(), SectionKind::Note);
        object.section_mut(section).flags = SectionFlags::None;
        object.append_section_data(section, &note, 4);

        let section = object.add_section(vec![], statistics::SECTION.into(), SectionKind::Other);
        object.append_section_data(section, &serde_json::to_vec(&Hints::of(self)).expect("hints are plain data"), 1);

        // The library knows no AMDGPU architecture, and nothing but this field depends on it.
        let mut bytes = object.write().expect("the sections are well formed");
        let machine = std::mem::offset_of!(elf::FileHeader64<Endianness>, e_machine);
        bytes[machine..machine + 2].copy_from_slice(&elf::EM_AMDGPU.0.to_le_bytes());
        bytes
    }
}
