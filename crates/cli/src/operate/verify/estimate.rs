//! What a run will take, for the question that comes first. `docs/verify.md` explains it.

use super::run::OVERRUN;
use super::scenario::Scenario;

/// An allowance for one create, update or delete. It has not been measured on AWS.
const DEPLOYMENT_SECONDS: u64 = 60;
/// A tenth of the simulated list price of an operation of ten minutes, which polls more often than these.
const DOLLARS_A_MINUTE: f64 = 0.00055;

#[derive(Debug, PartialEq)]
pub struct Estimate {
    pub stacks: usize,
    pub minutes: u64,
    pub cents: u64,
}

impl Estimate {
    /// `first` run one after another, and then `others` in so many `lanes`.
    pub fn of(
        first: &[&Scenario],
        others: &[&Scenario],
        lanes: usize,
        service_timeout: u64,
    ) -> Self {
        let seconds = |scenario: &&Scenario| {
            let waits = scenario.steps.iter().filter(|step| step.is_long).count() as u64;
            scenario.steps.len() as u64 * DEPLOYMENT_SECONDS + waits * (service_timeout + OVERRUN)
        };
        let mut busy_until = vec![0; lanes.min(others.len()).max(1)];
        for scenario in others {
            busy_until.sort_unstable();
            busy_until[0] += seconds(scenario);
        }
        let stacks = first.len() + others.len();
        // The cleanup keeps to the lanes too, and deletes the tools after all the others.
        let cleanup = (stacks.saturating_sub(1).div_ceil(lanes) + 1) as u64 * DEPLOYMENT_SECONDS;
        let alone = first.iter().map(seconds).sum::<u64>() + cleanup;
        let with_deletes: u64 =
            first.iter().chain(others).map(|it| seconds(it) + DEPLOYMENT_SECONDS).sum();
        Self {
            stacks,
            minutes: (alone + busy_until.into_iter().max().unwrap_or(0)).div_ceil(60),
            cents: (with_deletes as f64 / 60.0 * DOLLARS_A_MINUTE * 100.0).ceil() as u64,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::scenarios;
    use super::*;

    #[test]
    fn the_manual_gives_the_estimate_and_every_check() {
        let manual =
            std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/verify.md"))
                .unwrap();
        let all = scenarios::all();
        let all: Vec<_> = all.iter().collect();
        let Estimate { stacks, minutes, cents } = Estimate::of(&all[..2], &all[2..], 100, 120);
        for text in [format!("{stacks} stacks"), format!("{minutes} minutes and $0.{cents:02}")] {
            assert!(manual.contains(&text), "{text}");
        }
        for check in all.iter().flat_map(|scenario| scenario.checks()) {
            assert!(manual.contains(&format!("`{check}`")), "{check}");
        }
        let in_a_new_account = Estimate::of(&all[..2], &all[2..], 3, 120).minutes;
        assert!(manual.contains(&format!("takes about {in_a_new_account} minutes")));
    }
}
