//! The public interface. Its generic methods only reinterpret their slices; see [`crate::unsigned_slice`].

use crate::arenas::Arenas;
use crate::base_case::LeafSorter;
use crate::chunking::ChunkPlan;
use crate::context::SortContext;
use crate::counting_sort::narrow;
use crate::error::{Error, Result};
use crate::kernels::{InstructionSet, Kernels, Word};
use crate::parallel::copy_parallel;
use crate::recorder::Recorder;
use crate::scratch::ScratchBuffer;
use crate::short_input::sort_single_leaf;
use crate::tuning::{compute_limits, compute_single_leaf_limit};
use crate::unsigned_slice::{UnsignedSlice, UnsignedSliceMut, match_width};
use crate::vector::Bounds;
use crate::{scheduler, stable_sort};
use cdfsort_model::plan::Shrink;
use cdfsort_model::{
    Codec, FloatOrder, Index, Key, KeyType, Order, Payload, Report, Settings, Shape, Stage, Value,
};
use std::ops::Range;

/// Sorts host slices on the current rayon pool, and reuses its scratch between calls.
///
/// Fewer than 131,072 keys are sorted on the calling thread, without accessing the pool. If the model's fitter
/// panics, the panic reaches the caller, and the slice still holds every key, each paired with its value.
pub struct CpuSorter {
    config: Config,
    arenas: Arenas,
    /// The words that are sorted instead of the keys: widened 8- and 16-bit keys, or keys packed with indices.
    word_buffer: ScratchBuffer,
    /// The destination of a gather or scatter of keys or values, from which they are copied back.
    permutation_buffer: ScratchBuffer,
}

/// The result of [`CpuSorter::partition`]: chunks of the slice such that sorting each one sorts the slice.
#[derive(Clone, Debug, PartialEq)]
pub struct Chunks {
    /// The index ranges of the chunks, ascending and contiguous.
    pub ranges: Vec<Range<usize>>,
    /// The counters and stage times of the partition.
    pub report: Report,
}

impl CpuSorter {
    /// Creates a sorter without allocating.
    pub fn new(settings: Settings) -> Self {
        Self {
            config: Config { settings, instruction_set: InstructionSet::default() },
            arenas: Arenas::default(),
            word_buffer: ScratchBuffer::default(),
            permutation_buffer: ScratchBuffer::default(),
        }
    }

    /// Replaces the settings and keeps the scratch.
    pub fn set_settings(&mut self, settings: Settings) {
        self.config.settings = settings;
    }

    /// Uses the kernels of `instruction_set` instead of the fastest available. The output is the same.
    pub fn set_instruction_set(&mut self, instruction_set: InstructionSet) {
        self.config.instruction_set = instruction_set;
    }

    /// Returns the peak scratch size of a sort of `shape` on the current pool, excluding small tables.
    pub fn scratch_bytes(&self, shape: Shape) -> usize {
        if is_counting_sort(shape) {
            return narrow::compute_scratch_bytes(shape.len, shape.key.bits());
        }
        let sizes = BytesPerKey::new(shape);
        let buffer_bytes = shape.len.saturating_mul(sizes.word_buffer + sizes.permutation_buffer);
        Arenas::compute_peak_bytes(shape.len, sizes.word).saturating_add(buffer_bytes)
    }

    /// Allocates the scratch for a sort of `shape` in advance.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`].
    pub fn reserve(&mut self, shape: Shape) -> Result<()> {
        if is_counting_sort(shape) {
            return Ok(());
        }
        let sizes = BytesPerKey::new(shape);
        self.arenas.reserve(shape.len, sizes.word)?;
        self.word_buffer.reserve(shape.len.saturating_mul(sizes.word_buffer))?;
        self.permutation_buffer.reserve(shape.len.saturating_mul(sizes.permutation_buffer))
    }

    /// Sorts `keys` in place.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`].
    pub fn sort<K: Key>(&mut self, keys: &mut [K]) -> Result<Report> {
        self.sort_unsigned(UnsignedSliceMut::new(keys), K::TYPE)
    }

    /// Writes to `indices` the permutation that sorts `keys`. Equal keys keep their input order.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`], [`Error::LengthMismatch`] or [`Error::IndexTooNarrow`].
    pub fn argsort<K: Key, I: Index>(&mut self, keys: &[K], indices: &mut [I]) -> Result<Report> {
        check_lengths(keys.len(), indices.len())?;
        if keys.len() as u64 > I::MAX_KEYS {
            return Err(Error::IndexTooNarrow { keys: keys.len() });
        }
        self.argsort_unsigned(UnsignedSlice::new(keys), K::TYPE, UnsignedSliceMut::new(indices))
    }

    /// Sorts `keys` in place, and moves each value with its key. Equal keys keep their input order.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`] or [`Error::LengthMismatch`].
    pub fn sort_pairs<K: Key, V: Value>(&mut self, keys: &mut [K], values: &mut [V]) -> Result<Report> {
        check_lengths(keys.len(), values.len())?;
        // Reserve first, so that no allocation can fail between permuting the keys and permuting the values.
        self.reserve(Shape { len: keys.len(), key: K::TYPE, payload: Payload::of::<V>() })?;
        self.sort_pairs_unsigned(UnsignedSliceMut::new(keys), K::TYPE, UnsignedSliceMut::new(values))
    }

    /// Partitions `keys` by the model into chunks of at most `max_chunk_len` keys. A limit of 0 is treated as 1.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`].
    pub fn partition<K: Key>(&mut self, keys: &mut [K], max_chunk_len: usize) -> Result<Chunks> {
        self.partition_unsigned(UnsignedSliceMut::new(keys), K::TYPE, None, max_chunk_len.max(1))
    }

    /// Like [`Self::partition`], but each value moves with its key, and equal keys keep their input order.
    /// It needs scratch of the size of `keys` or `values`, whichever is larger.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`] or [`Error::LengthMismatch`].
    pub fn partition_pairs<K: Key, V: Value>(
        &mut self,
        keys: &mut [K],
        values: &mut [V],
        max_chunk_len: usize,
    ) -> Result<Chunks> {
        check_lengths(keys.len(), values.len())?;
        // Reserve first, so that no allocation can fail between permuting the values and permuting the keys.
        self.permutation_buffer.reserve(size_of_val(keys).max(size_of_val(values)))?;
        let values = Some(UnsignedSliceMut::new(values));
        self.partition_unsigned(UnsignedSliceMut::new(keys), K::TYPE, values, max_chunk_len.max(1))
    }

    fn sort_unsigned(&mut self, keys: UnsignedSliceMut, key_type: KeyType) -> Result<Report> {
        let codec = self.config.create_codec(key_type);
        match keys {
            UnsignedSliceMut::U8(keys) => self.sort_narrow(keys, codec),
            UnsignedSliceMut::U16(keys) => self.sort_narrow(keys, codec),
            UnsignedSliceMut::U32(keys) => self.config.sort_keys(keys, codec, &mut self.arenas),
            UnsignedSliceMut::U64(keys) => self.config.sort_keys(keys, codec, &mut self.arenas),
        }
    }

    /// Sorts 8- or 16-bit keys by counting or, if they are too few, widened to 32-bit words.
    fn sort_narrow<K: Key>(&mut self, keys: &mut [K], codec: Codec) -> Result<Report> {
        if narrow::is_profitable(keys.len(), K::TYPE.bits()) {
            return narrow::sort_keys(keys, &codec, self.config.settings.time_stages);
        }
        let words = self.word_buffer.get_slice::<u32>(keys.len())?;
        words.iter_mut().zip(&*keys).for_each(|(word, key)| *word = codec.encode(key.to_word()) as u32);
        let report = self.config.sort_keys(words, create_identity_codec::<u32>(), &mut self.arenas)?;
        keys.iter_mut().zip(&*words).for_each(|(key, &word)| *key = K::from_word(codec.decode(word.into())));
        Ok(report)
    }

    fn argsort_unsigned(
        &mut self,
        keys: UnsignedSlice,
        key_type: KeyType,
        indices: UnsignedSliceMut,
    ) -> Result<Report> {
        let settings = &self.config.settings;
        let codec = Codec::for_argsort(key_type, settings.order, settings.floats);
        let indices = match indices {
            // 64-bit indices double as the buffer for the packed words.
            UnsignedSliceMut::U64(indices) => {
                return self.config.run_in_context(create_identity_codec::<u64>(), |context| {
                    stable_sort::sort_indices(context, keys, codec, indices, &mut self.arenas)
                });
            }
            UnsignedSliceMut::U32(indices) => indices,
            _ => unreachable!("`Index` is implemented only for 32- and 64-bit types"),
        };
        let words = self.word_buffer.get_slice(keys.len())?;
        let mut report = self.config.sort_words(keys, codec, words, &mut self.arenas)?;
        let mut recorder = Recorder::new(settings.time_stages);
        stable_sort::extract_indices(words, indices);
        recorder.end_stage(Stage::Leaves);
        report.merge(&recorder.report);
        Ok(report)
    }

    fn sort_pairs_unsigned(
        &mut self,
        keys: UnsignedSliceMut,
        key_type: KeyType,
        values: UnsignedSliceMut,
    ) -> Result<Report> {
        let codec = self.config.create_codec(key_type);
        let key_count = keys.as_shared().len();
        let words = self.word_buffer.get_slice(key_count)?;
        let mut report = self.config.sort_words(keys.as_shared(), codec, words, &mut self.arenas)?;
        let mut recorder = Recorder::new(self.config.settings.time_stages);
        for elements in [keys, values] {
            match_width!(UnsignedSliceMut, elements, |elements| {
                stable_sort::apply_permutation(elements, words, self.permutation_buffer.get_slice(key_count)?)
            });
        }
        recorder.end_stage(Stage::Leaves);
        report.merge(&recorder.report);
        Ok(report)
    }

    fn partition_unsigned(
        &mut self,
        keys: UnsignedSliceMut,
        key_type: KeyType,
        values: Option<UnsignedSliceMut>,
        max_chunk_len: usize,
    ) -> Result<Chunks> {
        let Self { config, arenas, permutation_buffer, .. } = self;
        let codec = config.create_codec(key_type);
        let key_count = keys.as_shared().len();
        let mut recorder = Recorder::new(config.settings.time_stages);
        if key_count <= max_chunk_len {
            let ranges = (key_count > 0).then_some(0..key_count).into_iter().collect();
            return Ok(Chunks { ranges, report: recorder.report });
        }
        let plan = config.run_in_context(create_identity_codec::<u64>(), |context| {
            ChunkPlan::new(context, keys.as_shared(), codec, max_chunk_len, arenas, &mut recorder.report)
        })?;
        recorder.end_stage(Stage::Train);

        let is_in_place = values.is_none() && plan.can_partition_in_place(key_count);
        match keys {
            UnsignedSliceMut::U32(keys) if is_in_place => {
                plan.partition_in_place(config.instruction_set, keys, arenas)?;
            }
            UnsignedSliceMut::U64(keys) if is_in_place => {
                plan.partition_in_place(config.instruction_set, keys, arenas)?;
            }
            keys => match_width!(UnsignedSliceMut, keys, |keys| {
                // The values move first, while the keys that select their ranges are still in input order.
                match values {
                    Some(UnsignedSliceMut::U32(values)) => {
                        plan.move_values(keys, values, permutation_buffer)?
                    }
                    Some(UnsignedSliceMut::U64(values)) => {
                        plan.move_values(keys, values, permutation_buffer)?
                    }
                    Some(_) => unreachable!("`Value` is implemented only for 32- and 64-bit types"),
                    None => {}
                }
                let buffer = permutation_buffer.get_slice(key_count)?;
                plan.scatter_stably(keys, keys, buffer);
                copy_parallel(buffer, keys);
            }),
        }
        recorder.end_stage(Stage::Partition);
        Ok(Chunks { ranges: plan.compute_chunk_ranges(max_chunk_len), report: recorder.report })
    }
}

impl Default for CpuSorter {
    fn default() -> Self {
        Self::new(Settings::default())
    }
}

impl std::fmt::Debug for CpuSorter {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("CpuSorter")
            .field("settings", &self.config.settings)
            .field("instruction_set", &self.config.instruction_set)
            .finish_non_exhaustive()
    }
}

/// The part of a [`CpuSorter`] that a sort only reads.
struct Config {
    settings: Settings,
    instruction_set: InstructionSet,
}

impl Config {
    fn create_codec(&self, key_type: KeyType) -> Codec {
        Codec::new(key_type, self.settings.order, self.settings.floats)
    }

    /// Runs `operation` in a new context, and then resumes a fitter's panic if the context deferred one.
    fn run_in_context<W: Word, T>(&self, codec: Codec, operation: impl FnOnce(&SortContext<W>) -> T) -> T {
        let context = SortContext::new(&self.settings, self.instruction_set, codec);
        let result = operation(&context);
        context.resume_deferred_panic();
        result
    }

    #[inline]
    fn sort_keys<W: Word>(&self, keys: &mut [W], codec: Codec, arenas: &mut Arenas) -> Result<Report> {
        // Creating a context takes half as long as sorting one window.
        let Settings { time_stages, shrink, .. } = self.settings;
        let kernels = Kernels::new(self.instruction_set, codec);
        let needs_context = kernels.is_scalar() || time_stages || shrink != Shrink::default();
        if !needs_context && keys.len() <= kernels.window_len() {
            kernels.sort_window(keys, Bounds::FULL);
            return Ok(Report { leaves: 1, ..Report::default() });
        }
        if !needs_context && keys.len() <= compute_single_leaf_limit(&compute_limits(kernels.window_len())) {
            let mut recorder = Recorder::new(false);
            let leaf_sorter = LeafSorter {
                kernels: Kernels::new(self.instruction_set, codec),
                is_guided: self.settings.is_leaf_sort_guided(),
            };
            recorder.record_leaf(keys.len(), sort_single_leaf(&leaf_sorter, keys));
            return Ok(recorder.report);
        }
        self.sort_in_context(keys, codec, arenas)
    }

    #[inline(never)]
    fn sort_in_context<W: Word>(&self, keys: &mut [W], codec: Codec, arenas: &mut Arenas) -> Result<Report> {
        self.run_in_context(codec, |context| scheduler::sort_keys(context, keys, arenas))
    }

    /// See [`stable_sort::sort_words`].
    fn sort_words(
        &self,
        keys: UnsignedSlice,
        codec: Codec,
        words: &mut [u64],
        arenas: &mut Arenas,
    ) -> Result<Report> {
        self.run_in_context(create_identity_codec::<u64>(), |context| {
            stable_sort::sort_words(context, keys, codec, words, arenas).map(|(report, _)| report)
        })
    }
}

/// The sizes for one key, in bytes, that determine the scratch of a sample sort.
struct BytesPerKey {
    /// The size of the words that are sorted.
    word: usize,
    /// Zero if the keys themselves are sorted.
    word_buffer: usize,
    permutation_buffer: usize,
}

impl BytesPerKey {
    fn new(Shape { key, payload, .. }: Shape) -> Self {
        match payload {
            Payload::None if key.bytes() < 4 => Self { word: 4, word_buffer: 4, permutation_buffer: 0 },
            Payload::None => Self { word: key.bytes(), word_buffer: 0, permutation_buffer: 0 },
            Payload::Index => Self { word: 8, word_buffer: 8, permutation_buffer: 0 },
            _ => Self { word: 8, word_buffer: 8, permutation_buffer: key.bytes().max(payload.value_bytes()) },
        }
    }
}

fn is_counting_sort(shape: Shape) -> bool {
    shape.payload == Payload::None && narrow::is_profitable(shape.len, shape.key.bits())
}

fn check_lengths(key_count: usize, payload_count: usize) -> Result<()> {
    if key_count != payload_count {
        return Err(Error::LengthMismatch { keys: key_count, others: payload_count });
    }
    Ok(())
}

/// Returns the codec for words that are already encoded.
fn create_identity_codec<W: Word>() -> Codec {
    Codec::new(W::TYPE, Order::Ascending, FloatOrder::Total)
}
