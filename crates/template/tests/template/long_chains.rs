//! `Limits` make no long resource wait for another where some order avoids it.

use longhaul_template::Options;
use proptest::prelude::*;
use serde_json::{Map, Value, json};

use crate::graphs::seeded;
use crate::model::{ancestors, most_at_once};
use crate::support::*;

#[derive(Clone, Debug)]
struct Task {
    hours: u64,
    is_limited: bool,
    /// Positions of earlier tasks.
    after: Vec<usize>,
}

fn id(position: usize) -> String {
    // The order of names differs from the order of dependencies.
    format!("R{}", position * 5 % 11)
}

fn template(tasks: &[Task], limit: usize) -> String {
    let declare = |task: &Task| {
        let after: Vec<_> = task.after.iter().copied().map(id).collect();
        let kind = if task.is_limited { "Custom::Limited" } else { "Custom::Free" };
        let mut resource = json!({"Type": kind, "DependsOn": after});
        if task.hours > 0 {
            let settings =
                json!({"OnEvent": "h", "Timeouts": {"Create": format!("{}h", task.hours)}});
            resource["Properties"] = json!({"ServiceToken": "t", "Longhaul": settings});
        }
        resource
    };
    let resources: Map<_, _> = (0..).map(id).zip(tasks.iter().map(declare)).collect();
    let metadata = json!({"Longhaul": {"Limits": {"Custom::Limited": limit}}});
    json!({"Transform": "Longhaul", "Metadata": metadata, "Resources": resources}).to_string()
}

fn hours_of_longest_chain(tasks: &[Task], template: &Value) -> u64 {
    let ancestors = ancestors(template, &[]);
    let mut in_order: Vec<_> = (0..tasks.len()).collect();
    in_order.sort_by_key(|&task| ancestors[&id(task)].len());
    let mut ends = vec![0; tasks.len()];
    for task in in_order {
        let earlier = (0..tasks.len()).filter(|&other| ancestors[&id(task)].contains(&id(other)));
        ends[task] = tasks[task].hours + earlier.map(|other| ends[other]).max().unwrap_or(0);
    }
    ends.into_iter().max().unwrap_or(0)
}

/// Tries every order of the tasks, with each limited one in every lane.
fn fits(tasks: &[Task], ends: &mut [Option<u64>], lanes: &mut [u64], hours: u64) -> bool {
    let ready = |task: usize| {
        let mut earlier = tasks[task].after.iter();
        earlier
            .try_fold(0, |at, &other| Some(ends[other]?.max(at)))
            .filter(|_| ends[task].is_none())
    };
    let mut next: Vec<_> = (0..tasks.len()).filter_map(|task| Some((task, ready(task)?))).collect();
    if let Some(&free) = next.iter().find(|(task, _)| !tasks[*task].is_limited) {
        next = vec![free];
    }
    next.is_empty()
        || next.into_iter().any(|(task, ready)| {
            (0..if tasks[task].is_limited { lanes.len() } else { 1 }).any(|lane| {
                let before = lanes[lane];
                let mut end = ready + tasks[task].hours;
                if tasks[task].is_limited {
                    end = end.max(before + tasks[task].hours);
                    lanes[lane] = end;
                }
                ends[task] = Some(end);
                let found = end <= hours && fits(tasks, ends, lanes, hours);
                (ends[task], lanes[lane]) = (None, before);
                found
            })
        })
}

fn task(hours: u64, is_limited: bool, after: &[usize]) -> Task {
    Task { hours, is_limited, after: after.to_vec() }
}

fn any_tasks() -> impl Strategy<Value = Vec<Task>> {
    let hours = prop::sample::select(vec![0, 0, 0, 2, 3, 4, 7]);
    let one = (hours, prop::bool::weighted(0.6), prop::collection::vec(0..8_usize, 0..2));
    prop::collection::vec(one, 2..9).prop_map(|mut all| {
        (0..all.len()).for_each(|position| all[position].2.retain(|&other| other < position));
        all.iter().map(|(hours, is_limited, after)| task(*hours, *is_limited, after)).collect()
    })
}

fn lengthening(tasks: &[Task], limit: usize) -> Option<String> {
    let mut problems = parse(&template(tasks, limit)).check(&Options::default()).into_iter();
    problems.find(|problem| problem.code == "limit-lengthens").map(|problem| problem.message)
}

#[test]
fn a_job_does_not_wait_for_a_limited_resource_that_reads_another_job() {
    let first = [task(7, false, &[]), task(0, true, &[0])];
    let second =
        [task(0, false, &[]), task(0, false, &[2]), task(0, true, &[3]), task(7, false, &[4])];
    let tasks = [&first[..], &second].concat();
    assert_eq!(hours_of_longest_chain(&tasks, &expand(&template(&tasks, 1))), 7);
}

#[test]
fn long_resources_under_a_limit_are_packed_beside_a_longer_one_or_else_warned_of() {
    // Longest first would give 6 + 4 + 4 hours. Only 6 + 6 beside 4 + 4 + 4 fits.
    let mut tasks: Vec<_> = [6, 6, 4, 4, 4].map(|hours| task(hours, true, &[])).into();
    tasks.push(task(12, false, &[]));
    assert_eq!(hours_of_longest_chain(&tasks, &expand(&template(&tasks, 2))), 12);
    assert_eq!(lengthening(&tasks, 2), None);
    assert!(lengthening(&tasks, 1).unwrap().ends_with("may take 24h instead of 12h"));
}

#[test]
fn the_search_for_an_order_ends_where_there_are_too_many_to_try() {
    let jobs: String = (0..100)
        .map(|k| format!("  R{k}: {{Type: Custom::Job, Properties: {{LONG}}}}\n"))
        .collect();
    let text =
        format!("Metadata: {{Longhaul: {{Limits: {{Custom::Job: 30}}}}}}\nResources:\n{jobs}");
    assert!(warnings(&text)[0].message.ends_with("32h instead of 8h"));
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn the_longest_chain_grows_only_if_it_must_and_then_with_a_warning(
        tasks in any_tasks(),
        limit in 1..3_usize,
    ) {
        let text = template(&tasks, limit);
        let (unlimited, expanded) = (hours_of_longest_chain(&tasks, &value(&text)), expand(&text));
        let can_fit = fits(&tasks, &mut vec![None; tasks.len()], &mut vec![0; limit], unlimited);
        prop_assert_eq!(hours_of_longest_chain(&tasks, &expanded) == unlimited, can_fit);
        prop_assert_eq!(lengthening(&tasks, limit).is_none(), can_fit);

        let limited: Vec<_> = (0..tasks.len()).filter(|&k| tasks[k].is_limited).map(id).collect();
        let limited: Vec<_> = limited.iter().map(String::as_str).collect();
        prop_assert!(most_at_once(&limited, &ancestors(&expanded, &[])) <= limit);
    }
}
