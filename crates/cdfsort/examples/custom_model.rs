//! A user-defined CDF model. It implements one trait and needs no CUDA, and both back ends can sort with it.
//!
//! `cargo run -p cdfsort --example custom_model`

use cdfsort::{Backend, Fit, Fitter, Knot, Model, Options, Search, Sorter, Training};

/// A logistic distribution with the sample's median and quartiles.
#[derive(Debug)]
struct Logistic {
    segment_count: usize,
}

impl Fitter for Logistic {
    fn name(&self) -> String {
        "logistic".into()
    }

    fn fit(&self, node: &Training) -> Fit {
        let get_quartile = |index: usize| node.sample[index * node.sample.len() / 4];
        // A logistic distribution's interquartile range is 2 ln(3) times its scale.
        let scale = (get_quartile(3) - get_quartile(1)) as f64 / (2.0 * 3f64.ln());
        let inner_knots = (1..self.segment_count).map(|knot_index| {
            let fraction = knot_index as f64 / self.segment_count as f64;
            // Only the distance from the median is an f64, which cannot represent large keys exactly.
            let distance = scale * (fraction / (1.0 - fraction)).ln();
            let key = get_quartile(2).saturating_add_signed(distance as i64);
            Knot::new(key.clamp(node.min(), node.max()), fraction)
        });
        let mut knots = vec![Knot::new(node.min(), 0.0)];
        knots.extend(inner_knots);
        knots.push(Knot::new(node.max(), 1.0));
        Fit { knots, search: Search::ShiftTree }
    }
}

/// Generates approximately normal keys, each the sum of four uniform values.
fn generate_normal_keys(key_count: usize) -> Vec<i64> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..key_count).map(|_| (0..4).map(|_| rng.i64(-1 << 40..1 << 40)).sum()).collect()
}

fn sort_with_logistic(backend: Backend) -> cdfsort::Result<()> {
    let mut keys = generate_normal_keys(1 << 20);
    let mut expected = keys.clone();
    expected.sort_unstable();

    let model = Model::new(Logistic { segment_count: 64 });
    let report = Sorter::new(Options::default().model(model).backend(backend)).sort(&mut keys)?;

    assert!(keys == expected, "the keys are not sorted");
    assert!(
        report.nodes > 0 && report.rescued_keys == 0,
        "the model did not partition every key: {report:?}"
    );
    println!("{}: sorted {} keys; nodes {}, knots {}", report.device, keys.len(), report.nodes, report.knots);
    Ok(())
}

fn main() -> cdfsort::Result<()> {
    sort_with_logistic(Backend::Cpu)?;
    match cdfsort::open_gpu(0) {
        Ok(_) => sort_with_logistic(Backend::Gpu)?,
        Err(cause) => println!("gpu: skipped: {cause}"),
    }
    Ok(())
}

#[test]
fn custom_model_sorts_on_the_cpu() -> cdfsort::Result<()> {
    sort_with_logistic(Backend::Cpu)
}

#[test]
#[ignore = "needs a GPU"]
fn custom_model_sorts_on_the_gpu() -> cdfsort::Result<()> {
    sort_with_logistic(Backend::Gpu)
}
