// The record: the unit that the pipeline moves and compares. It has one of three layouts:
//
//   keys-only  [key]         The sort key is the encoded key.
//   indexed    [index, key]  The sort key is the key, then the input index. No two tie, so passes may reorder records.
//   pair       [key, value]  The sort key is the key alone, so every pass must be stable.
//
// Macros from the host: KEY_BYTES, INDEX_BYTES and VALUE_BYTES. A field that is absent has 0 bytes.
#pragma once
#include "primitives/item.cuh"
#include "primitives/projection.cuh"

constexpr bool IS_INDEXED = INDEX_BYTES != 0;
constexpr bool IS_PAIR = VALUE_BYTES != 0;
constexpr bool IS_KEYS_ONLY = !IS_INDEXED && !IS_PAIR;

// The first limb of each field.
constexpr int INDEX_LIMB = 0;
constexpr int KEY_LIMB = INDEX_BYTES / 4;
constexpr int VALUE_LIMB = KEY_LIMB + KEY_BYTES / 4;

using Key = Unsigned<KEY_BYTES>;
using Index = Unsigned<IS_INDEXED ? INDEX_BYTES : 4>;
using Value = Unsigned<IS_PAIR ? VALUE_BYTES : 4>;
using Record = Item<VALUE_LIMB, VALUE_LIMB + VALUE_BYTES / 4>;
using SortKey = Record::SortKey;
using NodeProjection = Projection<Record::SORT_KEY_LIMBS>;
using Word = NodeProjection::Word;
