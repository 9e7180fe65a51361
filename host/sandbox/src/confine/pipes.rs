//! The host's ends of a program's stdin, stdout and stderr. Nothing here blocks.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};

#[derive(Default)]
pub struct Input {
    pub pipe: Option<PipeWriter>,
    pub queued: VecDeque<u8>,
    pub closes_when_sent: bool,
}

pub struct Output {
    pub pipe: Option<PipeReader>,
    bytes: Vec<u8>,
    /// How many of `bytes` have been returned as lines.
    taken: usize,
    /// How many of `bytes` have been searched for a line feed.
    searched: usize,
}

impl Input {
    /// Writes as much of the queue as the pipe accepts.
    pub fn flush(&mut self) {
        while !self.queued.is_empty()
            && let Some(pipe) = &mut self.pipe
        {
            match pipe.write(self.queued.as_slices().0) {
                Ok(count) => drop(self.queued.drain(..count)),
                Err(error) if is_transient(&error) => return,
                // A program does not have to read its input.
                Err(_) => self.pipe = None,
            }
        }
        self.queued.clear();
        if self.closes_when_sent {
            self.pipe = None;
        }
    }
}

impl Output {
    pub fn new(pipe: PipeReader) -> Self {
        Self { pipe: Some(pipe), bytes: Vec::new(), taken: 0, searched: 0 }
    }

    /// Reads one chunk and keeps at most `limit` bytes of it. Returns how many bytes were read.
    pub fn read(&mut self, limit: u64) -> usize {
        let mut chunk = [0; 1 << 16];
        match self.pipe.as_mut().map(|pipe| pipe.read(&mut chunk)) {
            Some(Ok(count @ 1..)) => {
                self.bytes.extend_from_slice(&chunk[..limit.min(count as u64) as usize]);
                return count;
            }
            Some(Err(error)) if is_transient(&error) => {}
            _ => self.pipe = None,
        }
        0
    }

    /// Whether a complete line is next. If so, `searched` is left at its line feed.
    pub fn has_line(&mut self) -> bool {
        let Some(offset) = memchr::memchr(b'\n', &self.bytes[self.searched..]) else {
            self.bytes.drain(..std::mem::take(&mut self.taken));
            self.searched = self.bytes.len();
            return false;
        };
        self.searched += offset;
        true
    }

    /// Takes the next complete line, without its line feed.
    pub fn take_line(&mut self) -> Option<Vec<u8>> {
        let line = self.has_line().then(|| self.bytes[self.taken..self.searched].to_vec())?;
        self.searched += 1;
        self.taken = self.searched;
        Some(line)
    }

    /// What has been read and not yet taken.
    pub fn rest(&self) -> &[u8] {
        &self.bytes[self.taken..]
    }

    pub fn take_rest(&mut self) -> Vec<u8> {
        self.bytes.drain(..self.taken);
        (self.taken, self.searched) = (0, 0);
        std::mem::take(&mut self.bytes)
    }
}

fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_joined_across_reads_and_cut_at_the_limit() {
        let (reader, mut writer) = io::pipe().unwrap();
        let mut output = Output::new(reader);
        writer.write_all(b"one\ntw").unwrap();
        assert_eq!(output.read(100), 6);
        assert!(output.has_line());
        assert_eq!(output.take_line().unwrap(), b"one");
        assert_eq!(output.take_line(), None);
        writer.write_all(b"o\nthree\n").unwrap();
        assert_eq!(output.read(5), 8);
        assert_eq!(output.take_line().unwrap(), b"two");
        assert_eq!(output.take_rest(), b"thr");
        assert_eq!(output.take_line(), None);
    }
}
