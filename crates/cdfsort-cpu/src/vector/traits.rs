//! The operations that each instruction set implements.

use cdfsort_model::Key;

/// The lane count of the widest vector.
pub(crate) const MAX_LANES: usize = 16;

/// For each output lane of [`Vector::shuffle`], an index into the concatenated lanes of its two operands.
pub(crate) type ShuffleIndices = [u8; MAX_LANES];

/// Builds constant [`ShuffleIndices`] from an expression in the output lane.
macro_rules! shuffle_indices {
    (|$lane:ident| $source_lane:expr) => {
        &const {
            let mut indices = [0; $crate::vector::MAX_LANES];
            let mut $lane = 0;
            while $lane < indices.len() {
                indices[$lane] = ($source_lane) as u8;
                $lane += 1;
            }
            indices
        }
    };
}
pub(crate) use shuffle_indices;

/// Inclusive bounds of encoded keys, not necessarily tight.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    pub min: u64,
    pub max: u64,
}

impl Bounds {
    pub const FULL: Self = Self { min: 0, max: u64::MAX };

    pub const fn width(self) -> u64 {
        self.max - self.min
    }

    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }
}

/// A register of `LANES` words.
///
/// Only the `unsafe` constructors `splat` and `load` create a vector from scalars, so the existence of a vector
/// proves that the processor supports its instruction set.
pub(crate) trait Vector: Copy {
    /// `u32` or `u64`.
    type Word: Key + Ord;
    /// The vector of 32-bit lanes in the same instruction set.
    type Cells: CellVector;
    /// A vector with the same lanes and instruction set, whose `min` and `max` may be faster at the cost of a
    /// narrower [`Self::COMPARABLE_RANGE`].
    type FastMinMax: Vector<Word = Self::Word>;
    const LANES: usize;
    /// Whether a sorting network tries a `PrefixCodec` before the general codec.
    const USES_PREFIX_CODEC: bool = false;
    /// The value to XOR into unsigned words so that `min`, `max` and `store_partitioned` order them: the sign bit if
    /// the instruction set compares only signed lanes, and otherwise zero.
    const BIAS: u64 = 0;
    /// The words that `min` and `max` order correctly. They include every word of a `PrefixCodec`.
    const COMPARABLE_RANGE: Bounds = Bounds::FULL;

    /// Broadcasts the low bits of `word`.
    ///
    /// # Safety
    /// The processor supports the instruction set.
    unsafe fn splat(word: u64) -> Self;

    /// # Safety
    /// The processor supports the instruction set, and `source` is valid for reads of `LANES` words.
    unsafe fn load(source: *const Self::Word) -> Self;

    /// # Safety
    /// `destination` is valid for writes of `LANES` words.
    unsafe fn store(self, destination: *mut Self::Word);

    /// Loads the first `count` lanes, and takes the others from `self`.
    ///
    /// # Safety
    /// `count <= LANES`, and `source` is valid for reads of `count` words.
    unsafe fn load_partial(self, source: *const Self::Word, count: usize) -> Self;

    /// Stores the first `count` lanes.
    ///
    /// # Safety
    /// `count <= LANES`, and `destination` is valid for writes of `count` words.
    unsafe fn store_partial(self, destination: *mut Self::Word, count: usize);

    /// Stores the first `count` lanes so that they end at `end`. May overwrite all `LANES` words before `end`.
    ///
    /// # Safety
    /// `count <= LANES`, and the `LANES` words before `end` are valid for writes.
    #[inline(always)]
    unsafe fn store_partial_before(self, end: *mut Self::Word, count: usize) {
        // SAFETY: the `count` words before `end` are among the `LANES` that the caller guarantees.
        unsafe { self.store_partial(end.sub(count), count) }
    }

    /// Stores the lanes whose lane of `words` is at most `pivot` from `low` on, in order, and the other lanes so that
    /// they end at `high_end`. Returns the number of the former. May overwrite a whole register at both addresses.
    ///
    /// # Safety
    /// The `LANES` words from `low` and the `LANES` words before `high_end` are valid for writes. The two ranges are
    /// disjoint or identical.
    unsafe fn store_partitioned(
        self,
        words: Self,
        pivot: Self,
        low: *mut Self::Word,
        high_end: *mut Self::Word,
    ) -> usize;

    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    /// Wrapping addition.
    fn add(self, other: Self) -> Self;
    /// Wrapping subtraction.
    fn sub(self, other: Self) -> Self;
    /// Wrapping multiplication of each 32 bits: a whole lane, or each half of one.
    fn multiply_halves(self, other: Self) -> Self;
    /// Shifts each lane right, logically, by the same lane of `bit_counts`.
    fn shift_right(self, bit_counts: Self) -> Self;
    /// Returns all ones in the lanes where `self == other`, and zero elsewhere.
    fn compare_equal(self, other: Self) -> Self;
    /// Whether every bit of every lane is clear.
    fn is_zero(self) -> bool;
    /// Copies each lane's sign bit to all its bits.
    fn broadcast_sign(self) -> Self;
    /// Selects lanes from `self` and `other`. It is fast only if `indices` is a constant.
    fn shuffle(self, other: Self, indices: &ShuffleIndices) -> Self;
    /// Packs the low 32 bits of each lane of `self` and then, if the result has more lanes, those of `next`.
    fn narrow_pair(self, next: Self) -> Self::Cells;

    /// Returns the lanes, padded with zeros.
    #[inline(always)]
    fn to_array(self) -> [Self::Word; MAX_LANES] {
        let mut lanes: [Self::Word; MAX_LANES] = bytemuck::Zeroable::zeroed();
        // SAFETY: `LANES <= MAX_LANES`.
        unsafe { self.store(lanes.as_mut_ptr()) };
        lanes
    }
}

/// A register of 31-bit cells: the quantised keys, of either width, that the classifier searches.
pub(crate) trait CellVector: Vector<Word = u32> {
    /// The longest table that `lookup` reads with permutes. For any longer table it uses a gather.
    const MAX_PERMUTE_LEN: usize;

    /// Returns `table[lane]` for each lane of `self`. `LEN` is a power of two, or `usize::MAX`.
    ///
    /// # Safety
    /// Each lane is less than `LEN`, and is a valid index of `table`. If `LEN <= MAX_PERMUTE_LEN`, `table` is valid
    /// for reads of `max(LEN, MAX_LANES)` entries.
    unsafe fn lookup<const LEN: usize>(self, table: *const u32) -> Self;

    /// Stores each lane, which must be below 2^16, as a `u16`.
    ///
    /// # Safety
    /// `destination` is valid for writes of `LANES` elements.
    unsafe fn store_as_u16(self, destination: *mut u16);

    /// Multiplies each lane by the `f32` whose bits are in `slopes`, and rounds towards zero. Monotone in `self`.
    ///
    /// # Safety
    /// Each slope is in `0.0..=1.0`.
    unsafe fn multiply_by_slopes(self, slopes: Self) -> Self;

    /// Returns `2 * self` plus the sign bit of `selector`.
    fn shift_in_sign(self, selector: Self) -> Self;
    /// Returns all ones in the lanes where `self > other` as signed integers, and zero elsewhere.
    fn compare_greater(self, other: Self) -> Self;
    /// Shifts each lane left by the same lane of `bit_counts`.
    fn shift_left(self, bit_counts: Self) -> Self;
}
