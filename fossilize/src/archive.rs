//! The container: a file header, then entries back to back.

use crate::{OpenError, Problem};
use std::fmt;
use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

/// The version follows.
pub(crate) const MAGIC: &[u8; 15] = b"\x81FOSSILIZEDB\0\0\0";
pub(crate) const STORED: u32 = 1;
pub(crate) const DEFLATED: u32 = 2;
pub(crate) const MAX_ENTRY_BYTES: u32 = 256 << 20;
const ENTRY_HEADER_BYTES: usize = 56;

/// The kinds of object that bear on compiling, with Fossilize's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, strum::FromRepr)]
#[strum(serialize_all = "lowercase")]
pub enum Tag {
    #[strum(to_string = "application info")]
    Application = 0,
    Sampler = 1,
    #[strum(to_string = "descriptor set layout")]
    SetLayout = 2,
    #[strum(to_string = "pipeline layout")]
    PipelineLayout = 3,
    #[strum(to_string = "shader module")]
    Module = 4,
    #[strum(to_string = "render pass")]
    RenderPass = 5,
    #[strum(to_string = "graphics pipeline")]
    Graphics = 6,
    #[strum(to_string = "compute pipeline")]
    Compute = 7,
    #[strum(to_string = "ray tracing pipeline")]
    RayTracing = 9,
}

/// Names an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub tag: Tag,
    pub hash: u64,
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {:016x}", self.tag, self.hash)
    }
}

pub(crate) struct Entry {
    pub key: Key,
    offset: u64,
    stored_size: u32,
    encoding: u32,
    checksum: u32,
    size: u32,
}

/// The index of one file. It holds no file open, so there may be any number.
pub struct Archive {
    path: PathBuf,
    /// Sorted by key.
    pub(crate) entries: Vec<Entry>,
    pub(crate) is_cut_off: bool,
    pub(crate) warnings: Vec<String>,
}

impl Archive {
    pub fn open(path: &Path) -> Result<Archive, OpenError> {
        let mut file = BufReader::new(File::open(path)?);
        let length = file.get_ref().metadata()?.len();
        let mut start = vec![];
        file.by_ref().take(MAGIC.len() as u64 + 1).read_to_end(&mut start)?;
        match start.strip_prefix(MAGIC) {
            Some([5 | 6]) => {}
            Some(&[version]) => return Err(OpenError::Version(version)),
            _ => return Err(OpenError::NotAnArchive),
        }

        let mut archive = Archive { path: path.into(), entries: vec![], is_cut_off: false, warnings: vec![] };
        let (mut at, mut header) = (start.len() as u64, [0; ENTRY_HEADER_BYTES]);
        while at + ENTRY_HEADER_BYTES as u64 <= length {
            file.read_exact(&mut header)?;
            let [stored_size, encoding, checksum, size] =
                std::array::from_fn(|i| u32::from_le_bytes(header[40..].as_chunks().0[i]));
            let offset = at + ENTRY_HEADER_BYTES as u64;
            if offset + u64::from(stored_size) > length {
                break;
            }
            let hex = |digits| u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
            match hex(&header[8..24]).zip(hex(&header[24..40])) {
                Some((tag, hash)) => {
                    let key = tag.try_into().ok().and_then(Tag::from_repr).map(|tag| Key { tag, hash });
                    archive.entries.extend(key.map(|key| Entry { key, offset, stored_size, encoding, checksum, size }));
                }
                None if matches!(encoding, STORED | DEFLATED) => {
                    archive.warnings.push(format!("the entry at byte {at} has a damaged name, and is lost"));
                }
                // This is no header, so its size cannot lead to the next one.
                None => break,
            }
            file.seek_relative(stored_size.into())?;
            at = offset + u64::from(stored_size);
        }
        if at < length {
            archive.is_cut_off = true;
            let lost = length - at;
            archive.warnings.push(format!("the entry at byte {at} is cut off; the last {lost} bytes are lost"));
        }
        // The sort is stable, so the first of two entries with one key is kept, as in Fossilize.
        archive.entries.sort_by_key(|entry| entry.key);
        archive.entries.dedup_by_key(|entry| entry.key);
        Ok(archive)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What was lost in opening it.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Graphics, compute and ray tracing pipelines, each kind by ascending hash.
    pub fn pipelines(&self) -> impl Iterator<Item = Key> {
        self.entries.iter().map(|entry| entry.key).filter(|key| key.tag >= Tag::Graphics)
    }

    pub(crate) fn find(&self, key: Key) -> Option<&Entry> {
        self.entries.binary_search_by_key(&key, |entry| entry.key).ok().map(|index| &self.entries[index])
    }

    pub(crate) fn read(&self, entry: &Entry) -> Result<Vec<u8>, Problem> {
        if entry.stored_size.max(entry.size) > MAX_ENTRY_BYTES {
            return Err(Problem::TooLarge);
        }
        let (mut file, mut stored) = (File::open(&self.path)?, vec![0; entry.stored_size as usize]);
        file.seek(SeekFrom::Start(entry.offset))?;
        file.read_exact(&mut stored)?;
        if entry.checksum != 0 && entry.checksum != crc32fast::hash(&stored) {
            return Err(Problem::Damaged("its checksum is wrong"));
        }
        let payload = match entry.encoding {
            STORED => stored,
            DEFLATED => miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(&stored, entry.size as usize)
                .map_err(|_| Problem::Damaged("it cannot be decompressed"))?,
            _ => return Err(Problem::Damaged("its encoding is unknown")),
        };
        if payload.len() == entry.size as usize { Ok(payload) } else { Err(Problem::Damaged("its size is wrong")) }
    }
}
