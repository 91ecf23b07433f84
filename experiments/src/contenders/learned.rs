//! cdfsort as a contender, through the library's public interface.

use crate::measure::device::{DeviceAddresses, DeviceBuffers};
use crate::measure::job::{Job, get_payload_bytes, with_payload_type};
use anyhow::Result;
use bytemuck::cast_slice_mut;
use cdfsort::{DeviceSorter, RawSort, Sorter};
use cdfsort_data::with_key_type;
use cdfsort_model::{Payload, Report, Shape};

/// Sorts keys and values in host memory, on the back end that `sorter` is set to.
pub fn sort_host_memory(
    sorter: &mut Sorter,
    shape: Shape,
    keys: &mut [u8],
    values: &mut [u8],
) -> Result<Report> {
    Ok(with_key_type!(shape.key, K => {
        let keys = cast_slice_mut::<u8, K>(keys);
        match shape.payload {
            Payload::None => sorter.sort(keys),
            Payload::Index => with_payload_type!(shape, I => sorter.argsort(keys, cast_slice_mut::<u8, I>(values))),
            _ => with_payload_type!(shape, V => sorter.sort_pairs(keys, cast_slice_mut::<u8, V>(values))),
        }
    })?)
}

/// Enqueues a sort of the working copy in `buffers`, which hold `job` and share their stream with `sorter`.
pub fn enqueue_device_sort(sorter: &mut DeviceSorter, job: &Job, buffers: &DeviceBuffers) -> Result<()> {
    let Shape { len, key, payload } = job.shape;
    let DeviceAddresses { keys, values } = buffers.get_working_copy();
    let payload_bytes = get_payload_bytes(job.shape);
    let sort = match payload {
        Payload::None => RawSort::keys(key, len, keys),
        Payload::Index => RawSort::argsort(key, len, keys, values, payload_bytes),
        _ => RawSort::pairs(key, len, keys, values, payload_bytes),
    };
    // SAFETY: the working copy holds `len` keys and `len` elements of `payload_bytes`, and only this stream uses it.
    Ok(unsafe { sorter.enqueue_raw(sort) }?)
}
