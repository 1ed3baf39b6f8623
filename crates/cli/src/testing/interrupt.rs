//! Ctrl-C, and the signals with which a CI system or a closed terminal ends a command.

use std::cell::Cell;
use std::io;

use tokio::sync::Notify;

use crate::operate::output::warn;

/// The first signal ends the scenario, which still deletes what it made. The second ends that too.
#[derive(Default)]
pub struct Interrupt {
    pub is_set: Cell<bool>,
    pub again: Notify,
}

impl Interrupt {
    /// Never returns, unless signals cannot be caught.
    pub async fn watch(&self) -> io::Result<std::convert::Infallible> {
        #[cfg(unix)]
        let [mut interrupt, mut terminate, mut hangup] = {
            use tokio::signal::unix::{SignalKind, signal};
            [
                signal(SignalKind::interrupt())?,
                signal(SignalKind::terminate())?,
                signal(SignalKind::hangup())?,
            ]
        };
        loop {
            #[cfg(unix)]
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
                _ = hangup.recv() => {}
            }
            #[cfg(not(unix))]
            tokio::signal::ctrl_c().await?;
            match self.is_set.replace(true) {
                false => warn("Deleting what the test made. Press Ctrl-C again to leave it."),
                true => self.again.notify_one(),
            }
        }
    }
}
