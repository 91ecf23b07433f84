//! The CUDA and Rust searches compute the same position, to the last bit, for every model variant.

mod common;

use cdfsort_cuda::{Result, Source, open_gpu};
use cdfsort_model::{Cdf, Key, Model, Training};
use cudarc::driver::{CudaFunction, CudaStream, DeviceRepr, LaunchConfig, PushKernelArg};
use std::sync::Arc;

const BATCH_SIZE: usize = 4;
const BUCKET_COUNT: usize = 256;
const SAMPLE_COUNT: u64 = 2048;

/// Computes the bucket of each of `keys` on the GPU.
///
/// # Safety
/// `kernel` is `classify_keys` compiled for `W`, `packed_model` is a CDF packed for `W`, and the length of `keys` is
/// a multiple of [`BATCH_SIZE`].
unsafe fn classify_on_gpu<W: DeviceRepr>(
    stream: &Arc<CudaStream>,
    kernel: &CudaFunction,
    packed_model: &[u32],
    keys: &[W],
    log_bucket_count: u32,
) -> Result<Vec<u32>> {
    let (model_word_count, key_count) = (packed_model.len() as u32, keys.len() as u32);
    let mut device_buckets = stream.alloc_zeros(keys.len())?;
    let device_model = stream.clone_htod(packed_model)?;
    let device_keys = stream.clone_htod(keys)?;
    let mut launch = stream.launch_builder(kernel);
    launch.arg(&device_model).arg(&model_word_count).arg(&device_keys).arg(&key_count);
    launch.arg(&log_bucket_count).arg(&mut device_buckets);
    let config = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (128, 1, 1), shared_mem_bytes: 0 };
    // SAFETY: these are the parameters of `classify_keys`, and the caller guarantees its preconditions.
    unsafe { launch.launch(config) }?;
    let buckets = stream.clone_dtoh(&device_buckets)?;
    stream.synchronize()?;
    Ok(buckets)
}

/// Every variant with its defaults, and some with extreme parameters.
fn list_models() -> Vec<Model> {
    let parameterized = [
        "tree:knots=100",
        "tree-compare:knots=1023",
        "binary-search:knots=1",
        "histogram:segments=7",
        "rmi:segments=1024",
        "radix-spline:epsilon=0,bits=1",
        "radix-spline:epsilon=0,bits=11",
        "pgm:epsilon=0",
    ];
    Model::variants().into_iter().chain(parameterized.map(|text| text.parse().unwrap())).collect()
}

fn check_searches_agree<W: Key + DeviceRepr>() -> Result<()> {
    let context = open_gpu(0)?;
    let stream = context.default_stream();
    let defines = [
        ("KEY_BYTES", size_of::<W>()),
        ("BATCH_SIZE", BATCH_SIZE),
        ("MAX_MODEL_WORDS", Cdf::MAX_PACKED_WORDS),
    ];
    let defines = defines.map(|(name, value)| (name, value.to_string()));
    let source = Source { file: "searches.cu", text: include_str!("searches.cu"), defines: &defines };
    let kernel = source.load(&context)?.load_function("classify_keys")?;

    let max_key = u64::MAX >> (64 - W::TYPE.bits());
    for (distribution, mut sample) in common::generate_inputs(SAMPLE_COUNT, max_key) {
        sample.sort_unstable();
        for model in list_models() {
            let cdf = model.fit(&Training { sample: &sample, lo: 0, hi: max_key, buckets: BUCKET_COUNT });
            let mut packed_model = Vec::new();
            cdf.pack_into(W::TYPE.bits(), &mut packed_model);

            let boundary_keys =
                [&sample[..], &cdf.bucket_starts(0, max_key, BUCKET_COUNT), &[0, max_key]].concat();
            let list_probes =
                |key: u64| -> [u64; BATCH_SIZE] { [key.wrapping_sub(1), key, key.wrapping_add(1), !key] };
            let keys: Vec<W> = boundary_keys.into_iter().flat_map(list_probes).map(W::from_word).collect();
            for log_bucket_count in [BUCKET_COUNT.ilog2(), 32] {
                // SAFETY: the kernel and the model are those for `W`, and each boundary key adds one whole batch.
                let buckets =
                    unsafe { classify_on_gpu(&stream, &kernel, &packed_model, &keys, log_bucket_count) }?;
                for (key, bucket) in keys.iter().zip(buckets) {
                    let expected = cdf.predict_bucket(key.to_word(), 1 << log_bucket_count);
                    assert_eq!(
                        bucket as usize, expected,
                        "{model}, distribution `{distribution}`, key {key:?}"
                    );
                }
            }
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn searches_agree_on_32_bit_keys() -> Result<()> {
    check_searches_agree::<u32>()
}

#[test]
#[ignore = "needs a GPU"]
fn searches_agree_on_64_bit_keys() -> Result<()> {
    check_searches_agree::<u64>()
}
