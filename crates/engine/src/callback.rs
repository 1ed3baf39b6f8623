//! `callback`: faces the internet, so all it can do is fill a mailbox and wake its owner.

use longhaul_core::Secret;
use longhaul_core::handler::{BadCallback, Mailbox, check_callback};

use crate::Step;
use crate::ports::{Clock, Deposit, Executions, Fault, Mailboxes};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallbackResponse {
    pub status: u16,
    pub message: String,
}

/// `token` is the last segment of the URL's path.
pub async fn accept_callback(
    platform: &(impl Clock + Mailboxes + Executions),
    token: &str,
    body: &[u8],
) -> CallbackResponse {
    let Some(mailbox) = mailbox_of(token) else { return unknown() };
    let taken = match check_callback(body) {
        Ok(body) => deposit(platform, &mailbox, &body).await,
        Err(error @ BadCallback::TooLarge) => reject(platform, &mailbox, 413, &error, body).await,
        Err(error) => reject(platform, &mailbox, 400, &error, body).await,
    };
    taken.unwrap_or_else(unavailable)
}

/// For a callback that was sent with POST, as `curl -d` does.
pub async fn reject_method(
    platform: &(impl Clock + Mailboxes + Executions),
    token: &str,
    body: &[u8],
) -> CallbackResponse {
    let Some(mailbox) = mailbox_of(token) else { return unknown() };
    let error = BadCallback::Malformed("send the callback with PUT".to_owned());
    reject(platform, &mailbox, 405, &error, body).await.unwrap_or_else(unavailable)
}

/// A scanner's path is no token, so it causes no request to the table.
fn mailbox_of(token: &str) -> Option<Mailbox> {
    let is_token =
        (32..=64).contains(&token.len()) && token.bytes().all(|it| it.is_ascii_hexdigit());
    is_token.then(|| Mailbox::of_token(token))
}

async fn deposit(
    platform: &(impl Clock + Mailboxes + Executions),
    mailbox: &Mailbox,
    body: &Secret<String>,
) -> Result<CallbackResponse, Fault> {
    let (resource, message) = match platform.deposit(mailbox, body, platform.now()).await? {
        Deposit::Accepted(resource) => (resource, "accepted"),
        // Its sender may be retrying because the wake failed.
        Deposit::Repeated(resource) => (resource, "already answered; the first callback stands"),
        Deposit::Unknown => return Ok(unknown()),
    };
    platform.launch(&Step::first(&resource, platform.random())).await?;
    Ok(CallbackResponse { status: 200, message: message.to_owned() })
}

/// Many senders never look at the status, so the operation has to hear of the mistake too.
async fn reject(
    platform: &(impl Clock + Mailboxes + Executions),
    mailbox: &Mailbox,
    status: u16,
    error: &BadCallback,
    body: &[u8],
) -> Result<CallbackResponse, Fault> {
    if let Some(resource) = platform.reject(mailbox, &error.rejection(body), platform.now()).await?
    {
        platform.launch(&Step::first(&resource, platform.random())).await?;
    }
    Ok(CallbackResponse { status, message: error.to_string() })
}

fn unknown() -> CallbackResponse {
    let message = "no operation is waiting for a callback at this URL".to_owned();
    CallbackResponse { status: 404, message }
}

fn unavailable(fault: Fault) -> CallbackResponse {
    tracing::error!(%fault, "could not take a callback");
    CallbackResponse { status: 503, message: "try again".to_owned() }
}
