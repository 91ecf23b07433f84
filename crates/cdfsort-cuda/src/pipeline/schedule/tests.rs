//! Properties of the schedule, at every length threshold and at random lengths, on every reference device.

use super::*;
use crate::{
    DeviceProperties,
    pipeline::{
        self,
        arguments::{BatchLimits, GatherPlan},
        descriptors::WAVE_BYTES,
        policy::{GATHER_ITEMS_PER_THREAD, GATHER_MAX_LEN, MAX_RUNS},
        scratch::{MAX_WAVES, count_recovery_slack_granules},
        tuning::{MAX_BLOCK_THREADS, MAX_RANKS_PER_BLOCK, STATIC_SHARED_BYTES, WARP_THREADS},
    },
    queue::SIDE_STREAM,
};
use cdfsort_model::{Codec, FloatOrder, KeyType, LeafSort, Order, Payload, Settings, Shape, plan::Shrink};
use fastrand::Rng;

const SCRATCH: CUdeviceptr = 1 << 40;
/// The longest input whose records, of any layout, the kernels can address.
const MAX_LEN: usize = 1 << 32;
const H100: DeviceProperties = DeviceProperties::REFERENCE_DEVICES[2];

fn list_settings() -> Vec<Settings> {
    let with_model = |name: &str| Settings { model: name.parse().unwrap(), ..Settings::default() };
    let with_shrink = |leaf_capacity, max_fanout, room_percent| Settings {
        shrink: Shrink { leaf_capacity, max_fanout, room_percent },
        ..Settings::default()
    };
    vec![
        Settings::default(),
        Settings { always_partition: true, ..Settings::default() },
        Settings { leaf_sort: LeafSort::Network, ..Settings::default() },
        with_model("tree:sample=1"),
        with_model("tree:knots=255"),
        with_model("pgm:sample=1024"),
        Settings { always_partition: true, ..with_model("linear") },
        with_shrink(Some(32), Some(4), None),
        with_shrink(Some(200), None, Some(0)),
        Settings { model: with_model("rmi").model, ..with_shrink(Some(64), Some(8), Some(15)) },
    ]
}

/// Calls `check` with each device, settings and type, and with ascending lengths that include every threshold.
fn for_each_configuration(mut check: impl FnMut(DeviceProperties, &Settings, Shape, &[usize])) {
    let rng = &mut Rng::with_seed(1);
    for device in DeviceProperties::REFERENCE_DEVICES {
        for settings in &list_settings() {
            for (key, payload) in [KeyType::U32, KeyType::U64]
                .into_iter()
                .flat_map(|key| Payload::ALL.map(|payload| (key, payload)))
            {
                let shape = Shape { len: MAX_LEN, key, payload };
                let tuning = Tuning::new(device, settings, Shape { len: 2, ..shape });
                let max_one_pass_len =
                    tuning.limits.max_fanout * tuning.limits.leaf_capacity.next_power_of_two() / 2;
                let mut lens: Vec<_> = Tuning::list_kernel_thresholds(device, settings, shape)
                    .chain(Route::list_thresholds(&tuning))
                    .chain([max_one_pass_len, 5_120, 1 << 27, 1 << 28, 1 << 31])
                    .flat_map(|len| [len, len + 1])
                    .chain((1..MAX_LEN.ilog2()).map(|bits| rng.usize(1 << bits..2 << bits)))
                    .filter(|&len| len >= 2)
                    .collect();
                lens.sort_unstable();
                check(device, settings, shape, &lens);
            }
        }
    }
}

fn create_job(shape: Shape) -> Job {
    let codec = Codec::new(shape.key, Order::Ascending, FloatOrder::Total);
    let index_bytes = if shape.payload == Payload::Index { 8 } else { 0 };
    Job { shape, codec, input_keys: 1 << 50, output_keys: 1 << 50, values: 1 << 51, index_bytes }
}

/// Calls `check` with each schedule and the scratch that the caller is asked for, on whole devices and on parts of them.
fn for_each_schedule(check: impl Fn(&Schedule, usize) + std::panic::RefUnwindSafe) {
    let rng = &mut Rng::with_seed(2);
    for_each_configuration(|device, settings, shape, lens| {
        for &len in lens {
            let shape = Shape { len, ..shape };
            let scratch_bytes = pipeline::compute_scratch_bytes(device, settings, shape);
            for multiprocessor_limit in [None, Some(rng.usize(1..=device.multiprocessor_count))] {
                let tuning =
                    Tuning::new(device.with_multiprocessor_limit(multiprocessor_limit), settings, shape);
                let result = std::panic::catch_unwind(|| {
                    check(&Schedule::new(&tuning, &create_job(shape), SCRATCH), scratch_bytes)
                });
                assert!(result.is_ok(), "{shape:?}, {tuning:?}");
            }
        }
    });
}

#[test]
fn launches_fit_the_device_and_end_on_the_main_stream() {
    for_each_schedule(|schedule, _| {
        let Schedule { tuning, launches, .. } = schedule;
        let route = Route::select(tuning, schedule.len);
        let mut has_unjoined_work = false;
        for launch in launches {
            let LaunchConfig { blocks_x, block_threads, shared_bytes, is_dependent, .. } = launch.config;
            let static_bytes = match launch.kernel {
                KernelId::FinishSort => tuning.for_recovery().compute_recovery_static_bytes(),
                _ => STATIC_SHARED_BYTES,
            };
            assert!(
                KernelId::list_for_route(tuning, route).any(|kernel| kernel == launch.kernel),
                "{launch:?}"
            );
            assert!((1..1 << 31).contains(&blocks_x), "{launch:?}");
            assert!(
                (1..=MAX_BLOCK_THREADS).contains(&block_threads) && block_threads % WARP_THREADS == 0,
                "{launch:?}"
            );
            assert!(shared_bytes + static_bytes <= tuning.device.shared_bytes_per_block, "{launch:?}");
            assert!(
                !is_dependent || (tuning.device.has_dependent_launch() && launch.awaited_stream.is_none())
            );
            if launch.kernel == KernelId::SortRegularLeaves {
                assert_eq!(launch.params.is_launched_early != 0, is_dependent);
            }

            // The side stream runs only waves, after their training and before the next plan.
            if launch.stream_index == SIDE_STREAM {
                assert!(has_unjoined_work || launch.awaited_stream == Some(MAIN_STREAM), "{launch:?}");
                has_unjoined_work = true;
            } else if launch.awaited_stream == Some(SIDE_STREAM) {
                has_unjoined_work = false;
            }
            assert!(!has_unjoined_work || matches!(launch.argument, Argument::None), "{launch:?}");
        }
        assert!(!has_unjoined_work && !launches[0].config.is_dependent);
        assert_eq!(launches.last().unwrap().kernel == KernelId::FinishSort, route != Route::ShortInput);
    });
}

fn check_batch_limits(schedule: &Schedule, limits: &BatchLimits, root_granules: usize) {
    let layout = &schedule.layout;
    let area_end = limits.area_offset as usize + (limits.stream_count * limits.wave_granules) as usize;
    assert!(root_granules <= limits.area_offset as usize && area_end <= layout.granule_count, "{limits:?}");
    assert!((1..=layout.max_nodes).contains(&(limits.max_nodes as usize)), "{limits:?}");
    assert!((1..=MAX_WAVES).contains(&(limits.wave_count as usize)), "{limits:?}");
    assert!(limits.max_fanout <= limits.wave_buckets.min(limits.max_buckets), "{limits:?}");
    assert!(limits.expected_wave_len > 0 && limits.max_sample_count > 0, "{limits:?}");
}

fn check_gather_plan(schedule: &Schedule, plan: &GatherPlan, launch: &Launch) {
    let (tile_len, tile_count) = (plan.tile_len as usize, plan.tile_count as usize);
    let (bucket_count, block_threads) = (plan.bucket_count as usize, launch.config.block_threads);
    let record_bytes = schedule.tuning.record.get_total_bytes();
    assert_eq!(schedule.len.div_ceil(tile_len), tile_count);
    assert!(launch.params.scratch + (schedule.len * record_bytes) as u64 <= plan.knot_keys);
    assert!(plan.run_starts + (2 * (bucket_count + 1) * tile_count) as u64 <= launch.params.pending_spans);
    match launch.kernel {
        KernelId::SelectKnots => {
            let sample_count = bucket_count * plan.samples_per_bucket as usize;
            assert!(plan.ranks_per_block as usize <= block_threads.min(MAX_RANKS_PER_BLOCK));
            assert!(
                (launch.config.blocks_x * plan.ranks_per_block as usize).min(schedule.len) >= sample_count
            );
        }
        KernelId::GroupTiles => {
            assert!(tile_len <= block_threads * GATHER_ITEMS_PER_THREAD && bucket_count <= block_threads);
        }
        _ => {
            assert!(tile_count.max(bucket_count) <= block_threads);
            assert!(launch.params.max_leaf_capacity as usize * bucket_count * 100 >= schedule.len * 190);
        }
    }
}

#[test]
fn regions_are_disjoint_and_within_the_scratch() {
    for_each_schedule(|schedule, scratch_bytes| {
        let Schedule { tuning, layout, len, params, .. } = schedule;
        let granule_records = tuning.record.get_granule_records();
        let model_bytes = layout.max_fitted_nodes * tuning.compute_model_bytes(true);
        assert!(layout.total_bytes <= scratch_bytes && schedule.counter_count <= MAX_RUNS);
        assert!(
            params.scratch + (len * tuning.record.get_total_bytes()) as u64
                <= SCRATCH + layout.total_bytes as u64
        );
        assert!(params.packed_models + model_bytes as u64 <= SCRATCH + layout.total_bytes as u64);
        let mut root_granules = 0;
        for launch in &schedule.launches {
            assert!(launch.params.wave < params.wave + (MAX_WAVES * WAVE_BYTES) as u64);
            match &launch.argument {
                Argument::Gather(plan) => check_gather_plan(schedule, plan, launch),
                Argument::Train(plan) if plan.is_root != 0 => {
                    root_granules = plan.root.region_granules as usize;
                    assert!(plan.root_tile_state_count as usize <= layout.max_tile_states);
                    assert!(
                        plan.root.bucket_count as usize
                            <= layout.max_buckets.min(launch.config.block_threads)
                    );
                }
                Argument::Batch(limits) => check_batch_limits(schedule, limits, root_granules),
                Argument::Recovery(limits) => {
                    // Recovery always makes progress: any root fits, and at most two spans are oversized.
                    let recovery = tuning.for_recovery();
                    let exact_granules =
                        len / granule_records + count_recovery_slack_granules(&recovery, *len);
                    check_batch_limits(schedule, &limits.batch, root_granules.max(exact_granules));
                    assert!(3 * limits.max_wave_len >= *len as u64);
                    assert!(
                        recovery.count_max_tiles(*len) * limits.batch.max_fanout as usize
                            <= layout.max_tile_states
                    );
                }
                _ => {}
            }
        }
    });
}

#[test]
fn scratch_grows_with_the_length_and_meets_the_documented_bounds() {
    for_each_configuration(|device, settings, shape, lens| {
        let mut previous_bytes = 0;
        for &len in lens {
            let shape = Shape { len, ..shape };
            let bytes = crate::compute_scratch_bytes(device, settings, shape);
            let context = || format!("{bytes} bytes for {shape:?}, {settings:?}, {device:?}");
            assert!(bytes >= previous_bytes, "{}", context());
            previous_bytes = bytes;

            let data_bytes = len * (shape.key.bytes() + shape.index_bytes() + shape.payload.value_bytes());
            let has_gather_pass = Tuning::new(device, settings, shape).options.allows_gather_pass;
            let max_bytes = match len {
                _ if settings.shrink != Shrink::default() => usize::MAX,
                ..=GATHER_MAX_LEN if has_gather_pass && device.shared_bytes_per_block >= 160 << 10 => {
                    2 * data_bytes + 8192
                }
                ..0x1000_0000 => 5 * data_bytes + 8192,
                _ => data_bytes / 2 * 3 + 8192,
            };
            assert!(bytes <= max_bytes, "{}", context());
        }
    });
}

#[test]
fn launch_count_follows_the_length() {
    for (len, expected_count) in [(1_000, 2), (30_000, 2), (1 << 21, 4), (1 << 22, 5), (1 << 24, 9)] {
        let shape = Shape { len, key: KeyType::U64, payload: Payload::None };
        let tuning = Tuning::new(H100, &Settings::default(), shape);
        let kernels: Vec<_> = Schedule::new(&tuning, &create_job(shape), SCRATCH)
            .launches
            .iter()
            .map(|launch| launch.kernel)
            .collect();
        assert_eq!(kernels.len(), expected_count, "{len}: {kernels:?}");
    }
}
