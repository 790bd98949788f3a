//! Results as Markdown tables.

use crate::subject::Subject;

/// The samples of one measure for each subject, in the order of the table's columns.
pub type Samples = Vec<Vec<f64>>;

pub fn percentile(samples: &[f64], fraction: f64) -> Option<f64> {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.get((sorted.len() as f64 * fraction) as usize).copied()
}

pub fn header<'a>(title: &str, columns: impl IntoIterator<Item = &'a str>) {
    let columns: Vec<_> = columns.into_iter().collect();
    println!("\n| {title} | {} |\n|---|{}", columns.join(" | "), "--:|".repeat(columns.len()));
}

/// Each figure is followed by its ratio to that of `reference`.
pub fn row(
    measure: &str,
    subjects: &[Subject],
    samples: &Samples,
    fraction: f64,
    reference: Subject,
) {
    let values: Vec<_> = samples.iter().map(|samples| percentile(samples, fraction)).collect();
    let base =
        subjects.iter().position(|subject| *subject == reference).and_then(|index| values[index]);
    let cells = subjects.iter().zip(&values).map(|(subject, value)| match (value, base) {
        (Some(value), Some(base)) if *subject != reference && base > 0.0 => {
            format!("{} ({:.2}×)", figure(*value), value / base)
        }
        (Some(value), _) => figure(*value),
        (None, _) => String::new(),
    });
    println!("| {measure} | {} |", cells.collect::<Vec<_>>().join(" | "));
}

pub fn figure(value: f64) -> String {
    let decimals = if value == 0.0 || value >= 20.0 {
        0
    } else if value >= 2.0 {
        1
    } else if value >= 0.2 {
        2
    } else {
        3
    };
    format!("{value:.decimals$}")
}

pub fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    percentile(&samples.into_iter().collect::<Vec<_>>(), 0.5).unwrap_or_default()
}

/// A measure of Kward's beside the one that it is held against.
pub fn pair(measure: &str, ours: f64, theirs: f64) {
    println!("| {measure} | {} | {} | {:.2}× |", figure(ours), figure(theirs), ours / theirs);
}
