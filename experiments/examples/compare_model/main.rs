//! The runner with one more CDF model, which it compares with the built-in ones in the same report.
//!
//! `cargo run -p experiments --example compare_model -- models --dist lognormal:sigma=2`

use experiments::cdfsort::{Fit, Fitter, Knot, Model, Search, Training};

/// Knots whose distance from the smallest key doubles, which suits a long right tail.
#[derive(Debug)]
struct Octaves;

impl Fitter for Octaves {
    fn name(&self) -> String {
        "octaves".into()
    }

    fn fit(&self, node: &Training) -> Fit {
        let range = node.max() - node.min();
        let keys = (0..u64::BITS).rev().map(|shift| node.min() + (range >> shift));
        let knots = keys.map(|key| Knot::new(key, node.share_below(key))).collect();
        Fit { knots, search: Search::ShiftTree }
    }
}

fn main() -> std::process::ExitCode {
    experiments::run_cli(std::env::args_os(), vec![Model::new(Octaves)])
}

#[cfg(test)]
mod tests;
