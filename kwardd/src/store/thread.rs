//! A thread for work that may wait on the disk. It does that work in the order asked.

use std::io;
use std::sync::mpsc;

use tokio::sync::oneshot;

type Work<S> = Box<dyn FnOnce(&mut S) + Send>;

/// The thread owns a state of type `S`.
pub struct Thread<S>(mpsc::Sender<Work<S>>);

impl<S: 'static> Thread<S> {
    pub fn spawn(name: &str, state: impl FnOnce() -> S + Send + 'static) -> io::Result<Self> {
        let (sender, queue) = mpsc::channel::<Work<S>>();
        std::thread::Builder::new().name(name.into()).spawn(move || {
            crate::fault::mark_thread_vital();
            let mut state = state();
            queue.into_iter().for_each(|work| work(&mut state));
        })?;
        Ok(Self(sender))
    }

    pub fn run(&self, work: impl FnOnce(&mut S) + Send + 'static) {
        _ = self.0.send(Box::new(work));
    }

    /// Blocks until all that was asked before is done.
    pub fn wait(&self) {
        let (done, finished) = mpsc::channel::<()>();
        self.run(|_| drop(done));
        _ = finished.recv();
    }

    /// The work is queued at once, whether or not its result is awaited.
    pub fn ask<T: Send + 'static, F>(
        &self,
        work: F,
    ) -> impl Future<Output = Option<T>> + use<S, T, F>
    where
        F: FnOnce(&mut S) -> T + Send + 'static,
    {
        let (reply, answer) = oneshot::channel();
        self.run(move |state| _ = reply.send(work(state)));
        async { answer.await.ok() }
    }
}
