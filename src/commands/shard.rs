//! Splits a run between machines.

use anyhow::{Context, Result, ensure};
use std::str::FromStr;

#[derive(Clone, Copy, PartialEq)]
pub struct Shard {
    /// From 1.
    number: u32,
    count: u32,
}

impl Shard {
    pub const WHOLE: Shard = Shard { number: 1, count: 1 };

    /// Shards are consecutive, so that their results in order are those of the whole.
    pub fn of<T>(self, items: &[T]) -> &[T] {
        let end = |number: u32| (items.len() as u64 * u64::from(number)).div_ceil(self.count.into()) as usize;
        &items[end(self.number - 1)..end(self.number)]
    }
}

impl FromStr for Shard {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Shard> {
        let parse = |(number, count): (&str, &str)| number.trim().parse().ok().zip(count.trim().parse().ok());
        let (number, count) = text.split_once('/').and_then(parse).context("expected I/N, such as 2/4")?;
        ensure!((1..=count).contains(&number), "shards are numbered from 1 to N");
        Ok(Shard { number, count })
    }
}
