//! The harness accepts correct outputs and rejects wrong ones, in host and device memory, and the peers pass it.

use crate::contenders::{Contender, cpu, gpu};
use crate::machine::Gpu;
use crate::measure::CHUNK_LEN;
use crate::measure::device::DeviceBuffers;
use crate::measure::host::HostBuffers;
use crate::measure::job::{Job, get_payload_bytes};
use crate::measure::timing::run_rounds;
use crate::measure::verify::ZeroOrder;
use anyhow::Result;
use bytemuck::cast_slice_mut;
use cdfsort::cudarc::driver::result::memcpy_htod_sync;
use cdfsort_data::{Distribution, Keys};
use cdfsort_model::{KeyType, Order, Payload};
use cdfsort_peers::Peer;
use itertools::iproduct;

const ORDERS: [Order; 2] = [Order::Ascending, Order::Descending];

/// Modifies the keys and values of a correct output.
type Corruption = fn(&mut [u32], &mut [u32]);

fn generate_keys(distribution: &str, key_type: KeyType, len: usize) -> Keys {
    distribution.parse::<Distribution>().unwrap().generate_keys(key_type, len, 1).unwrap()
}

/// rdst needs no key mask for the unsigned and float keys of these tests.
fn sort_correctly(job: &Job, keys: &mut [u8], values: &mut [u8]) {
    cpu::sort_with_peer(Peer::Rdst, job, keys, values, &mut cpu::RecordBuffer::new(job.shape).unwrap());
}

/// Sorts `job` correctly, applies `corrupt`, and verifies the output in host memory.
fn verify_on_host(job: &Job, zero_order: ZeroOrder, corrupt: Corruption) -> Result<()> {
    let sort = |keys: &mut [u8], values: &mut [u8]| {
        sort_correctly(job, keys, values);
        corrupt(cast_slice_mut(keys), cast_slice_mut(values));
        Ok(())
    };
    HostBuffers::new(job)?.time_sort(job, zero_order, sort).map(drop)
}

/// Like [`verify_on_host`], with the output in device memory.
fn verify_on_device(job: &Job, zero_order: ZeroOrder, corrupt: Corruption) -> Result<()> {
    let stream = Gpu::open().unwrap().stream;
    let sort = |buffers: &DeviceBuffers| {
        let working_copy = buffers.get_working_copy();
        let mut keys = vec![0; job.shape.len];
        let mut values = vec![0; job.shape.len * get_payload_bytes(job.shape) / 4];
        let key_bytes = cast_slice_mut(&mut keys);
        let value_bytes = cast_slice_mut(&mut values);
        key_bytes.copy_from_slice(job.keys);
        // SAFETY: `keys` and `values` have the sizes of the working copy's buffers.
        unsafe { buffers.download_output(job, working_copy, key_bytes, value_bytes) }?;
        sort_correctly(job, key_bytes, value_bytes);
        corrupt(&mut keys, &mut values);
        for (address, words) in [(working_copy.keys, keys), (working_copy.values, values)] {
            // SAFETY: `words` has the size of the working copy's buffer at `address`.
            unsafe { memcpy_htod_sync(address, &words) }?;
        }
        stream.context().synchronize()?;
        Ok((working_copy, ()))
    };
    DeviceBuffers::new(&stream, job)?.time_sort(job, zero_order, sort).map(drop)
}

fn assert_wrong_outputs_are_rejected(verify: fn(&Job, ZeroOrder, Corruption) -> Result<()>) {
    const MISORDERED: &str = "out of order";
    const MISMATCHED: &str = "do not match the input";
    // Each key occurs twice, and the sorted keys differ across the boundary of the first chunk.
    let keys = Keys::from_slice(&Vec::from_iter((0..CHUNK_LEN as u32 + 100).rev().map(|i| i / 2)));
    let cases: [(Payload, Corruption, &str); 9] = [
        (Payload::None, |keys, _| keys.swap(CHUNK_LEN - 1, CHUNK_LEN), MISORDERED),
        (Payload::None, |keys, _| keys[2] = keys[1], MISMATCHED),
        (Payload::None, |keys, _| keys.fill(0), MISMATCHED),
        (Payload::Index, |_, indices| indices.swap(0, 1), MISORDERED),
        (Payload::Index, |_, indices| indices[1] = indices[0], MISORDERED),
        (Payload::Index, |_, indices| indices[5] = u32::MAX, MISMATCHED),
        (Payload::Value32, |_, values| values.swap(0, 1), MISORDERED),
        (Payload::Value32, |keys, _| keys[2] = keys[1], MISMATCHED),
        (Payload::Value64, |_, values| values[1] ^= 1, MISMATCHED),
    ];
    for ((payload, corrupt, expected_message), order) in iproduct!(cases, ORDERS) {
        let job = Job::new(&keys, payload, order);
        verify(&job, ZeroOrder::Signed, |_, _| ()).unwrap();
        let error =
            run_rounds(1, 3, |_, _| verify(&job, ZeroOrder::Signed, corrupt).map(|()| 0.0)).unwrap_err();
        assert!(error.to_string().contains(expected_message), "{payload:?} {order:?}: {error}");
    }

    let floats = Keys::from_slice(&[0.0f32, f32::NAN, -0.0, -1.0]);
    let job = Job::new(&floats, Payload::None, Order::Ascending);
    let swap_zeros: Corruption = |keys, _| keys.swap(1, 2);
    assert!(job.summary.has_nan);
    verify(&job, ZeroOrder::Tied, swap_zeros).unwrap();
    verify(&job, ZeroOrder::Signed, swap_zeros).unwrap_err();
    verify(&job, ZeroOrder::Tied, |keys, _| keys.swap(0, 1)).unwrap_err();
}

#[test]
fn host_verification_rejects_wrong_outputs() {
    assert_wrong_outputs_are_rejected(verify_on_host);
}

#[test]
#[ignore = "needs a GPU"]
fn device_verification_rejects_wrong_outputs() {
    assert_wrong_outputs_are_rejected(verify_on_device);
}

#[test]
fn buffers_are_restored_before_each_sort() {
    let keys = generate_keys("uniform", KeyType::U32, 1000);
    let job = Job::new(&keys, Payload::Index, Order::Ascending);
    let mut buffers = HostBuffers::new(&job).unwrap();
    let sort_and_overwrite_keys = |keys: &mut [u8], values: &mut [u8]| {
        assert_eq!(keys, job.keys);
        sort_correctly(&job, keys, values);
        keys.reverse();
        Ok(())
    };
    buffers.time_sort(&job, ZeroOrder::Signed, sort_and_overwrite_keys).unwrap();
    buffers.time_sort(&job, ZeroOrder::Signed, sort_and_overwrite_keys).unwrap();
    buffers.time_sort(&job, ZeroOrder::Signed, |_, _| Ok(())).unwrap_err();
}

#[test]
fn rounds_rotate_entries_after_warm_up() {
    let mut entry_indices = Vec::new();
    let mut reps = Vec::new();
    let seconds = run_rounds(3, 3, |entry_index, rep| {
        reps.extend(rep);
        entry_indices.push(entry_index);
        Ok(entry_indices.len() as f64)
    });
    let (warm_up, timed) = entry_indices.split_at(entry_indices.len() - 9);
    assert!(warm_up.starts_with(&[0, 1, 2]));
    assert_eq!(reps, [0, 0, 0, 1, 1, 1, 2, 2, 2]);
    assert_eq!(timed, [0, 1, 2, 1, 2, 0, 2, 0, 1]);
    assert_eq!(seconds.unwrap()[0], [1, 6, 8].map(|call_number| (warm_up.len() + call_number) as f64));
}

#[test]
fn only_short_generated_inputs_on_the_cpu_get_fresh_keys() {
    let count_distinct_inputs = |device, options: &str| {
        let mut plan = crate::plan::Plan::new(device);
        plan.add_workload(&toml::from_str(&format!("reps = 3\n{options}")).unwrap()).unwrap();
        let case = plan.iter_cases().next().unwrap();
        let mut inputs = case.generate_fresh_inputs().unwrap();
        inputs.push(case.input.load_keys().unwrap().into_owned());
        inputs.iter().map(|keys| keys.get_word(0)).collect::<std::collections::HashSet<_>>().len()
    };
    let (cpu, gpu) = (cdfsort_model::Device::Cpu, cdfsort_model::Device::Gpu);
    assert_eq!(count_distinct_inputs(cpu, "dist = 'uniform'\nn = 100"), 4);
    assert_eq!(count_distinct_inputs(cpu, "dist = 'uniform'\nn = 200000"), 1);
    assert_eq!(count_distinct_inputs(cpu, "suite = 'real'\nn = 100"), 1);
    assert_eq!(count_distinct_inputs(gpu, "dist = 'uniform'\nn = 100"), 1);
}

/// Verifies every CPU peer that supports `job`.
fn assert_cpu_peers_sort(job: &Job) {
    let contenders =
        [Contender::Std, Contender::Rayon, Contender::Voracious, Contender::Rdst, Contender::Vqsort];
    let mut buffers = HostBuffers::new(job).unwrap();
    let mut record_buffer = cpu::RecordBuffer::new(job.shape).unwrap();
    for contender in
        contenders.into_iter().filter(|contender| contender.get_unsupported_reason(job).is_none())
    {
        let peer = contender.to_cpu_peer().unwrap();
        let key_mask = cpu::get_key_mask(peer, job);
        let result =
            buffers.time_masked_sort(job, contender.get_zero_order(job), key_mask, |keys, values| {
                cpu::sort_with_peer(peer, job, keys, values, &mut record_buffer);
                Ok(())
            });
        assert!(result.is_ok(), "{contender} {:?} {:?}: {result:?}", job.shape, job.order);
    }
}

#[test]
fn cpu_peers_sort_every_key_type_payload_and_order() {
    for (key_type, payload, order) in iproduct!(KeyType::ALL, Payload::ALL, ORDERS) {
        assert_cpu_peers_sort(&Job::new(&generate_keys("normal", key_type, 777), payload, order));
    }
}

#[test]
fn cpu_peers_sort_inputs_of_several_chunks() {
    let keys = generate_keys("normal", KeyType::I64, CHUNK_LEN + 5);
    for payload in [Payload::None, Payload::Value32] {
        assert_cpu_peers_sort(&Job::new(&keys, payload, Order::Descending));
    }
}

#[test]
fn cpu_peers_order_signed_zeros_infinities_and_nans() {
    let keys =
        Keys::from_slice(&[0.0, f32::NAN, -0.0, f32::INFINITY, -f32::NAN, -1.0, f32::NEG_INFINITY, 0.0]);
    for order in ORDERS {
        assert_cpu_peers_sort(&Job::new(&keys, Payload::None, order));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn bitonic_peer_sorts_any_length() {
    let stream = Gpu::open().unwrap().stream;
    let key_types = [KeyType::I8, KeyType::F16, KeyType::U32, KeyType::F64];
    for (key_type, len, order) in iproduct!(key_types, [1, 2, 3, 255, 256, 257, 1000], ORDERS) {
        let keys = generate_keys("normal", key_type, len);
        let job = Job::new(&keys, Payload::None, order);
        let mut buffers = DeviceBuffers::new(&stream, &job).unwrap();
        let result =
            buffers.time_sort(&job, ZeroOrder::Signed, |buffers| Ok((gpu::sort_bitonic(&job, buffers)?, ())));
        assert!(result.is_ok(), "{len} {key_type} {order:?}: {result:?}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn used_bits_are_those_that_differ_between_keys() {
    let stream = Gpu::open().unwrap().stream;
    let find_bits = |keys: Keys| {
        let job = Job::new(&keys, Payload::None, Order::Ascending);
        let mut buffers = DeviceBuffers::new(&stream, &job).unwrap();
        buffers.upload_input(&job, job.keys, &[]).unwrap();
        gpu::find_used_bits(&job, &buffers).unwrap()
    };
    assert_eq!(find_bits(Keys::from_slice(&[7u64; 99])), 0);
    assert_eq!(find_bits(Keys::from_slice(&Vec::from_iter((0..1025u32).map(|i| 1 << 30 | i << 4)))), 0x7ff0);
    assert_eq!(find_bits(Keys::from_slice(&[1.0f32, 1.5])), 1 << 22);
    assert_eq!(find_bits(Keys::from_slice(&[0.0f32, 2.0])), 0b11 << 30);
}
