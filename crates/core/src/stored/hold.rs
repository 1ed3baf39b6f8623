use super::Hold;
use crate::stored;

impl From<Hold> for Option<stored::Hold> {
    fn from(hold: Hold) -> Self {
        (hold != Hold::default()).then(|| stored::Hold {
            waiters: hold.waiting.into_iter().map(Into::into).collect(),
            used: hold.used,
            failure: hold.failure,
        })
    }
}

impl From<stored::Hold> for Hold {
    fn from(stored::Hold { waiters, used, failure }: stored::Hold) -> Self {
        Self { waiting: waiters.into_iter().map(Into::into).collect(), used, failure }
    }
}
