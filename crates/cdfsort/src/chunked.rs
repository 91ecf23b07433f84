//! Sorts a host slice on the GPU: in one chunk if it fits, or else partitioned by the model on the host first.

use crate::{
    Device, Index, Key, Options, Payload, Report, Result, Settings, Shape, Value, error::allocate_zeroed,
};
use bytemuck::{cast_slice, cast_slice_mut};
use cdfsort_cpu::{Chunks, CpuSorter};
use cdfsort_cuda::{HostData, HostSorter};
use cdfsort_model::{Codec, FloatOrder, Order};
use rayon::prelude::*;

/// A GPU sorter and its options, for one call.
pub(crate) struct ChunkedSort<'a> {
    pub sorter: &'a mut HostSorter,
    pub options: &'a Options,
}

impl ChunkedSort<'_> {
    /// Compiles and allocates for sorts of these types, up to this length.
    pub fn reserve(&mut self, shape: Shape) -> Result<()> {
        let chunk_len = self.reserve_longest_chunk(shape)?;
        self.sorter.prepare_up_to(Shape { len: chunk_len, ..shape })?;
        if shape.payload == Payload::Index && chunk_len < shape.len {
            // Chunks of an `argsort` are sorted as pairs, whose values are indices of either width.
            for payload in [Payload::Value32, Payload::Value64] {
                self.reserve(Shape { payload, ..shape })?;
            }
        }
        Ok(())
    }

    /// Returns the maximum number of keys of this shape that fit in one chunk.
    fn reserve_longest_chunk(&mut self, shape: Shape) -> Result<usize> {
        Ok(self.sorter.reserve(shape, self.options.get_budget_bytes())?)
    }

    pub fn sort<K: Key>(mut self, shape: Shape, keys: &mut [K]) -> Result<Report> {
        let settings = &self.options.settings;
        let chunks = match self.reserve_longest_chunk(shape)? {
            chunk_len if chunk_len == shape.len => as_single_chunk(shape),
            chunk_len => CpuSorter::new(settings.clone()).partition(keys, chunk_len)?,
        };
        self.sort_chunks(shape, self.options.build_codec(shape), chunks, cast_slice_mut(keys), &mut [])
    }

    pub fn sort_pairs<K: Key, V: Value>(
        mut self,
        shape: Shape,
        keys: &mut [K],
        values: &mut [V],
    ) -> Result<Report> {
        self.sort_pairs_with_settings(self.options.settings.clone(), shape, keys, values)
    }

    pub fn argsort<K: Key, I: Index>(
        mut self,
        shape: Shape,
        keys: &[K],
        indices: &mut [I],
    ) -> Result<Report> {
        let codec = self.options.build_codec(shape);
        if self.reserve_longest_chunk(shape)? == shape.len {
            let data = HostData::Argsort { keys: cast_slice(keys), indices: cast_slice_mut(indices) };
            return Ok(self.sorter.sort(shape, codec, data, self.options.get_budget_bytes())?);
        }
        // `argsort` must not modify `keys`, so it sorts an encoded copy, in which keys that it ties are equal.
        let mut words: Vec<K::Bits> = allocate_zeroed(shape.len)?;
        encode_keys(codec, cast_slice(keys), &mut words);
        match size_of::<I>() {
            4 => fill_with_indices::<u32>(cast_slice_mut(indices)),
            _ => fill_with_indices::<u64>(cast_slice_mut(indices)),
        }
        let word_settings =
            Settings { order: Order::Ascending, floats: FloatOrder::Total, ..self.options.settings.clone() };
        let pair_shape = Shape { key: <K::Bits as Key>::TYPE, payload: Payload::of::<I>(), ..shape };
        self.sort_pairs_with_settings(word_settings, pair_shape, &mut words, indices).map_err(|error| {
            match error {
                // Only the copy was overwritten.
                crate::Error::LostInCopyBack(cause) => crate::Error::Gpu(cause),
                other => other,
            }
        })
    }

    fn sort_pairs_with_settings<K: Key, V: Value>(
        &mut self,
        settings: Settings,
        shape: Shape,
        keys: &mut [K],
        values: &mut [V],
    ) -> Result<Report> {
        let codec = Codec::new(shape.key, settings.order, settings.floats);
        let chunks = match self.reserve_longest_chunk(shape)? {
            chunk_len if chunk_len == shape.len => as_single_chunk(shape),
            chunk_len => CpuSorter::new(settings).partition_pairs(keys, values, chunk_len)?,
        };
        self.sort_chunks(shape, codec, chunks, cast_slice_mut(keys), cast_slice_mut(values))
    }

    fn sort_chunks(
        &mut self,
        shape: Shape,
        codec: Codec,
        chunks: Chunks,
        keys: &mut [u8],
        values: &mut [u8],
    ) -> Result<Report> {
        let mut report = Report { device: Device::Gpu, ..Report::default() };
        for chunk in chunks.ranges {
            let byte_range = |width| chunk.start * width..chunk.end * width;
            let data = HostData::InPlace {
                keys: &mut keys[byte_range(shape.key.bytes())],
                values: &mut values[byte_range(shape.payload.value_bytes())],
            };
            report.merge(&self.sorter.sort(
                Shape { len: chunk.len(), ..shape },
                codec,
                data,
                self.options.get_budget_bytes(),
            )?);
        }
        let passes = chunks.report.passes + report.passes;
        report.merge(&chunks.report);
        Ok(Report { passes, ..report })
    }
}

/// It is generic over the key's width rather than its type, so that the parallel loop is compiled four times at most.
fn encode_keys<Bits: Key>(codec: Codec, keys: &[Bits], words: &mut [Bits]) {
    (words, keys)
        .into_par_iter()
        .for_each(|(word, key)| *word = Bits::from_word(codec.encode(key.to_word())));
}

fn fill_with_indices<I: Key>(indices: &mut [I]) {
    indices.par_iter_mut().enumerate().for_each(|(index, output)| *output = I::from_word(index as u64));
}

fn as_single_chunk(shape: Shape) -> Chunks {
    Chunks { ranges: std::iter::once(0..shape.len).collect(), report: Report::default() }
}
