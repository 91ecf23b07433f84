//! Instantiates the kernels for each instruction set, and detects which sets the processor supports.

use super::copies::MAX_COMPARED_KEYS;
use super::hashing::SlotHash;
use super::scan::KeyRange;
use super::{classify, copies, hashing, network, scan, split};
use crate::tree::Tree;
use crate::tuning::Tuning;
use crate::vector::{self, Bounds, Vector};
use cdfsort_model::{Codec, Key};

/// An instruction set for which the kernels are compiled, and which this processor supports.
#[derive(Clone, Copy)]
pub struct InstructionSet {
    name: &'static str,
    pub(crate) tuning: &'static Tuning,
    table_u32: &'static KernelTable<u32>,
    table_u64: &'static KernelTable<u64>,
}

/// The raw bits of a 32- or 64-bit key: the two types for which the pipeline is compiled. A [`Codec`] supplies
/// their order at run time.
pub(crate) trait Word: Key + Ord {
    fn get_kernel_table(instruction_set: InstructionSet) -> &'static KernelTable<Self>;
}

impl Word for u32 {
    fn get_kernel_table(instruction_set: InstructionSet) -> &'static KernelTable<Self> {
        instruction_set.table_u32
    }
}

impl Word for u64 {
    fn get_kernel_table(instruction_set: InstructionSet) -> &'static KernelTable<Self> {
        instruction_set.table_u64
    }
}

/// The kernels for one instruction set and word width. Each has the safety contract of the generic function of the
/// same name.
#[expect(clippy::type_complexity, reason = "each field repeats the signature of its kernel")]
pub(crate) struct KernelTable<W> {
    pub(super) lane_count: usize,
    pub(super) sort_window: unsafe fn(*const W, *mut W, usize, Bounds, &Codec),
    pub(super) compare_exchange: unsafe fn(&mut [W], &mut [W], bool, &Codec),
    pub(super) compute_range: unsafe fn(&[W], &Codec) -> KeyRange,
    pub(super) fill_runs: unsafe fn(&mut [W], &[u32], u64, u64, &Codec),
    pub(super) find_sorted_len: unsafe fn(&[W], &Codec) -> usize,
    pub(super) split_by_pivot: unsafe fn(&[W], &mut [W], u64, &Codec) -> usize,
    pub(super) extract_copies: unsafe fn(&mut [W], &[W], &mut [usize; MAX_COMPARED_KEYS], &Codec) -> usize,
    pub(super) extract_hashed: unsafe fn(&mut [W], &mut [[W; 2]], SlotHash, &Codec) -> usize,
    pub(super) fill_keys: unsafe fn(&mut [W], W, &Codec),
    pub(super) classify_keys: unsafe fn(&Tree, &[W], &mut [u16], &Codec),
}

/// Builds the [`KernelTable`] of `$vector`. Each entry is a wrapper with the target features `$feature`, into which
/// the generic kernel is inlined.
macro_rules! kernel_table {
    ($vector:ty, [$($feature:tt)*]) => {{
        type W = <$vector as Vector>::Word;
        kernel_table!(@entries $vector, #[cfg_attr(true, inline(never) $(, target_feature(enable = $feature))*)],
            network::sort_window(source: *const W, destination: *mut W, key_count: usize, bounds: Bounds) -> (),
            network::compare_exchange(low: &mut [W], high: &mut [W], is_mirrored: bool) -> (),
            scan::compute_range(keys: &[W]) -> KeyRange,
            scan::fill_runs(keys: &mut [W], run_lens: &[u32], first_word: u64, step: u64) -> (),
            scan::find_sorted_len(keys: &[W]) -> usize,
            split::split_by_pivot(source: &[W], destination: &mut [W], pivot: u64) -> usize,
            copies::extract_copies(keys: &mut [W], compared_keys: &[W], counts: &mut [usize; MAX_COMPARED_KEYS]) -> usize,
            hashing::extract_hashed(keys: &mut [W], table: &mut [[W; 2]], hash: SlotHash) -> usize,
            copies::fill_keys(keys: &mut [W], key: W) -> (),
            classify::classify_keys(tree: &Tree, keys: &[W], buckets: &mut [u16]) -> ()
        )
    }};
    (@entries $vector:ty, #[$attribute:meta],
        $($module:ident::$kernel:ident($($argument:ident: $type:ty),*) -> $output:ty),*) => {{
        $(
            #[$attribute]
            unsafe fn $kernel($($argument: $type,)* codec: &Codec) -> $output {
                // SAFETY: the caller guarantees the contract of the generic kernel.
                unsafe { $module::$kernel::<$vector>($($argument,)* codec) }
            }
        )*
        &KernelTable { lane_count: <$vector>::LANES, $($kernel),* }
    }};
}

impl InstructionSet {
    pub(crate) const PORTABLE: Self = Self {
        name: "portable",
        tuning: &Tuning::BASELINE,
        table_u32: kernel_table!(vector::portable::Scalar<u32>, []),
        table_u64: kernel_table!(vector::portable::Scalar<u64>, []),
    };

    /// Returns the instruction sets that this processor supports, fastest first. The last is always `portable`.
    pub fn iter_available() -> impl Iterator<Item = Self> {
        /// One feature list both compiles the kernels and guards their use, so the two cannot diverge.
        #[cfg(target_arch = "x86_64")]
        macro_rules! detect {
            ($name:literal, $tuning:expr, $vector_u32:ty, $vector_u64:ty, $($feature:tt)*) => {
                ($(is_x86_feature_detected!($feature))&&*).then_some(Self {
                    name: $name,
                    tuning: &$tuning,
                    table_u32: kernel_table!($vector_u32, [$($feature)*]),
                    table_u64: kernel_table!($vector_u64, [$($feature)*]),
                })
            };
        }
        #[cfg(target_arch = "x86_64")]
        let simd_sets = [
            detect!("avx512", Tuning::AVX512, vector::avx512::U32x16, vector::avx512::U64x8,
                "avx512f" "avx512bw" "avx512dq" "avx512vl" "bmi2" "popcnt"),
            detect!("avx2", Tuning::BASELINE, vector::avx2::U32x8, vector::avx2::U64x4,
                "avx2" "bmi2" "popcnt"),
        ];
        #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
        let simd_sets = [std::arch::is_aarch64_feature_detected!("neon").then_some(Self {
            name: "neon",
            tuning: &Tuning::BASELINE,
            table_u32: kernel_table!(vector::neon::U32x4, ["neon"]),
            table_u64: kernel_table!(vector::neon::U64x2, ["neon"]),
        })];
        #[cfg(not(any(target_arch = "x86_64", all(target_arch = "aarch64", target_endian = "little"))))]
        let simd_sets: [Option<Self>; 0] = [];
        simd_sets.into_iter().flatten().chain([Self::PORTABLE])
    }

    /// `avx512`, `avx2`, `neon` or `portable`.
    pub fn name(self) -> &'static str {
        self.name
    }
}

impl Default for InstructionSet {
    /// The fastest available instruction set.
    fn default() -> Self {
        Self::iter_available().next().unwrap_or(Self::PORTABLE)
    }
}

impl std::fmt::Debug for InstructionSet {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.pad(self.name)
    }
}
