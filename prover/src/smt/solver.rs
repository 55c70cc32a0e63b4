//! A z3 process, started when the first query needs it.

use super::symbol::Symbol;
use super::terms::{Name, Terms};
use itertools::Itertools;
use rdnac_nir::op::Bits;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

/// Multiplies polynomials out, turns floats into bit vectors and those into a SAT problem.
const TACTIC: &str = "(then (using-params simplify :som true :bv_sort_ac true) fpa2bv simplify propagate-values \
                      solve-eqs simplify max-bv-sharing bit-blast aig sat)";
/// NaN's bits never reach a result, so z3 may fix them instead of inventing a function for them.
const PREAMBLE: &str = "(set-option :rewriter.hi_fp_unspecified true)\n";
const END_OF_REPLY: &str = "done";

/// Whether `z3` is on the path.
pub fn solver_is_installed() -> bool {
    static FOUND: LazyLock<bool> =
        LazyLock::new(|| Command::new("z3").arg("-version").output().is_ok_and(|output| output.status.success()));
    *FOUND
}

#[derive(PartialEq, Debug)]
pub enum Answer {
    Impossible,
    /// The value of each input.
    Found(Vec<Bits>),
    Unknown,
}

pub struct Solver {
    process: Option<Process>,
    timeout: Duration,
    /// The last failure that was not a timeout.
    pub error: Option<String>,
}

impl Solver {
    pub fn new(timeout: Duration) -> Solver {
        Solver { process: None, timeout, error: None }
    }

    /// Looks for inputs that make `goal` true.
    pub(super) fn check(&mut self, terms: &Terms, goal: Symbol) -> Answer {
        if goal.known() == Some(Bits::new(1, 0)) {
            return Answer::Impossible;
        }
        self.query(terms, goal).unwrap_or_else(|error| {
            // z3 does not always heed its own timeout, so a late one is simply ended.
            self.process = None;
            if error.kind() != io::ErrorKind::TimedOut {
                self.error = Some(error.to_string());
            }
            Answer::Unknown
        })
    }

    fn query(&mut self, terms: &Terms, goal: Symbol) -> io::Result<Answer> {
        let process = match &mut self.process {
            Some(process) => process,
            none => none.insert(Process::start()?),
        };
        let reply = process.ask(&format!("(push)\n{}(check-sat-using {TACTIC})", terms.script(goal)), self.timeout)?;
        let answer = match reply.join(" ").as_str() {
            "unsat" => Answer::Impossible,
            "sat" => {
                let widths = terms.input_widths();
                let commands = (0..widths.len()).map(|input| format!("(eval {} :completion true)", Name::Free(input)));
                let values = process.ask(&commands.format("\n").to_string(), self.timeout)?;
                let parsed =
                    widths.iter().zip(&values).map(|(&width, text)| Some(Bits::new(width, parse_value(text)?)));
                let inputs = parsed.collect::<Option<Vec<Bits>>>().filter(|inputs| inputs.len() == widths.len());
                Answer::Found(inputs.ok_or_else(|| io::Error::other(values.join(" ")))?)
            }
            other => return Err(io::Error::other(other)),
        };
        writeln!(process.input, "(pop)")?;
        Ok(answer)
    }
}

fn parse_value(text: &str) -> Option<u64> {
    match text.strip_prefix("#x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse::<bool>().ok().map(u64::from),
    }
}

struct Process {
    child: Child,
    input: ChildStdin,
    lines: Receiver<String>,
}

impl Process {
    fn start() -> io::Result<Process> {
        let mut command = Command::new("z3");
        let mut child =
            command.arg("-in").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            BufReader::new(output).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        let mut process = Process { child, input, lines };
        process.input.write_all(PREAMBLE.as_bytes())?;
        Ok(process)
    }

    /// The lines that z3 prints in reply to some commands.
    fn ask(&mut self, commands: &str, timeout: Duration) -> io::Result<Vec<String>> {
        let start = Instant::now();
        self.input.write_all(format!("{commands}\n(echo \"{END_OF_REPLY}\")\n").as_bytes())?;
        let mut reply = vec![];
        loop {
            match self.lines.recv_timeout(timeout.saturating_sub(start.elapsed())) {
                // Versions of z3 differ in whether they echo the quotes.
                Ok(line) if line.trim_matches('"') == END_OF_REPLY => return Ok(reply),
                Ok(line) => reply.push(line),
                Err(RecvTimeoutError::Timeout) => return Err(io::ErrorKind::TimedOut.into()),
                Err(RecvTimeoutError::Disconnected) => return Err(io::Error::other("it ended without an answer")),
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Either can fail only if the process is gone already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
