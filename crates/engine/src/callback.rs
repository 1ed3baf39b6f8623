//! `callback`: faces the internet, so all it can do is fill a mailbox and wake its owner.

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
    let (status, message) = accept(platform, token, body).await.unwrap_or_else(|fault| {
        tracing::error!(%fault, "could not take a callback");
        (503, "try again".to_owned())
    });
    CallbackResponse { status, message }
}

async fn accept(
    platform: &(impl Clock + Mailboxes + Executions),
    token: &str,
    body: &[u8],
) -> Result<(u16, String), Fault> {
    let unknown = (404, "no operation is waiting for a callback at this URL".to_owned());
    // Scanners get no request to the table.
    if !(32..=64).contains(&token.len()) || !token.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(unknown);
    }
    let mailbox = Mailbox::of_token(token);
    let body = match check_callback(body) {
        Ok(body) => body,
        Err(error) => {
            // Many senders never look at the status, so the operation has to hear of it too.
            let owner = platform.reject(&mailbox, &error.rejection(body), platform.now()).await?;
            if let Some(resource) = owner {
                platform.launch(&Step::first(&resource, platform.random())).await?;
            }
            return Ok((if error == BadCallback::TooLarge { 413 } else { 400 }, error.to_string()));
        }
    };
    let (resource, message) = match platform.deposit(&mailbox, &body, platform.now()).await? {
        Deposit::Accepted(resource) => (resource, "accepted"),
        // Its sender may be retrying because the wake failed.
        Deposit::Repeated(resource) => (resource, "already answered; the first callback stands"),
        Deposit::Unknown => return Ok(unknown),
    };
    platform.launch(&Step::first(&resource, platform.random())).await?;
    Ok((200, message.to_owned()))
}
