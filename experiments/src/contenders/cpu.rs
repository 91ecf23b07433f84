//! Runs the CPU peers on a job.
//!
//! A keys-only sort goes to the peer directly. With a payload, the peer sorts records that pack the encoded key
//! above the input index in one integer, which is stable and the fastest form that every peer accepts.
//!
//! The parallel loops split bytes and select the types inside each chunk, so that rayon's generic code is
//! compiled once for a loop and not once for each combination of widths.

use crate::measure::CHUNK_LEN;
use crate::measure::host::allocate_zeroed;
use crate::measure::job::{Job, get_payload_bytes, with_payload_type};
use anyhow::Result;
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use cdfsort_data::with_key_width;
use cdfsort_model::{Key, KeyType, Order, Payload, Shape};
use cdfsort_peers::Peer;
use rayon::prelude::*;

/// The packed records of a sort with a payload. All CPU peers of a case share one buffer.
pub struct RecordBuffer(Vec<u128>);

impl RecordBuffer {
    /// A buffer for sorts of `shape`; empty if it is keys-only.
    pub fn new(shape: Shape) -> Result<Self> {
        allocate_zeroed(shape.len * get_record_bytes(shape)).map(Self)
    }
}

/// The bytes of one packed record; zero for a keys-only sort.
pub fn get_record_bytes(shape: Shape) -> usize {
    match shape.payload {
        Payload::None => 0,
        _ if shape.key.bytes() <= 4 && get_payload_bytes(shape) == 4 => 8,
        _ => 16,
    }
}

/// The bits to flip in each key before and after [`sort_with_peer`]; see [`Peer::get_key_mask`].
pub fn get_key_mask(peer: Peer, job: &Job) -> u64 {
    if job.shape.payload == Payload::None { peer.get_key_mask(job.shape.key, job.order) } else { 0 }
}

/// Sorts `keys` and `values` with `peer`, on the current thread pool.
pub fn sort_with_peer(peer: Peer, job: &Job, keys: &mut [u8], values: &mut [u8], buffer: &mut RecordBuffer) {
    let shape = job.shape;
    if shape.payload == Payload::None {
        return peer.sort_keys(shape.key, job.order, keys);
    }
    let sort_records = |records: &mut [u8]| match get_record_bytes(shape) {
        8 => peer.sort_keys(KeyType::U64, Order::Ascending, records),
        _ => peer.sort_u128(cast_slice_mut(records)),
    };
    sort_as_records(job, keys, values, buffer, peer.is_single_threaded(), sort_records);
}

/// Sorts a job that has a payload: packs the records, calls `sort_records`, unpacks them, and returns its result.
pub fn sort_as_records<T>(
    job: &Job,
    keys: &mut [u8],
    values: &mut [u8],
    buffer: &mut RecordBuffer,
    is_single_threaded: bool,
    sort_records: impl FnOnce(&mut [u8]) -> T,
) -> T {
    let shape = job.shape;
    let records = &mut cast_slice_mut(&mut buffer.0)[..shape.len * get_record_bytes(shape)];
    let chunk_len = if is_single_threaded { shape.len } else { CHUNK_LEN };

    pack_records(job, keys, records, chunk_len);
    let result = sort_records(records);
    if job.has_values() {
        unpack_keys_and_gather_values(job, records, keys, values, chunk_len);
    }
    unpack_payload(shape, records, values, chunk_len);
    result
}

/// An integer with an encoded key in its high half, and an index or a value in its low half.
trait PackedRecord: Pod {
    fn from_halves(high: u64, low: u64) -> Self;
    fn to_halves(self) -> (u64, u64);
}

macro_rules! impl_packed_record {
    ($record:ty, $half:ty) => {
        impl PackedRecord for $record {
            fn from_halves(high: u64, low: u64) -> Self {
                Self::from(high) << <$half>::BITS | Self::from(low)
            }

            fn to_halves(self) -> (u64, u64) {
                ((self >> <$half>::BITS) as u64, (self & Self::from(<$half>::MAX)) as u64)
            }
        }
    };
}

impl_packed_record!(u64, u32);
impl_packed_record!(u128, u64);

/// Evaluates `$body` with `$record` as the packed record type of `$shape`.
macro_rules! with_record_type {
    ($shape:expr, $record:ident => $body:expr) => {
        if get_record_bytes($shape) == 8 {
            type $record = u64;
            $body
        } else {
            type $record = u128;
            $body
        }
    };
}

/// Writes (encoded key, input index) to each record.
fn pack_records(job: &Job, keys: &[u8], records: &mut [u8], chunk_len: usize) {
    let (shape, codec) = (job.shape, job.get_codec());
    let record_chunks = records.par_chunks_mut(chunk_len * get_record_bytes(shape));
    let chunks = record_chunks.zip(keys.par_chunks(chunk_len * shape.key.bytes()));
    chunks.enumerate().for_each(|(chunk_index, (records, keys))| {
        let first_index = chunk_index * chunk_len;
        with_key_width!(shape.key, W => with_record_type!(shape, R => {
            let pairs = cast_slice_mut::<u8, R>(records).iter_mut().zip(cast_slice::<u8, W>(keys));
            for (offset, (record, key)) in pairs.enumerate() {
                *record = R::from_halves(codec.encode(key.to_word()), (first_index + offset) as u64);
            }
        }));
    });
}

/// Decodes each record's key into `keys`, and replaces its index with the value at that index.
fn unpack_keys_and_gather_values(
    job: &Job,
    records: &mut [u8],
    keys: &mut [u8],
    values: &[u8],
    chunk_len: usize,
) {
    let (shape, codec) = (job.shape, job.get_codec());
    let record_chunks = records.par_chunks_mut(chunk_len * get_record_bytes(shape));
    record_chunks.zip(keys.par_chunks_mut(chunk_len * shape.key.bytes())).for_each(|(records, keys)| {
        with_key_width!(shape.key, W => with_payload_type!(shape, V => with_record_type!(shape, R => {
            let values = cast_slice::<u8, V>(values);
            for (record, key) in cast_slice_mut::<u8, R>(records).iter_mut().zip(cast_slice_mut::<u8, W>(keys)) {
                let (word, index) = record.to_halves();
                *key = W::from_word(codec.decode(word));
                // A faulty plugin can corrupt an index, which must fail verification and not panic.
                *record = R::from_halves(0, values.get(index as usize).map_or(1, |value| value.to_word()));
            }
        })));
    });
}

/// Copies each record's low half to `values`.
fn unpack_payload(shape: Shape, records: &[u8], values: &mut [u8], chunk_len: usize) {
    let record_chunks = records.par_chunks(chunk_len * get_record_bytes(shape));
    record_chunks.zip(values.par_chunks_mut(chunk_len * get_payload_bytes(shape))).for_each(|(records, values)| {
        with_payload_type!(shape, V => with_record_type!(shape, R => {
            for (record, value) in cast_slice::<u8, R>(records).iter().zip(cast_slice_mut::<u8, V>(values)) {
                *value = V::from_word(record.to_halves().1);
            }
        }));
    });
}
