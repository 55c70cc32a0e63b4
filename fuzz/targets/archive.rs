//! Sizes and checksums would stop most mutations at the container. So an input that is not an archive is read as one
//! entry to a line: a digit for the tag, 16 hex digits for the hash, and the payload.

#![no_main]

use libfuzzer_sys::fuzz_target;
use rdnac_fossilize::{Archive, Collection, Tag, Writer};
use std::io::Write;

fn entry(line: &[u8]) -> Option<(Tag, u64, &[u8])> {
    let ([tag, hash @ ..], payload) = line.split_first_chunk::<17>()?;
    Some((Tag::from_repr(usize::from(tag & 15))?, u64::from_str_radix(str::from_utf8(hash).ok()?, 16).ok()?, payload))
}

fuzz_target!(|bytes: &[u8]| {
    let mut writer = Writer::default();
    for (tag, hash, payload) in bytes.split(|&byte| byte == b'\n').filter_map(entry) {
        writer.entry(tag, hash, payload);
    }
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(if bytes.starts_with(b"\x81FOSSILIZE") { bytes } else { &writer.bytes }).unwrap();
    let Ok(archive) = Archive::open(file.path()) else { return };
    let collection = Collection::new(vec![archive]);
    for key in collection.archives()[0].pipelines() {
        _ = collection.pipeline(0, key).map_err(|error| error.to_string());
    }
});
