//! Shaders that are large in one way each.

#[path = "kernel.rs"]
mod kernel;

use kernel::Kernel;
use rspirv::dr::Operand;
use rspirv::spirv::{SelectionControl, Word};

pub struct Shape {
    pub name: &'static str,
    /// The smaller of the two sizes that are compared.
    pub size: u32,
    /// Gives the function that the entry point calls.
    build: fn(&mut Kernel, u32) -> Word,
}

impl Shape {
    pub fn words(&self, size: u32) -> Vec<u32> {
        let mut kernel = Kernel::new();
        let function = (self.build)(&mut kernel, size);
        kernel.finish(function)
    }
}

macro_rules! shapes {
    ($($name:ident $size:literal),* $(,)?) => { &[$(Shape { name: stringify!($name), size: $size, build: $name }),*] };
}

pub const SHAPES: &[Shape] = shapes![
    long_block 2000,
    loads_then_stores 1000,
    integer_chain 5000,
    float_chain 5000,
    branches 1000,
    uniform_branches 1000,
    selects 1000,
    returns 1000,
    loops 300,
    breaks 1000,
    nested_ifs 200,
    nested_loops 100,
    else_ifs 200,
    live_values 1000,
    live_uniforms 1000,
    live_through_branches 300,
    live_through_loop 300,
    switch 1000,
    switch_of_values 1000,
    falling_switch 1000,
    call_chain 200,
    call_tree 1000,
];

/// A function whose result is a variable that `body` updates. `body` also gets the parameter.
fn accumulating(k: &mut Kernel, body: impl FnOnce(&mut Kernel, Word, Word)) -> Word {
    k.function(|k, x| {
        let total = k.variable();
        body(k, total, x);
        k.get(total)
    })
}

/// Work that cannot be speculated.
fn update_and_store(k: &mut Kernel, total: Word, x: Word, i: u32) {
    let value = k.update(total, x, i);
    k.write(i + 1, value);
}

fn long_block(k: &mut Kernel, n: u32) -> Word {
    accumulating(k, |k, total, _| {
        for i in 0..n {
            let value = k.read(n + i + 1);
            update_and_store(k, total, value, i);
        }
    })
}

fn loads_then_stores(k: &mut Kernel, n: u32) -> Word {
    accumulating(k, |k, total, _| {
        for i in 0..n {
            let value = k.read(n + i + 1);
            k.update(total, value, i);
        }
        let value = k.get(total);
        (0..n).for_each(|i| update_and_store(k, total, value, i));
    })
}

fn integer_chain(k: &mut Kernel, n: u32) -> Word {
    k.function(|k, x| (0..n).fold(x, |value, i| k.mix(value, x, i)))
}

fn float_chain(k: &mut Kernel, n: u32) -> Word {
    k.function(|k, x| (0..n).fold(x, |value, _| k.mix_floats(x, value)))
}

/// Branches in a row, each on the value that `tested` makes of the variable.
fn in_a_row(
    k: &mut Kernel,
    n: u32,
    tested: fn(&mut Kernel, Word, u32) -> Word,
    arm: fn(&mut Kernel, Word, Word, u32),
) -> Word {
    accumulating(k, |k, total, x| {
        k.set(total, x);
        for i in 0..n {
            let value = tested(k, total, i);
            let is_taken = k.is_below(value, i);
            k.when(is_taken, |k| arm(k, total, x, i));
        }
    })
}

fn branches(k: &mut Kernel, n: u32) -> Word {
    in_a_row(k, n, |k, total, _| k.get(total), update_and_store)
}

fn uniform_branches(k: &mut Kernel, n: u32) -> Word {
    in_a_row(k, n, |k, _, i| k.read_uniform(i), update_and_store)
}

fn selects(k: &mut Kernel, n: u32) -> Word {
    in_a_row(k, n, |k, total, _| k.get(total), |k, total, x, i| _ = k.update(total, x, i))
}

fn returns(k: &mut Kernel, n: u32) -> Word {
    let give_up = |k: &mut Kernel, total, x, i| {
        let value = k.update(total, x, i);
        k.b.ret_value(value).unwrap();
    };
    in_a_row(k, n, |k, _, i| k.read(i + 1), give_up)
}

fn loops(k: &mut Kernel, n: u32) -> Word {
    accumulating(k, |k, total, x| {
        let counter = k.variable();
        for i in 0..n {
            let repeat = k.begin_loop(counter, x);
            k.update(total, x, i);
            k.end_loop(repeat);
        }
    })
}

fn breaks(k: &mut Kernel, n: u32) -> Word {
    accumulating(k, |k, total, x| {
        let counter = k.variable();
        let repeat = k.begin_loop(counter, x);
        for i in 0..n {
            let value = k.update(total, x, i);
            let leaves = k.is_below(value, i);
            k.when(leaves, |k| k.b.branch(if i % 2 == 0 { repeat.merge } else { repeat.continuing }).unwrap());
        }
        k.end_loop(repeat);
    })
}

fn nested_ifs(k: &mut Kernel, n: u32) -> Word {
    accumulating(k, |k, total, x| {
        let open = |i| {
            let value = k.update(total, x, i);
            let goes_on = k.less(x, value);
            k.begin_if(goes_on, false).1
        };
        for (i, merge) in (0..n).zip((0..n).map(open).collect::<Vec<_>>()).rev() {
            update_and_store(k, total, x, i);
            k.go(merge, merge);
        }
    })
}

fn nested_loops(k: &mut Kernel, n: u32) -> Word {
    accumulating(k, |k, total, x| {
        let counters: Vec<_> = (0..n).map(|_| k.variable()).collect();
        let loops: Vec<_> = counters.into_iter().map(|counter| k.begin_loop(counter, x)).collect();
        for (i, repeat) in (0..n).zip(loops).rev() {
            k.update(total, x, i);
            k.end_loop(repeat);
        }
    })
}

fn else_ifs(k: &mut Kernel, n: u32) -> Word {
    accumulating(k, |k, total, x| {
        let mut merges = vec![];
        for i in 0..n {
            let is_taken = k.is_below(x, 3 * i);
            let (otherwise, merge) = k.begin_if(is_taken, true);
            update_and_store(k, total, x, i);
            k.go(merge, otherwise);
            merges.push(merge);
        }
        merges.into_iter().rev().for_each(|merge| k.go(merge, merge));
    })
}

/// Fills variables from memory, which a store then keeps from being read later. Uses them all at the end.
fn holding(
    k: &mut Kernel,
    n: u32,
    read: fn(&mut Kernel, u32) -> Word,
    between: fn(&mut Kernel, &[Word], Word),
) -> Word {
    accumulating(k, |k, total, x| {
        let variables: Vec<_> = (0..n).map(|_| k.variable()).collect();
        for (i, &variable) in (1..).zip(&variables) {
            let value = read(k, i);
            k.set(variable, value);
            k.update(total, value, i);
        }
        update_and_store(k, total, x, 0);
        between(k, &variables, x);
        for (i, &variable) in (0..).zip(variables.iter().rev()) {
            let value = k.get(variable);
            k.update(total, value, i);
        }
    })
}

fn live_values(k: &mut Kernel, n: u32) -> Word {
    holding(k, n, Kernel::read, |_, _, _| {})
}

fn live_uniforms(k: &mut Kernel, n: u32) -> Word {
    holding(k, n, Kernel::read_uniform, |_, _, _| {})
}

fn live_through_branches(k: &mut Kernel, n: u32) -> Word {
    holding(k, n, Kernel::read, |k, variables, x| {
        for (i, &variable) in (0..).zip(variables) {
            let is_taken = k.is_below(x, i);
            k.when(is_taken, |k| update_and_store(k, variable, x, i));
        }
    })
}

fn live_through_loop(k: &mut Kernel, n: u32) -> Word {
    holding(k, n, Kernel::read, |k, variables, x| {
        let repeat = k.begin_loop(variables[0], x);
        (0..).zip(&variables[1..]).fold(x, |value, (i, &variable)| k.update(variable, value, i));
        k.end_loop(repeat);
    })
}

fn cases(k: &mut Kernel, n: u32, falls: bool, case: fn(&mut Kernel, Word, Word, u32)) -> Word {
    accumulating(k, |k, total, x| {
        let (labels, merge): (Vec<_>, _) = ((0..n).map(|_| k.b.id()).collect(), k.b.id());
        k.set(total, x);
        k.b.selection_merge(merge, SelectionControl::NONE).unwrap();
        k.b.switch(x, merge, (0..).step_by(3).map(Operand::LiteralBit32).zip(labels.clone())).unwrap();
        for (i, label) in (0..).zip(labels) {
            k.go(if falls { label } else { merge }, label);
            case(k, total, x, i);
        }
        k.go(merge, merge);
    })
}

fn switch(k: &mut Kernel, n: u32) -> Word {
    cases(k, n, false, update_and_store)
}

fn switch_of_values(k: &mut Kernel, n: u32) -> Word {
    cases(k, n, false, |k, total, x, i| _ = k.update(total, x, i))
}

fn falling_switch(k: &mut Kernel, n: u32) -> Word {
    cases(k, n, true, update_and_store)
}

/// Each function may return early, and otherwise calls the next.
fn call_chain(k: &mut Kernel, n: u32) -> Word {
    (0..n).fold(k.function(|_, x| x), |callee, i| {
        k.function(|k, x| {
            let is_done = k.is_below(x, i);
            k.when(is_done, |k| k.b.ret_value(x).unwrap());
            let argument = k.mix(x, x, i);
            let result = k.call(callee, argument);
            k.mix(result, result, i)
        })
    })
}

/// `n` leaves, from a function for each bit of `n`.
fn call_tree(k: &mut Kernel, n: u32) -> Word {
    let leaf = k.function(|k, x| k.mix(x, x, 0));
    (0..n.ilog2()).rev().fold(leaf, |half, bit| {
        let callees = [half, half].into_iter().chain((n >> bit & 1 == 1).then_some(leaf));
        k.function(|k, x| callees.fold(x, |value, callee| k.call(callee, value)))
    })
}
