// One step of the bitonic network in global memory, in the form whose comparators all have the same direction.
// Indices from `len` on act as keys of +infinity, which never move, so `len` need not be a power of two.
extern "C" __global__ void bitonic_step(WORD* keys, u64 len, u64 comparator_count, u64 distance, u64 partner_mask,
                                        u64 negative_flip, u64 flip) {
  GRID_STRIDE_LOOP(comparator, comparator_count) {
    u64 low_index = 2 * comparator - (comparator & (distance - 1));
    u64 high_index = low_index ^ partner_mask;
    if (high_index >= len) continue;
    WORD low_key = keys[low_index];
    WORD high_key = keys[high_index];
    if (encode_key(high_key, negative_flip, flip) < encode_key(low_key, negative_flip, flip)) {
      keys[low_index] = high_key;
      keys[high_index] = low_key;
    }
  }
}
