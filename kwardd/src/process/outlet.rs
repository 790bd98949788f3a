//! Writing to a child that may not be reading.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;
use std::rc::Rc;

use nix::errno::Errno;
use nix::unistd::write;
use tokio::sync::Notify;
use tokio::task::JoinHandle;

/// A non-blocking descriptor with a queue for what does not fit. Callers bound the queue.
pub struct Outlet {
    shared: Rc<Shared>,
    flusher: RefCell<Option<JoinHandle<()>>>,
}

struct Shared {
    fd: OwnedFd,
    queue: RefCell<VecDeque<u8>>,
    emptied: Notify,
}

impl Outlet {
    pub fn new(fd: OwnedFd) -> Self {
        let shared = Rc::new(Shared { fd, queue: RefCell::default(), emptied: Notify::new() });
        Self { shared, flusher: RefCell::default() }
    }

    pub fn queued(&self) -> usize {
        self.shared.queue.borrow().len()
    }

    pub fn send(&self, bytes: &[u8]) {
        let was_empty = self.queued() == 0;
        let written = if was_empty { self.shared.write(bytes).unwrap_or(0) } else { 0 };
        self.shared.queue.borrow_mut().extend(&bytes[written..]);
        if was_empty && written < bytes.len() {
            let shared = self.shared.clone();
            self.set_flusher(Some(tokio::task::spawn_local(async move {
                _ = shared.flush().await;
                shared.take_queue();
            })));
        }
    }

    /// Takes back what has not been written.
    pub fn take_queue(&self) -> Vec<u8> {
        self.set_flusher(None);
        self.shared.take_queue()
    }

    pub async fn emptied(&self) {
        while self.queued() > 0 {
            self.shared.emptied.notified().await;
        }
    }

    fn set_flusher(&self, flusher: Option<JoinHandle<()>>) {
        self.flusher.replace(flusher).inspect(JoinHandle::abort);
    }
}

impl Drop for Outlet {
    fn drop(&mut self) {
        self.set_flusher(None);
    }
}

impl Shared {
    /// Bytes for a reader that has gone count as written.
    fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        match write(&self.fd, bytes) {
            Err(Errno::EAGAIN) => Err(io::ErrorKind::WouldBlock.into()),
            Err(Errno::EINTR) => Ok(0),
            result => Ok(result.unwrap_or(bytes.len())),
        }
    }

    async fn flush(&self) -> io::Result<()> {
        while !self.queue.borrow().is_empty() {
            let written =
                super::when_writable(&self.fd, || self.write(self.queue.borrow().as_slices().0))
                    .await?;
            self.queue.borrow_mut().drain(..written);
        }
        Ok(())
    }

    fn take_queue(&self) -> Vec<u8> {
        self.emptied.notify_waiters();
        self.queue.take().into()
    }
}
