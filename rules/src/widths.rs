//! Width inference: nodes that must be equally wide share a class.

#[derive(Clone, Copy)]
struct Class {
    parent: usize,
    bits: Option<u8>,
    /// Holds a node of the search, so that a match gives it a width.
    matched: bool,
}

#[derive(Default)]
pub struct Widths {
    classes: Vec<Class>,
    /// Once the search is read, nothing may narrow what it matches.
    pub search_is_done: bool,
}

impl Widths {
    pub fn add(&mut self, bits: Option<u8>) -> usize {
        self.classes.push(Class { parent: self.classes.len(), bits, matched: !self.search_is_done });
        self.classes.len() - 1
    }

    pub fn root(&self, mut class: usize) -> usize {
        while self.classes[class].parent != class {
            class = self.classes[class].parent;
        }
        class
    }

    pub fn bits(&self, class: usize) -> Option<u8> {
        self.classes[self.root(class)].bits
    }

    pub fn is_matched(&self, class: usize) -> bool {
        self.classes[self.root(class)].matched
    }

    pub fn unify(&mut self, a: usize, b: usize) -> Result<(), String> {
        let (a, b) = (self.root(a).min(self.root(b)), self.root(a).max(self.root(b)));
        let (first, second) = (self.classes[a], self.classes[b]);
        let is_open = |class: Class| self.search_is_done && class.matched && class.bits.is_none();
        match (first.bits, second.bits) {
            _ if a == b => return Ok(()),
            (Some(x), Some(y)) if x != y => return Err(format!("this must be both {x} and {y} bits wide")),
            (Some(bits), _) | (_, Some(bits)) if is_open(first) || is_open(second) => {
                return Err(format!("this needs {bits} bits, but the search matches any width; add `@{bits}` there"));
            }
            _ if is_open(first) && is_open(second) => {
                return Err("this needs two widths to be equal that the search lets differ".into());
            }
            _ => {}
        }
        self.classes[a] =
            Class { parent: a, bits: first.bits.or(second.bits), matched: first.matched || second.matched };
        self.classes[b].parent = a;
        Ok(())
    }

    pub fn fix(&mut self, class: usize, bits: u8) -> Result<(), String> {
        let fixed = self.add(Some(bits));
        self.unify(class, fixed)
    }
}
