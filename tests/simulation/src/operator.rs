//! The CLI's commands, and what their sender saw of them.

use std::rc::Rc;

use longhaul_core::Time;
use longhaul_core::control::{Command, CommandReply, Verdict};
use serde_json::json;

use crate::aws::Function;
use crate::cloud::Cloud;

pub(crate) struct Order {
    pub command: Command,
    pub sent_at: Time,
    /// `None` after an error, which does not say whether the command took effect.
    pub reply: Option<(Time, CommandReply)>,
}

impl Order {
    /// The operation that it may have ended, and whether as a success.
    pub fn ends(&self) -> Option<(&str, bool)> {
        match (&self.command, &self.reply) {
            (_, Some((_, CommandReply::Refused(_)))) => None,
            (Command::Cancel { operation_id }, _) => Some((operation_id.as_str(), false)),
            (Command::Signal { operation_id, verdict }, _) => {
                Some((operation_id.as_str(), matches!(verdict, Verdict::Succeeded { .. })))
            }
            _ => None,
        }
    }
}

impl Cloud {
    pub async fn command(self: &Rc<Self>, command: Command) -> Option<CommandReply> {
        let (sent_at, event) = (self.now(), json!(command));
        self.note("operator", format_args!("{event}"));
        let index = self.orders.borrow().len();
        self.orders.borrow_mut().push(Order { command, sent_at, reply: None });
        let reply = self.invoke(Function::Signal, event).await.ok()?;
        let reply: CommandReply = serde_json::from_value(reply).expect("a reply");
        if let CommandReply::Refused(why) = &reply {
            self.note("operator", format_args!("is refused: {why}"));
        }
        self.orders.borrow_mut()[index].reply = Some((self.now(), reply.clone()));
        Some(reply)
    }
}
