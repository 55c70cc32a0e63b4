//! Loop-closed form: a value that is used after its loop goes through `close_loop`.
//!
//! Invocations can leave a loop in different iterations, so a value that is uniform inside it need not be outside.

use rdnac_nir::analysis::Structure;
use rdnac_nir::{Instr, Op, Shader, Src, Value};
use rustc_hash::FxHashMap;

struct Loop {
    marker: Value,
    end: usize,
    outer: Option<usize>,
}

/// Says whether any value needed it.
pub fn close_loops(shader: &mut Shader) -> bool {
    if !shader.iter().any(|(_, instr)| instr.op == Op::Loop) {
        return false;
    }
    let structure = Structure::new(shader);
    let mut loops: Vec<Loop> = vec![];
    let mut current = None;
    // The innermost loop around each definition.
    let mut homes = shader.side_table::<Option<u32>>();

    let mut closed: FxHashMap<Src, Value> = FxHashMap::default();
    let mut copies = FxHashMap::<Value, Vec<Value>>::default();
    let mut follows_region = false;
    let mut ends = FxHashMap::<Value, usize>::default();
    let mut reads: Vec<(Value, usize)> = vec![];
    for at in 0..shader.body.len() {
        let user = shader.body[at];
        match shader[user].op {
            Op::Loop => {
                loops.push(Loop { marker: user, end: structure.partner(at), outer: current });
                current = Some(loops.len() - 1);
            }
            Op::EndLoop => current = current.and_then(|inner| loops[inner].outer),
            _ => homes[user] = current.map(|index| index as u32),
        }
        // A phi reads its operand where the edge starts: at a break, or at the end of a loop's body.
        follows_region =
            matches!(shader[user].op, Op::EndLoop | Op::EndBlock) || (follows_region && shader[user].op == Op::Phi);
        let along_edge = |marker_at: usize, edge: usize| {
            shader.leading_phis(&shader.body[marker_at + 1..]).iter().map(move |&phi| (phi, edge))
        };
        match shader[user].op {
            Op::Loop | Op::Block => _ = ends.insert(user, structure.partner(at)),
            Op::Break => reads.extend(along_edge(ends[&shader[user].break_target()], shader[user].break_edge())),
            Op::EndLoop => reads.extend(along_edge(structure.partner(at), 1)),
            _ if follows_region => {}
            _ => reads.extend((0..shader.srcs(user).len()).map(|operand| (user, operand))),
        }
        for (user, operand) in reads.drain(..) {
            let src = shader.src(user, operand);
            let around =
                std::iter::successors(homes[src.value()].map(|index| index as usize), |&inner| loops[inner].outer);
            let Some(left) = around.take_while(|&index| loops[index].end < at).last() else { continue };
            let mut lanes = vec![];
            for lane in src.scalars() {
                let copy = *closed.entry(lane).or_insert_with(|| {
                    let copy = shader.add(Instr::new(Op::CloseLoop, shader.bits(lane), 1), &[lane]);
                    copies.entry(lane.value()).or_default().push(copy);
                    copy
                });
                shader[copy].imm[0] = loops[left].marker.as_u32();
                lanes.push(Src::from(copy));
            }
            shader.srcs_mut(user)[operand] = match lanes[..] {
                [lane] => lane,
                _ => {
                    let vector = shader.add(Instr::new(Op::Vec, shader.bits(src), lanes.len()), &lanes);
                    copies.entry(src.value()).or_default().push(vector);
                    homes[vector] = None;
                    shader.whole(vector)
                }
            };
        }
    }
    if copies.is_empty() {
        return false;
    }
    // Copies wait until the phis that they follow are over.
    let mut waiting = vec![];
    shader.rewrite(|b, value| {
        if b[value].op != Op::Phi {
            b.body.append(&mut waiting);
        }
        waiting.extend(copies.remove(&value).into_iter().flatten());
        true
    });
    true
}
