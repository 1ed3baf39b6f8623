use super::{Lease, Purpose};
use crate::stored;

impl Lease {
    /// Format 1 has a name for each driver's first call and for its poll.
    pub fn into_stored(self, purposes: Option<[stored::Purpose; 2]>) -> stored::Lease {
        let Self { id, operation, purpose, since, until, unbounded } = self;
        let purpose = match (purpose, purposes) {
            (Purpose::Start, Some([start, _])) => start,
            (Purpose::Poll, Some([_, poll])) => poll,
            (Purpose::Queue, _) | (_, None) => stored::Purpose::Queue,
        };
        stored::Lease { id, operation, purpose, since, until, unbounded }
    }
}

impl From<stored::Lease> for Lease {
    fn from(lease: stored::Lease) -> Self {
        use stored::Purpose::*;

        let stored::Lease { id, operation, purpose, since, until, unbounded } = lease;
        let purpose = match purpose {
            Queue => Purpose::Queue,
            OnEvent | StartMachine | CallbackFunction | StartJob => Purpose::Start,
            IsComplete | DescribeMachine | ReadMailbox | PollJob => Purpose::Poll,
        };
        Self { id, operation, purpose, since, until, unbounded }
    }
}
