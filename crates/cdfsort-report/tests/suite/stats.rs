use cdfsort_report::stats::{Estimate, Sample, VERDICT_MARGIN, Verdict};
use proptest::{prelude::*, strategy::ValueTree, test_runner::TestRunner};
use statrs::distribution::{ContinuousCDF, LogNormal};

/// `values_by_seed[seed][repetition]` is one measurement.
fn build_sample(values_by_seed: &[&[f64]]) -> Sample {
    let mut sample = Sample::default();
    for (seed, values) in (0..).zip(values_by_seed) {
        (0..).zip(*values).for_each(|(rep, &value)| sample.push(seed, rep, value));
    }
    sample
}

#[test]
fn intervals_match_tabulated_values() {
    let compute_interval =
        |n: u32| Estimate::from_median(&(1..=n).rev().map(f64::from).collect::<Vec<_>>()).interval;
    assert_eq!(
        [2, 6, 9, 20].map(compute_interval),
        [None, Some((1.0, 6.0)), Some((2.0, 8.0)), Some((6.0, 15.0))]
    );
    // The logarithms are -1, 0 and 1, and t(0.975, 2) is 4.3027.
    let (low, high) = Estimate::from_median(&[-1f64, 0.0, 1.0].map(f64::exp)).interval.unwrap();
    assert!((high.ln() - 4.3027 / 3f64.sqrt()).abs() < 1e-3 && (low * high - 1.0).abs() < 1e-9);
}

#[test]
fn interval_coverage_matches_the_confidence_level() {
    let mut runner = TestRunner::deterministic();
    let times = LogNormal::new(0.0, 0.2).unwrap();
    let mut draw_time = || times.inverse_cdf((1e-9..1f64).new_tree(&mut runner).unwrap().current());
    for count in [3, 5, 6, 15] {
        let mut draw_estimate =
            || Estimate::from_median(&(0..count).map(|_| draw_time()).collect::<Vec<_>>());
        let covers_median =
            |estimate: Estimate| estimate.interval.is_some_and(|(low, high)| low <= 1.0 && 1.0 <= high);
        let covered_medians = (0..10_000).filter(|_| covers_median(draw_estimate())).count();
        let covered_means = (0..500)
            .filter(|_| covers_median(Estimate::from_geometric_mean(&[(); 4].map(|()| draw_estimate()))))
            .count();
        assert!(
            (9_420..=9_750).contains(&covered_medians) && covered_means >= 465,
            "{count} values: {covered_medians}, {covered_means}"
        );
    }
}

#[test]
fn repetitions_do_not_narrow_the_interval_over_seeds() {
    let estimate = build_sample(&[&[1.0; 50], &[1.5; 50], &[2.0; 50]]).estimate_median();
    assert_eq!(estimate, build_sample(&[&[1.0], &[1.5], &[2.0]]).estimate_median());
    assert!(estimate.is_noisy());
}

#[test]
fn paired_speedup_cancels_noise_common_to_a_round() {
    let faster = build_sample(&[&[1.0, 3.0, 9.0]]);
    let slower = build_sample(&[&[1.1, 3.3, 9.9]]);
    assert_eq!(faster.estimate_speedup_over(&slower).to_verdict(VERDICT_MARGIN), Verdict::Win);
    assert_eq!(slower.estimate_speedup_over(&faster).to_verdict(VERDICT_MARGIN), Verdict::Loss);
    let other_seed = build_sample(&[&[], &[1.1, 3.3, 9.9]]);
    let unpaired = faster.estimate_speedup_over(&other_seed);
    assert!((unpaired.value - 1.1).abs() < 1e-9);
    assert_eq!(unpaired.to_verdict(VERDICT_MARGIN), Verdict::Unclear);
}

#[test]
fn verdict_depends_on_the_whole_interval() {
    let classify_interval = |low, high| {
        Estimate { value: (low + high) / 2.0, interval: Some((low, high)) }.to_verdict(VERDICT_MARGIN)
    };
    assert_eq!(classify_interval(1.5, 4.0), Verdict::Win);
    assert_eq!(classify_interval(1.001, 1.01), Verdict::Tie);
    assert_eq!(classify_interval(0.9, 1.9), Verdict::Unclear);
    assert_eq!(Estimate::from_value(9.0).to_verdict(VERDICT_MARGIN), Verdict::Unclear);
}
