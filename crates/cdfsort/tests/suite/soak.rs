//! Random cases against `std`. `CDFSORT_SOAK_CASES` sets how many, and `CDFSORT_SOAK_FIRST` the index of the
//! first. A case depends on its index alone, and a failure prints that index.

use crate::{
    case::Case,
    conformance::ORDERS,
    fixture::{Fixture, Target, lock_gpu_shared},
    inputs::Pattern,
    models::BadModel,
};
use cdfsort::{FloatOrder, KeyType, LeafSort, Model, Options, Payload, Report, Shrink};
use fastrand::Rng;
use std::{
    env,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    thread,
};

const DEFAULT_CASE_COUNT: u64 = 500;

/// Every eighth case has the minimum shared memory, on sorters of its own.
fn has_min_shared_memory(case_index: u64) -> bool {
    case_index % 8 == 7
}

fn generate_case(case_index: u64) -> Case {
    fn choose<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
        choices[rng.usize(..choices.len())].clone()
    }
    let rng = &mut Rng::with_seed(case_index);
    // Two thirds of the cases have 32- or 64-bit keys, since only those use a model.
    let types: Vec<_> =
        KeyType::ALL.into_iter().flat_map(|key| vec![key; 1 + key.bytes().min(4) / 4]).collect();
    let (key, pattern) = (choose(rng, &types), choose(rng, Pattern::ALL));
    let (shrink, max_len) = match rng.u32(..100) {
        0 => (Shrink::default(), 1 << 22),
        1..6 => (Shrink::default(), 1 << 18),
        6..30 => (Shrink::default(), 1 << 16),
        _ => {
            let capacity = rng.usize(32..=64) << rng.u32(..4);
            let room_percent = rng.bool().then(|| rng.u32(..100));
            // The smallest fan-outs are the most frequent, since only they make an `argsort` use indexed records.
            let max_fanout = Some(4 << rng.u32(..10).saturating_sub(3));
            (Shrink { leaf_capacity: Some(capacity), max_fanout, room_percent }, 96 * capacity)
        }
    };
    let len = rng.usize(..=max_len) >> choose(rng, &[0, 0, 0, 1, 2, 4, 8]);
    let model = match rng.u32(..20) {
        0 => Model::new(choose(rng, &BadModel::ALL)),
        1..10 => choose(rng, &Model::variants()),
        _ => Model::default(),
    };
    let mut options = (Options::default().model(model).shrink(shrink).seed(rng.u64(..)))
        .order(choose(rng, &ORDERS))
        .floats(choose(rng, &[FloatOrder::Total, FloatOrder::Total, FloatOrder::NumPy]))
        .leaf_sort(choose(rng, &[LeafSort::Guided, LeafSort::Guided, LeafSort::Network]))
        .time_stages(rng.u32(..16) == 0);
    if has_min_shared_memory(case_index) {
        options = options.shared_memory_limit(64 << 10);
    }
    Case {
        payload: choose(
            rng,
            &[Payload::None, Payload::None, Payload::Index, Payload::Value32, Payload::Value64],
        ),
        index_bytes: choose(rng, &[4, 8]),
        offset: rng.usize(..16),
        options,
        ..Case::from_words(
            format!("soak case {case_index}, {pattern:?}"),
            key,
            pattern.generate_words(key, len, rng.u64(..)),
        )
    }
}

fn run_soak(targets: &[Target]) {
    let get_setting = |name, default| env::var(name).map_or(default, |text| text.parse().expect(name));
    let (first_index, case_count): (u64, u64) =
        (get_setting("CDFSORT_SOAK_FIRST", 0), get_setting("CDFSORT_SOAK_CASES", DEFAULT_CASE_COUNT));
    let next_index = AtomicU64::new(first_index);
    let run_worker = || {
        let mut fixtures: Vec<_> =
            targets.iter().map(|&target| [Fixture::new(target), Fixture::new(target)]).collect();
        let mut total = Report::default();
        while let case_index = next_index.fetch_add(1, Relaxed)
            && case_index < first_index + case_count
        {
            let fixture = &mut fixtures[(case_index / 8) as usize % targets.len()]
                [usize::from(has_min_shared_memory(case_index))];
            total.merge(&fixture.check(&generate_case(case_index)));
        }
        total
    };
    let mut total = Report::default();
    thread::scope(|scope| {
        let thread_count = thread::available_parallelism().unwrap().get().min(8);
        let workers: Vec<_> = (0..thread_count).map(|_| scope.spawn(run_worker)).collect();
        workers.into_iter().for_each(|worker| total.merge(&worker.join().unwrap()));
    });
    let Report { nodes, overflows, rescued_keys, recovered_keys, full_network_leaves, .. } = total;
    println!(
        "{case_count} cases from {first_index} agree with std: {nodes} nodes, {overflows} overflows, {rescued_keys} fallback keys"
    );
    let has_gpu = targets != [Target::Cpu];
    // A shorter soak reproduces a few cases, and need not reach every recovery path.
    if case_count >= DEFAULT_CASE_COUNT {
        assert!(nodes > case_count && total.passes > 2, "the cases did not recurse: {total:?}");
        assert!(
            overflows > 0 && rescued_keys > 0 && full_network_leaves > 0 && (recovered_keys > 0) == has_gpu,
            "a recovery path was missed: {total:?}"
        );
    }
}

#[test]
fn cpu() {
    run_soak(&[Target::Cpu]);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu() {
    let _gpu = lock_gpu_shared();
    run_soak(&[Target::GpuDevice, Target::GpuHost, Target::GpuGraph]);
}
