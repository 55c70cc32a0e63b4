//! Runs named passes, so that each can be timed, dumped and validated.

use rdnac_nir::{Shader, validate};
use std::time::{Duration, Instant};

/// Hears each pass's name and duration, and sees the shader after it while that is still NIR.
pub type Observer<'a> = &'a mut dyn FnMut(&'static str, Option<&Shader>, Duration);

pub struct PassManager<'a> {
    pub shader: Shader,
    pub observer: Option<Observer<'a>>,
}

impl<'a> PassManager<'a> {
    pub fn new(shader: Shader, observer: Option<Observer<'a>>) -> Self {
        PassManager { shader, observer }
    }

    pub fn run<T>(&mut self, name: &'static str, pass: impl FnOnce(&mut Shader) -> T) -> T {
        let started = self.observer.is_some().then(Instant::now);
        let result = pass(&mut self.shader);
        self.finished(name, started.map_or(Duration::ZERO, |started| started.elapsed()));
        result
    }

    /// Reports work on the shader that was done elsewhere.
    pub fn finished(&mut self, name: &'static str, took: Duration) {
        if cfg!(debug_assertions)
            && let Err(error) = validate(&self.shader)
        {
            let at = self.shader.printed_name(error.value);
            panic!("after {name}, the instruction at %{at} {}:\n{}", error.problem, self.shader);
        }
        if let Some(observer) = &mut self.observer {
            observer(name, Some(&self.shader), took);
        }
    }
}
