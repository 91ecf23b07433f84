//! Parsing and formatting of distribution and suite names.

use crate::assert_refused;
use cdfsort_data::{Distribution, Family, Suite};

/// Returns the shape parameter's value in each distribution of the sweep `text`.
fn parse_sweep_values(text: &str) -> Vec<f64> {
    Distribution::parse_sweep(text)
        .unwrap()
        .iter()
        .map(|distribution| distribution.parameter().unwrap().1)
        .collect()
}

#[test]
fn suites_contain_the_documented_distributions() {
    let names: Vec<String> = Suite::Standard.distributions().iter().map(Distribution::to_string).collect();
    assert_eq!(
        names.join(" "),
        "uniform normal lognormal:sigma=1 exponential mixture:modes=5 zipf:s=0.99 zipf:s=0.99,keys=hashed \
         entropy:words=3 root-dups outliers:count=100 clusters:bias=0.7 almost-sorted"
    );
    assert_eq!(Suite::ALL.map(|suite| suite.distributions().len()), [12, 4, 7, 0]);
}

#[test]
fn every_distribution_name_round_trips() {
    let names = Family::ALL.map(Family::name).into_iter().chain(["zipf:keys=hashed"]);
    for distribution in names.flat_map(|name| Distribution::parse_sweep(name).unwrap()) {
        assert_eq!(distribution.to_string().parse::<Distribution>().unwrap(), distribution);
        assert!(Distribution::parse_sweep(&distribution.sweep_name()).unwrap().contains(&distribution));
    }
}

#[test]
fn lists_and_ranges_expand_to_their_values() {
    assert!(parse_sweep_values("zipf").len() > 4);
    assert_eq!(parse_sweep_values("zipf:keys=hashed,s=2/0.5/2"), [2.0, 0.5]);
    assert_eq!(parse_sweep_values("zipf:s=0.1..0.5+0.1/3"), [0.1, 0.2, 0.3, 0.4, 0.5, 3.0]);
    assert_eq!(parse_sweep_values("zipf:s=0..2"), [0.0, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 1.75, 2.0]);
    assert_eq!(parse_sweep_values("few-unique:values=2..2^7x4"), [2.0, 8.0, 32.0, 128.0]);
    assert_eq!(parse_sweep_values("entropy:words=1..4"), [1.0, 2.0, 3.0, 4.0]);
}

#[test]
fn parse_errors_state_the_cause_and_the_valid_input() {
    for (text, expected_fragment) in [
        ("zipff", "zipf, entropy"),
        ("zipf:alpha=1", "takes s and keys"),
        ("zipf:s=-1", "from 0 to 100"),
        ("zipf:s=nan", "not a number"),
        ("zipf:s=0.5,1", "s=A/B/C"),
        ("zipf:s=1,s=2", "twice"),
        ("zipf:keys=hash", "ranks or hashed"),
        ("zipf:s=2..1", "start below its end"),
        ("zipf:s=0..1x2", "does not increase"),
        ("zipf:s=0..1+1e-9", "more than 1000"),
        ("entropy:words=1.5", "must be an integer"),
        ("uniform:s=1", "no parameters"),
    ] {
        assert_refused(Distribution::parse_sweep(text), &[expected_fragment]);
    }
    assert_refused("zipf:s=1/2".parse::<Distribution>(), &["2 distributions"]);
    assert_refused("std".parse::<Suite>(), &["standard, degenerate, classic, real"]);
}
