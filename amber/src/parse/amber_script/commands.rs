//! `RUN`, `COPY`, `EXPECT` and `REPEAT`.

use super::Parser;
use crate::parse::Result;
use crate::parse::lexer::parse_u32;
use crate::{Action, BufferId, Command, Comparison, Expectation, Metric, Tolerance};

impl Parser<'_> {
    /// `None` for a command that only sets what later ones do.
    pub(super) fn command(&mut self, word: &str) -> Result<Option<Command>> {
        let line = self.lexer.line;
        let action = match word {
            "RUN" => {
                self.lexer.eat("TIMED_EXECUTION");
                let index = *self.pipelines.find(&mut self.lexer)?;
                match self.declared[index].compute {
                    Some(pipeline) => Action::Dispatch { pipeline, groups: self.lexer.u32s()? },
                    None => self.draw(index)?,
                }
            }
            "COPY" => self.copy()?,
            "EXPECT" => {
                let buffer = *self.buffers.find(&mut self.lexer)?;
                Action::Expect { buffer, expectation: self.expectation(buffer)? }
            }
            "REPEAT" => self.repeat()?,
            "CLEAR" | "CLEAR_COLOR" | "CLEAR_DEPTH" | "CLEAR_STENCIL" => {
                return Ok(self.clear(word)?.map(|action| Command { line, action }));
            }
            _ => return self.lexer.unexpected("a command", Some(word)),
        };
        Ok(Some(Command { line, action }))
    }

    fn repeat(&mut self) -> Result<Action> {
        let (count, mut commands) = (self.lexer.u32()?, Vec::new());
        if count == 0 {
            return self.lexer.fail("REPEAT needs a count of at least 1");
        }
        while self.lexer.in_block()? {
            let word = self.lexer.require("RUN, CLEAR, COPY or EXPECT", |word| (word != "REPEAT").then_some(word))?;
            commands.extend(self.command(word)?);
            self.lexer.end_statement()?;
        }
        Ok(Action::Repeat { count, commands })
    }

    /// The destination takes the source's size, so it may be declared without one.
    fn copy(&mut self) -> Result<Action> {
        let from = *self.buffers.find(&mut self.lexer)?;
        self.lexer.keyword("TO")?;
        let to = *self.buffers.find(&mut self.lexer)?;
        let Ok([source, destination]) = self.script.buffers.get_disjoint_mut([from, to]) else {
            return self.lexer.fail("a buffer cannot be copied to itself");
        };
        destination.shape = source.shape;
        if destination.bytes.len() != source.bytes.len() {
            destination.bytes = self.budget.allocate(source.bytes.len(), &self.lexer)?;
        }
        Ok(Action::Copy { from, to })
    }

    fn expectation(&mut self, buffer: BufferId) -> Result<Expectation> {
        let metric = match self.lexer.next() {
            Some("IDX") => return self.probe(buffer),
            Some("EQ_BUFFER") => return Ok(Expectation::Equal { other: *self.buffers.find(&mut self.lexer)? }),
            Some("RMSE_BUFFER") => Metric::RootMeanSquare,
            Some("EQ_HISTOGRAM_EMD_BUFFER") => Metric::HistogramDistance,
            word => return self.lexer.unexpected("IDX, EQ_BUFFER, RMSE_BUFFER or EQ_HISTOGRAM_EMD_BUFFER", word),
        };
        let other = *self.buffers.find(&mut self.lexer)?;
        self.lexer.keyword("TOLERANCE")?;
        Ok(Expectation::Close { other, metric, tolerance: self.lexer.float()? })
    }

    fn probe(&mut self, buffer: BufferId) -> Result<Expectation> {
        let (layout, x) = (self.script.buffers[buffer].layout.clone(), self.lexer.u32()?);
        let Some(y) = self.lexer.take(parse_u32) else {
            let (tolerances, comparison) = (self.tolerances()?, self.lexer.choice("EQ, NE, LT, LE, GT or GE")?);
            if !tolerances.is_empty() && comparison != Comparison::Equal {
                return self.lexer.fail("TOLERANCE goes only with EQ");
            }
            let values = self.lexer.numbers(&layout)?;
            return Ok(Expectation::Values { offset: x as usize, layout, comparison, tolerances, values });
        };
        self.lexer.keyword("SIZE")?;
        let size = self.lexer.u32s()?;
        if size.contains(&0) {
            return self.lexer.fail("the rectangle is empty");
        }
        let channels = self
            .lexer
            .require("EQ_RGB or EQ_RGBA", |word| word.strip_prefix("EQ_").filter(|c| matches!(*c, "RGB" | "RGBA")))?;
        let mut channel =
            || self.lexer.require("a value from 0 to 255", |word| parse_u32(word).filter(|&value| value < 256));
        let color = channels.chars().map(|_| Ok(f64::from(channel()?) / 255.0)).collect::<Result<_>>()?;
        let Some(format) = layout.format else { return self.lexer.fail("that buffer's type is no image format") };
        Ok(Expectation::Pixels { origin: [x, y], size, format, color, tolerances: self.tolerances()? })
    }

    fn tolerances(&mut self) -> Result<Vec<Tolerance>> {
        if self.lexer.eat("TOLERANCE") { self.lexer.tolerances() } else { Ok(Vec::new()) }
    }
}
