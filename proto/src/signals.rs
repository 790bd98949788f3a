//! Signals as something to wait for with `poll`, in the loops that run without a runtime.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use nix::sys::signal::Signal;
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

pub struct Signals(SignalDelivery<UnixStream, SignalOnly>);

impl Signals {
    pub fn catch(signals: &[Signal]) -> io::Result<Self> {
        let (read, write) = UnixStream::pair()?;
        SignalDelivery::with_pipe(
            read,
            write,
            SignalOnly,
            signals.iter().map(|&signal| signal as i32),
        )
        .map(Self)
    }

    pub fn take(&mut self) -> impl Iterator<Item = Signal> + use<> {
        self.0.pending().filter_map(|signal| Signal::try_from(signal).ok())
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.get_read().as_fd()
    }
}
