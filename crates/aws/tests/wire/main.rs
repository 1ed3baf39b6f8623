//! What goes over the wire when a service misbehaves, which the emulator never does.

mod answers;
mod handlers;
mod records;
mod released;
mod server;
