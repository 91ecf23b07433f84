// Encodes keys of any type and sort direction as words: unsigned integers whose ascending order is the requested order.
// Mirrors `Codec` in cdfsort-model.
#pragma once
#include "primitives/types.cuh"

struct Codec {
  u64 negative_flip;  // XORed into keys whose sign bit is set; for floats, the mask of the magnitude
  u64 flip;           // XORed into every key
  u64 offset;         // added last
  u64 nan_threshold;  // the bits of +inf if both zeros map to one word and all NaNs to another; otherwise 0

  // The array forms test each step's condition once for all N keys, so a step that is not needed costs one branch.
  template <class Key, int N>
  DEVICE void encode_keys(Key (&keys)[N]) const {
    if (nan_threshold) {
      UNROLL for (int i = 0; i < N; i++) {
        Key magnitude = keys[i] & Key(negative_flip);
        keys[i] = magnitude > Key(nan_threshold) ? Key(negative_flip) : magnitude ? keys[i] : Key(0);
      }
    }
    if (flip | negative_flip) {
      UNROLL for (int i = 0; i < N; i++) keys[i] = flip_if_negative(keys[i]) ^ Key(flip);
    }
    if (offset) {
      UNROLL for (int i = 0; i < N; i++) keys[i] += Key(offset);
    }
  }

  template <class Key, int N>
  DEVICE void decode_keys(Key (&keys)[N]) const {
    if (offset) {
      UNROLL for (int i = 0; i < N; i++) keys[i] -= Key(offset);
    }
    if (flip | negative_flip) {
      UNROLL for (int i = 0; i < N; i++) keys[i] = flip_if_negative(Key(keys[i] ^ Key(flip)));
    }
  }

  template <class Key>
  DEVICE Key encode_key(Key key) const {
    Key keys[] = {key};
    encode_keys(keys);
    return keys[0];
  }

  template <class Key>
  DEVICE Key decode_key(Key word) const {
    Key keys[] = {word};
    decode_keys(keys);
    return keys[0];
  }

 private:
  template <class Key>
  DEVICE Key flip_if_negative(Key bits) const {
    return bits ^ (Key(0 - (bits >> (sizeof(Key) * 8 - 1))) & Key(negative_flip));
  }
};
