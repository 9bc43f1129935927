//! A program that the host talks to: `ssh`, or a credential helper.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use saltern_model::{Seconds, Size};

const MOST_WORDS: u64 = 64 << 10;

/// It is killed when this is dropped.
pub struct Program {
    child: Child,
    output: ChildStdout,
    errors: File,
    patience: Seconds,
}

impl Program {
    pub fn start(command: &mut Command, patience: Seconds) -> io::Result<Self> {
        let errors = tempfile::tempfile()?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.stderr(errors.try_clone()?).spawn()?;
        let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { child, output, errors, patience })
    }

    /// All that a program prints for `input`. It runs outside any repository, whose config could
    /// otherwise steer it.
    pub fn ask(command: &mut Command, input: &str, patience: Seconds) -> io::Result<String> {
        let (mut program, mut answer) =
            (Self::start(command.current_dir("/"), patience)?, Vec::new());
        program.send(input.as_bytes())?;
        program.child.stdin = None;
        // An answer that was cut could hold half a password.
        if program.take(MOST_WORDS + 1).read_to_end(&mut answer)? as u64 > MOST_WORDS {
            let words = format!("it printed more than {}", Size(MOST_WORDS));
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, words));
        }
        String::from_utf8(answer).map_err(io::Error::other)
    }

    pub fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(bytes)
    }

    /// The last line on its standard error.
    pub fn last_words(&mut self) -> Option<String> {
        let mut bytes = Vec::new();
        self.errors.rewind().ok()?;
        (&self.errors).take(MOST_WORDS).read_to_end(&mut bytes).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        text.lines().map(str::trim).rfind(|it| !it.is_empty()).map(Into::into)
    }
}

impl Read for Program {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let patience = Timespec::try_from(self.patience.0).ok();
        if poll(&mut [PollFd::new(&self.output, PollFlags::IN)], patience.as_ref())? == 0 {
            return Err(io::Error::other(format!("no answer in {}", self.patience)));
        }
        self.output.read(buffer)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
