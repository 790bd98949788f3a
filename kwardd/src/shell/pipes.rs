//! Asking a shell, and waiting for its answer or its end.

use std::os::fd::OwnedFd;
use std::time::Duration;

use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::script::Script;
use crate::process::{Exit, Outlet};

/// A signal makes dash drop the input that it has read ahead, so questions are asked again.
const ASK_AGAIN_AFTER: Duration = Duration::from_millis(50);
const ASKS_AFTER_SIGNAL: u32 = 6;

/// A shell that answers none of these is hung, which the next command finds out.
const MAX_QUESTIONS: usize = 40;

pub struct Pipes {
    pub commands: Outlet,
    pub answers: AsyncFd<OwnedFd>,
    pub script: Script,
    pub exit: Exit,
}

/// The shell has exited, with this status.
pub struct Exited(pub u8);

pub type Answer = Result<Vec<Vec<u8>>, Exited>;

impl Pipes {
    /// Sends a line that asks a new question.
    pub fn ask(&mut self, line: impl FnOnce(&Script) -> String) {
        self.script.next_question();
        self.commands.send(line(&self.script).as_bytes());
    }

    /// Waits for the command that has begun to end. `signalled` fires when a signal may be on its way.
    pub async fn command_end(&mut self, signalled: &Notify) -> Answer {
        self.ask(Script::ask);
        // On a busy machine, the signal may arrive after the second question too.
        let mut pauses = 0..0;
        loop {
            let pause = pauses.next().map(|doublings| ASK_AGAIN_AFTER * (1 << doublings));
            tokio::select! {
                biased;
                answer = self.answer() => return answer,
                () = signalled.notified() => pauses = 0..ASKS_AFTER_SIGNAL,
                () = sleep(pause.unwrap_or_default()), if pause.is_some() => self.commands.send(self.script.ask().as_bytes()),
            }
        }
    }

    /// Waits until the shell has dealt with a signal, which must not meet the next line half read.
    pub async fn settle_signal(&mut self) {
        for _ in 0..MAX_QUESTIONS {
            self.ask(Script::ask);
            if timeout(ASK_AGAIN_AFTER, self.answer()).await.is_ok() {
                return;
            }
        }
    }

    /// Cancelling this loses nothing.
    pub async fn answer(&mut self) -> Answer {
        let read = async {
            let mut buffer = vec![0; 16 << 10];
            loop {
                if let Some(answer) = self.script.take_answer() {
                    return answer;
                }
                match self
                    .answers
                    .async_io(Interest::READABLE, |fd| Ok(nix::unistd::read(fd, &mut buffer)?))
                    .await
                {
                    Ok(count @ 1..) => self.script.receive(&buffer[..count]),
                    // After `exec`, the pipe is closed and the job lasts as long as the process.
                    _ => std::future::pending().await,
                }
            }
        };
        tokio::select! {
            biased;
            answer = read => Ok(answer),
            code = self.exit.code() => Err(Exited(code)),
        }
    }
}
