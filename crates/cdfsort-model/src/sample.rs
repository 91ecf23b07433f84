//! Stratified sampling of a node's keys.

/// Returns the index, in `0..key_count`, of sample number `sample_index`. It requires
/// `sample_index < sample_count <= key_count`.
///
/// The keys are divided into `sample_count` strata, and each sample is at a hashed offset in its stratum. A fixed
/// stride would alias with periodic input.
#[inline]
pub fn select_key_index(sample_index: u32, sample_count: u32, key_count: u64, seed: u32) -> u64 {
    let sample_count = u64::from(sample_count);
    // The stride has a 32-bit fractional part, which spreads the longer strata evenly.
    let stride = key_count / sample_count;
    let stride_fraction = ((key_count % sample_count) << 32) / sample_count;
    let compute_stratum_start = |stratum: u64| stratum * stride + ((stratum * stride_fraction) >> 32);
    let stratum_start = compute_stratum_start(sample_index.into());
    let stratum_len = compute_stratum_start(u64::from(sample_index) + 1) - stratum_start;
    let offset = (u128::from(mix_bits(sample_index ^ seed)) * u128::from(stratum_len)) >> 32;
    stratum_start + offset as u64
}

/// Derives a node's sampling seed from the sort's `seed`, the node's `depth` and its offset in the output.
pub fn derive_node_seed(seed: u64, depth: u32, output_offset: u64) -> u32 {
    [seed as u32, (seed >> 32) as u32, depth, output_offset as u32]
        .into_iter()
        .fold(0x9e37_79b9, |hash, input| mix_bits(hash ^ input))
}

/// MurmurHash3's 32-bit finaliser.
#[inline]
fn mix_bits(mut bits: u32) -> u32 {
    bits = (bits ^ (bits >> 16)).wrapping_mul(0x85eb_ca6b);
    bits = (bits ^ (bits >> 13)).wrapping_mul(0xc2b2_ae35);
    bits ^ (bits >> 16)
}
