//! The record layouts of `common/record.cuh`.

/// The field sizes of a record. A field that is absent has 0 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct RecordLayout {
    pub key_bytes: usize,
    pub index_bytes: usize,
    pub value_bytes: usize,
}

impl RecordLayout {
    pub fn get_total_bytes(self) -> usize {
        self.get_sort_key_bytes() + self.value_bytes
    }

    /// The size of the integer that orders records: the key, then the index.
    pub const fn get_sort_key_bytes(self) -> usize {
        self.key_bytes + self.index_bytes
    }

    /// The size of a word, the integer that models work on.
    pub fn get_word_bytes(self) -> usize {
        self.get_sort_key_bytes().min(8)
    }

    /// The records in a granule, the unit of aligned writes: one 32-byte sector if records divide it, and otherwise
    /// the fewest records that fill whole 16-byte vectors.
    pub fn get_granule_records(self) -> usize {
        match self.get_total_bytes() {
            4 => 8,
            16 => 2,
            _ => 4,
        }
    }

    pub fn get_granule_bytes(self) -> usize {
        self.get_granule_records() * self.get_total_bytes()
    }

    /// The size of the widest item that a leaf sorts: a sort key, or the tag of a pair.
    pub fn get_leaf_item_bytes(self) -> usize {
        self.key_bytes + if self.is_pair() { 4 } else { self.index_bytes }
    }

    /// Whether a record is just a key, so that equal keys can be counted instead of moved.
    pub fn is_keys_only(self) -> bool {
        self.get_total_bytes() == self.key_bytes
    }

    /// Whether a record has a value and no index, so that passes must be stable.
    pub fn is_pair(self) -> bool {
        self.value_bytes > 0
    }
}
