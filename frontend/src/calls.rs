//! The call graph, which tells before anything is inlined whether that will end, and how large the result can be.

use crate::error::{Result, invalid};
use crate::module::Function;
use petgraph::algo::toposort;
use petgraph::graph::DiGraph;

/// Adds to each function's size those of all its calls. A call is a caller's and a callee's index.
pub fn add_inlined_words(functions: &mut [Function], calls: &[(u32, u32)]) -> Result<()> {
    let graph = DiGraph::<(), ()>::from_edges(calls);
    let callers_first = toposort(&graph, None).map_err(|_| invalid!("a function is recursive"))?;
    for caller in callers_first.into_iter().rev() {
        let words = graph.neighbors(caller).chain([caller]).map(|function| functions[function.index()].inlined_words);
        functions[caller.index()].inlined_words = words.fold(0, u64::saturating_add);
    }
    Ok(())
}
