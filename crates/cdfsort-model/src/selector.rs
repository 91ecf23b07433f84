//! The implicit search tree and its branchless bit-shift selector. The CUDA kernels implement the same selector.

/// Returns 1 if `key >= pivot`, and otherwise 0: the borrow of `key - pivot`, inverted and shifted down from bit 63.
///
/// The shorter `(pivot - key) >> 63` is wrong whenever `key` and `pivot` differ by 2^63 or more.
#[inline]
pub const fn select_branch(key: u64, pivot: u64) -> usize {
    let borrow = (!key & pivot) | (!(key ^ pivot) & key.wrapping_sub(pivot));
    (!borrow >> 63) as usize
}

/// Returns the index of the child of `node` whose range contains `key`. A key equal to `pivot` goes right.
#[inline]
pub const fn descend_to_child(node: usize, key: u64, pivot: u64) -> usize {
    2 * node + select_branch(key, pivot)
}

/// Lays out `bucket_starts`, whose length must be a power of two, as an implicit tree in Eytzinger order.
///
/// The root is at index 1, and `bucket_starts[0]` stays at index 0. A descent from the root ends at index
/// `bucket_starts.len() + bucket` after `log2(bucket_starts.len())` steps.
pub fn build_implicit_tree<T: Copy>(bucket_starts: &[T]) -> Vec<T> {
    let bucket_count = bucket_starts.len();
    debug_assert!(bucket_count.is_power_of_two());
    let mut tree = bucket_starts.to_vec();
    for (bucket, &start) in bucket_starts.iter().enumerate().skip(1) {
        // A bucket's first key is the pivot of the last node at which the path to the bucket goes right.
        let leaf_index = bucket_count + bucket;
        tree[leaf_index >> (leaf_index.trailing_zeros() + 1)] = start;
    }
    tree
}
