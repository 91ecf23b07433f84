//! The `train_nodes` kernel and cdfsort-model draw the same sample and fit the same default tree to it.
//!
//! They differ by design in three ways, which the tests allow for:
//! - the kernel rounds 64-bit knots down to the top 32 bits of the node's range, unless two would nearly coincide;
//! - its line spans the node's range and the model's spans the sample, so lines are compared where those are equal;
//! - its line has a less precise slope.

mod common;

use cdfsort_cuda::{Result, Source, open_gpu};
use cdfsort_model::{Key, Training, sample};
use cudarc::driver::{CudaFunction, CudaStream, DeviceRepr, LaunchConfig, PushKernelArg, ValidAsZeroBits};
use std::{marker::PhantomData, sync::Arc};

const KEY_COUNT: u64 = 100_003;
const SEED: u32 = 0x1234_5678;
const BLOCK_THREADS: usize = 256;
const ITEMS_PER_THREAD: usize = 16;
/// Enough for the bins and the padded tile with which the block sorts 8-byte samples.
const SHARED_BYTES: u32 = 41 << 10;

/// Bucket counts, each with a sample count. The kernel also supports counts that are not powers of two.
const NODE_SIZES: [(usize, usize); 6] = [(4, 128), (4, 7), (32, 1024), (37, 1001), (256, 2047), (256, 4064)];

/// The result of `fit_node` in training.cu.
struct KernelFit {
    is_line: bool,
    has_32_bit_knots: bool,
    bucket_starts: Vec<u64>,
    bucket_sample_counts: Vec<u32>,
}

/// `fit_node`, compiled for keys of type `W`.
struct TrainKernel<W> {
    stream: Arc<CudaStream>,
    function: CudaFunction,
    key_type: PhantomData<W>,
}

impl<W: Key + DeviceRepr + ValidAsZeroBits> TrainKernel<W> {
    fn load() -> Result<Self> {
        let context = open_gpu(0)?;
        let defines = [
            ("KEY_BYTES", size_of::<W>().to_string()),
            ("INDEX_BYTES", "0".to_owned()),
            ("VALUE_BYTES", "0".to_owned()),
            ("LEAF_TASK_BYTES", "64".to_owned()),
            ("MAX_BUCKETS", BLOCK_THREADS.to_string()),
            ("ITEMS_PER_THREAD", ITEMS_PER_THREAD.to_string()),
            ("BINS_PER_THREAD", "8".to_owned()),
            ("USE_FULL_NETWORK", "0".to_owned()),
            ("LINE_MIN_SAMPLES_PER_BUCKET", Training::LINE_MIN_SAMPLES_PER_BUCKET.to_string()),
            ("LINE_SIGMAS", format!("{:?}f", Training::LINE_SIGMAS)),
            ("LINE_SLACK", format!("{:?}f", Training::LINE_SLACK)),
        ];
        let source = Source { file: "training.cu", text: include_str!("training.cu"), defines: &defines };
        let function = source.load(&context)?.load_function("fit_node")?;
        Ok(Self { stream: context.default_stream(), function, key_type: PhantomData })
    }

    /// Samples `keys` and fits a model on the GPU. `training` gives the range, the sample count and the bucket count.
    fn fit_node(&self, keys: &[u64], training: &Training, tries_line: bool) -> Result<KernelFit> {
        assert!(
            training.buckets <= BLOCK_THREADS
                && training.sample.len() <= BLOCK_THREADS * ITEMS_PER_THREAD - 32
        );
        let stream = &self.stream;
        let device_keys = stream.clone_htod(&keys.iter().copied().map(W::from_word).collect::<Vec<_>>())?;
        let mut device_starts = stream.alloc_zeros::<W>(training.buckets)?;
        let mut device_counts = stream.alloc_zeros::<u32>(training.buckets)?;
        let mut device_summary = stream.alloc_zeros::<u32>(3)?;
        let key_count = keys.len() as u64;
        let sample_count = training.sample.len() as u32;
        let bucket_count = training.buckets as u32;
        let tries_line = u32::from(tries_line);
        let mut launch = stream.launch_builder(&self.function);
        launch.arg(&device_keys).arg(&key_count).arg(&training.lo).arg(&training.hi);
        launch.arg(&sample_count).arg(&bucket_count).arg(&SEED).arg(&tries_line);
        launch.arg(&mut device_starts).arg(&mut device_counts).arg(&mut device_summary);
        let config = LaunchConfig {
            grid_dim: (1, 1, 1),
            block_dim: (BLOCK_THREADS as u32, 1, 1),
            shared_mem_bytes: SHARED_BYTES,
        };
        // SAFETY: these are the parameters of `fit_node`, and the assertion above bounds the counts by the block.
        unsafe { launch.launch(config) }?;
        let bucket_starts = stream.clone_dtoh(&device_starts)?;
        let bucket_sample_counts = stream.clone_dtoh(&device_counts)?;
        let summary = stream.clone_dtoh(&device_summary)?;
        stream.synchronize()?;
        Ok(KernelFit {
            is_line: summary[0] != 0,
            has_32_bit_knots: summary[2] != 0,
            bucket_starts: bucket_starts
                .iter()
                .take(summary[1] as usize)
                .map(|start| start.to_word())
                .collect(),
            bucket_sample_counts,
        })
    }
}

/// The sorted sample that cdfsort-model draws from `keys`.
fn draw_sorted_sample(keys: &[u64], sample_count: usize) -> Vec<u64> {
    let sample_count = sample_count as u32;
    let mut sample: Vec<u64> = (0..sample_count)
        .map(|index| keys[sample::select_key_index(index, sample_count, keys.len() as u64, SEED) as usize])
        .collect();
    sample.sort_unstable();
    sample
}

/// Asserts that the kernel's bucket starts are within `tolerance` of `expected_starts`, and that it has counted the
/// model's sample in those buckets.
fn assert_buckets_match(
    fit: &KernelFit,
    training: &Training,
    expected_starts: &[u64],
    tolerance: u64,
    case: &str,
) {
    assert_eq!(
        fit.bucket_starts.len(),
        expected_starts.len(),
        "{case}: bucket count of the kernel and the model"
    );
    for (bucket, (&start, &expected_start)) in fit.bucket_starts.iter().zip(expected_starts).enumerate() {
        assert!(
            start.abs_diff(expected_start) <= tolerance,
            "{case}: bucket {bucket} starts at {start:#x} in the kernel and at {expected_start:#x} in the model, \
             with a tolerance of {tolerance:#x}"
        );
        let next_start = fit.bucket_starts.get(bucket + 1);
        let end_rank = next_start.map_or(training.sample.len(), |&next_start| training.rank(next_start));
        assert_eq!(
            fit.bucket_sample_counts[bucket] as usize,
            end_rank - training.rank(start),
            "{case}: samples of the kernel and the model in bucket {bucket}, which starts at {start:#x}"
        );
    }
}

fn assert_quantiles_match(fit: &KernelFit, training: &Training, key_bits: u32, case: &str) {
    assert!(!fit.is_line, "{case}: the kernel has fitted a line, but the model has fitted quantiles");
    let mut expected_starts = training.select_splitters(training.buckets);
    let dropped_bits = 32u32.saturating_sub((training.hi - training.lo).leading_zeros());
    let get_top_bits = |start: u64| (start - training.lo) >> dropped_bits;
    let are_knots_separated =
        expected_starts.array_windows().all(|&[start, next]| get_top_bits(next) - get_top_bits(start) >= 4);
    let expects_32_bit_knots = key_bits == 64 && (dropped_bits == 0 || are_knots_separated);
    assert_eq!(
        fit.has_32_bit_knots, expects_32_bit_knots,
        "{case}: whether the knots are rounded to 32 bits"
    );
    if expects_32_bit_knots {
        for start in &mut expected_starts {
            *start = training.lo + (get_top_bits(*start) << dropped_bits);
        }
    }
    assert_buckets_match(fit, training, &expected_starts, 0, case);
}

fn check_training_agrees<W: Key + DeviceRepr + ValidAsZeroBits>() -> Result<()> {
    let kernel = TrainKernel::<W>::load()?;
    let key_bits = W::TYPE.bits();
    let max_key = u64::MAX >> (64 - key_bits);
    let (mut accepted_lines, mut rejected_lines) = (0, 0);
    for (distribution, keys) in common::generate_inputs(KEY_COUNT, max_key) {
        for (bucket_count, sample_count) in NODE_SIZES {
            let case = format!("`{distribution}`, {bucket_count} buckets, {sample_count} samples");
            let sample = draw_sorted_sample(&keys, sample_count);
            let full_range = Training { sample: &sample, lo: 0, hi: max_key, buckets: bucket_count };
            let fit = kernel.fit_node(&keys, &full_range, false)?;
            assert_quantiles_match(&fit, &full_range, key_bits, &format!("{case}, full range"));

            // The kernel reads only the sampled keys, so the others may lie outside this range.
            let sample_range = Training { lo: full_range.min(), hi: full_range.max(), ..full_range };
            let range_width = sample_range.hi - sample_range.lo;
            if range_width == 0 {
                continue;
            }
            // The model does not test a line over a range this narrow, so only the quantiles can be compared.
            let tries_line = range_width >= Training::LINE_MIN_BUCKET_WIDTH * bucket_count as u64;
            let case = format!("{case}, range {:#x}..={:#x}", sample_range.lo, sample_range.hi);
            let fit = kernel.fit_node(&keys, &sample_range, tries_line)?;
            if let Some(line) = sample_range.try_fit_line() {
                assert!(fit.is_line, "{case}: the kernel has rejected a line that the model accepts");
                // The kernel's slope is an integer of at least 18 bits, and either side may round by one key.
                let tolerance = (range_width >> 17) + 2;
                let expected_starts = line.bucket_starts(sample_range.lo, bucket_count);
                assert_buckets_match(&fit, &sample_range, &expected_starts, tolerance, &case);
                accepted_lines += 1;
            } else {
                assert_quantiles_match(&fit, &sample_range, key_bits, &case);
                rejected_lines += usize::from(tries_line);
            }
        }
    }
    assert!(
        accepted_lines > 0 && rejected_lines > 0,
        "the inputs must cover both outcomes: {accepted_lines} lines accepted, {rejected_lines} rejected"
    );
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn training_agrees_on_32_bit_keys() -> Result<()> {
    check_training_agrees::<u32>()
}

#[test]
#[ignore = "needs a GPU"]
fn training_agrees_on_64_bit_keys() -> Result<()> {
    check_training_agrees::<u64>()
}
