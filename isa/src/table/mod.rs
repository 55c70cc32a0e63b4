//! The opcode table. A row reads
//!
//! ```text
//! Format [results] <- [sources], cost class, [FLAGS] { mnemonic=code, ... }
//! ```
//!
//! Each family is a macro that appends its rows and calls the next, so that `define!` sees them all and can make one
//! enum of them.

#[macro_use]
mod compare;
#[macro_use]
mod image;
#[macro_use]
mod memory;
#[macro_use]
mod scalar;
#[macro_use]
mod vector;

use crate::{Class, Cost, Format, Kind, OpcodeInfo, flag};

macro_rules! flags {
    ([$($flag:ident)*]) => { 0 $(| flag::$flag)* };
}

macro_rules! kinds {
    ([$($kind:ident),*]) => { &[$(Kind::$kind),*] };
}

macro_rules! define {
    (; $($format:ident $defs:tt <- $srcs:tt, $class:ident, $flags:tt { $($name:ident = $code:literal),* })*) => {
        /// An operation, named by its mnemonic.
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u16)]
        pub enum Opcode {
            $($($name,)*)*
        }

        impl Opcode {
            pub const ALL: &[Opcode] = &[$($(Opcode::$name,)*)*];
        }

        pub(crate) static INFO: [OpcodeInfo; Opcode::ALL.len()] = [$($(
            OpcodeInfo {
                name: stringify!($name),
                format: Format::$format,
                code: $code,
                defs: kinds!($defs),
                srcs: kinds!($srcs),
                flags: flags!($flags),
                cost: Cost::new(Class::$class, flags!($flags) & flag::SINGLE_PASS != 0),
            },
        )*)*];
    };
}

scalar! { vector compare memory image define; }
