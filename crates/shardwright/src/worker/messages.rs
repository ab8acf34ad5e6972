//! Cutting a stream into JSON values, so that a broken one spoils no other.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::mpsc::{self, Receiver};
use std::thread::Scope;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

/// A message that stops at the end of a line for this long is broken, and its sender waits to hear that.
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// The messages of a stream. Each is given as soon as its last byte has come.
pub(super) struct Messages {
    chunks: Receiver<Vec<u8>>,
    unread: VecDeque<u8>,
    /// What has been read of the current message.
    message: Vec<u8>,
    /// Whether the rest of a broken message of several lines is still to come.
    is_in_debris: bool,
}

impl Messages {
    /// Starts a thread that reads `input` to its end.
    pub(super) fn read<'a>(scope: &'a Scope<'a, '_>, input: impl Read + Send + 'a) -> Messages {
        let (sender, chunks) = mpsc::sync_channel(1);
        scope.spawn(move || {
            let mut input = BufReader::new(input);
            while let Ok(chunk @ [_, ..]) = input.fill_buf() {
                let len = chunk.len();
                let _ = sender.send(chunk.to_vec());
                input.consume(len);
            }
        });
        Messages { chunks, unread: VecDeque::new(), message: Vec::new(), is_in_debris: false }
    }

    fn is_indented(&self) -> bool {
        self.message.starts_with(b"{\n") || self.message.starts_with(b"{\r\n")
    }

    /// The next byte, unless the stream has ended or a message has broken off.
    fn peek(&mut self) -> Option<u8> {
        if self.unread.is_empty() {
            self.unread.extend(match self.message.ends_with(b"\n") && !self.is_indented() {
                true => self.chunks.recv_timeout(LONGEST_PAUSE).ok()?,
                false => self.chunks.recv().ok()?,
            });
        }
        self.unread.front().copied()
    }

    fn next_byte(&mut self) -> Option<u8> {
        self.peek()?;
        self.unread.pop_front().inspect(|&byte| self.message.push(byte))
    }

    fn finish_line(&mut self) {
        while !self.message.ends_with(b"\n") && self.next_byte().is_some() {}
    }

    /// Takes the next message to start at the first later line that starts with `{`.
    fn recover(&mut self) {
        self.finish_line();
        self.is_in_debris = self.is_indented();
        if let Some(end) = self.message.windows(2).position(|pair| pair == b"\n{") {
            self.message[end + 1..].iter().rev().for_each(|&byte| self.unread.push_front(byte));
        }
    }
}

impl Read for Messages {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(first) = buffer.first_mut() else { return Ok(0) };
        Ok(self.next_byte().map(|byte| *first = byte).into_iter().count())
    }
}

impl Iterator for Messages {
    type Item = serde_json::Result<Value>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            self.message.clear();
            match self.peek()? {
                b'{' => break,
                _ if self.is_in_debris => self.finish_line(),
                byte if byte.is_ascii_whitespace() => _ = self.next_byte(),
                _ => break,
            }
        }
        self.is_in_debris = false;
        let message = Value::deserialize(&mut serde_json::Deserializer::from_reader(&mut *self));
        Some(message.inspect_err(|_| self.recover()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The `n` of each message, and `!` for a broken one.
    fn numbers(stream: &str) -> String {
        let show = |it: serde_json::Result<Value>| it.map_or("!".into(), |it| it["n"].to_string());
        std::thread::scope(|scope| Messages::read(scope, stream.as_bytes()).map(show).collect())
    }

    #[test]
    fn any_spacing_separates_messages() {
        assert_eq!(
            numbers("{\"n\":1}{\"n\":2} {\"n\":\n3,\"a\":[\n{}]}\r\n\n{\n\"n\":4\n}"),
            "1234"
        );
    }

    #[test]
    fn a_broken_message_fails_once_and_alone() {
        for broken in
            ["no", "{\"a\": [", "{\"a\": \"b", "{\n  \"a\": ,\n  \"b\": [\n    {}\n  ]\n}"]
        {
            assert_eq!(
                numbers(&format!("{broken}\n{{\"n\":1}}\n{{\"n\":2}}\n")),
                "!12",
                "{broken}"
            );
        }
    }
}
