//! Where each local may hold something that is still to be read, so that it gets no phi anywhere else.

use super::{accessed_local, constant_element};
use rdnac_nir::analysis::Structure;
use rdnac_nir::{Op, Shader};

/// Positions are in the body.
#[derive(Clone, Copy)]
pub struct Lifetime {
    /// Every load follows a store of the whole local that is here or later.
    pub start: u32,
    /// No load can be reached from a later position without passing such a store. 0 if there is no load.
    pub end: u32,
    pub is_accessed: bool,
    pub is_dynamic: bool,
    /// One more than the index of the latest [`Overwrite`].
    overwrite: u32,
}

/// A store of a whole local, which dominates everything up to `until`.
struct Overwrite {
    at: u32,
    until: u32,
    earlier: u32,
}

pub fn lifetimes(shader: &Shader, structure: &Structure) -> Vec<Lifetime> {
    let unused = Lifetime { start: u32::MAX, end: 0, is_accessed: false, is_dynamic: false, overwrite: 0 };
    let (mut lifetimes, mut overwrites) = (vec![unused; shader.locals.len()], Vec::<Overwrite>::new());
    // The ends of the open arms, and the starts of the open loops.
    let (mut ends, mut loops) = (vec![u32::MAX], vec![]);
    for (at, (value, instr)) in (0..).zip(shader.iter()) {
        let Some(local) = accessed_local(shader, value) else {
            if matches!(instr.op, Op::Else | Op::EndIf | Op::EndLoop | Op::EndBlock) {
                ends.pop();
                loops.pop_if(|_| instr.op == Op::EndLoop);
            }
            if matches!(instr.op, Op::If | Op::Else | Op::Loop | Op::Block) {
                ends.push(structure.partner(at as usize) as u32);
                loops.extend((instr.op == Op::Loop).then_some(at));
            }
            continue;
        };
        let (lifetime, element) = (&mut lifetimes[local], constant_element(shader, value));
        lifetime.is_accessed = true;
        lifetime.is_dynamic |= element.is_none();
        if instr.op == Op::LoadLocal {
            let latest = |index: u32| overwrites.get(index.checked_sub(1)? as usize);
            while let Some(closed) = latest(lifetime.overwrite).filter(|it| it.until < at) {
                lifetime.overwrite = closed.earlier;
            }
            let start = latest(lifetime.overwrite).map_or(0, |overwrite| overwrite.at);
            // In a loop that starts after that store, the load can follow any other.
            let around = loops.get(loops.partition_point(|&header| header < start));
            let end = around.map_or(at + 1, |&header| structure.partner(header as usize) as u32);
            (lifetime.start, lifetime.end) = (lifetime.start.min(start), lifetime.end.max(end));
        } else if element == Some(0) && shader.src(value, 1).lanes() == shader.locals[local].elements as usize {
            overwrites.push(Overwrite { at, until: ends[ends.len() - 1], earlier: lifetime.overwrite });
            lifetime.overwrite = overwrites.len() as u32;
        }
    }
    lifetimes
}
