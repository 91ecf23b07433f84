// Monotone linear interpolation in integers. A floating-point `a * x + b` could reverse the order of neighbouring keys.
#pragma once
#include "primitives/types.cuh"

// Maps the words in [lo, hi] onto the bins [0, bin_count), for `bin_count` up to 2^30.
template <class Word>
struct Line {
  static constexpr u32 WORD_BITS = sizeof(Word) * 8;
  Word lo;
  u32 shift;  // the leading zeros of `hi - lo`
  u32 slope;

  Line() = default;
  DEVICE Line(Word lo, Word hi, u32 bin_count) : lo(lo) {
    shift = WORD_BITS == 32 ? __clz(u32(hi - lo) | 1) : __clzll((hi - lo) | 1);
    // Slightly below 2^32, so that rounding never maps `hi` to `bin_count`.
    constexpr float SCALE = 4294963200.f;
    slope = u32(float(bin_count) * SCALE / float(get_top_bits(hi) | 1u << 31));
  }

  DEVICE u32 operator()(Word word) const { return __umulhi(get_top_bits(word), slope); }

  // Returns the position of `word` within its bin, as a fraction of 2^32.
  DEVICE u32 get_bin_fraction(Word word) const { return get_top_bits(word) * slope; }

  // Whether distinct words always map to distinct bins.
  DEVICE bool is_injective() const {
    int log_word_spacing = int(shift) - int(WORD_BITS - 32);
    return log_word_spacing >= 0 && u64(slope) << log_word_spacing >> 32;
  }

  // Returns the minimum word that maps to `bin` or above. `bin` must not exceed the bin of `hi`.
  DEVICE Word get_bin_start(u32 bin) const { return invert_top_bits(u32(((u64(bin) << 32) + slope - 1) / slope)); }

  // Returns the top 32 bits of `word - lo`, after shifting out the leading zeros of the range.
  DEVICE u32 get_top_bits(Word word) const { return u32(Word(word - lo) << shift >> (WORD_BITS - 32)); }

  // Returns the minimum word for which `get_top_bits` is at least `top_bits`.
  DEVICE Word invert_top_bits(u32 top_bits) const {
    Word scaled = Word(top_bits) << (WORD_BITS - 32);
    return lo + (scaled >> shift) + ((scaled >> shift << shift) != scaled);
  }
};

// A line onto a few hundred buckets. Each bucket is 2^FRACTION_BITS bins, which keeps the slope precise.
template <class Word>
struct BucketLine {
  static constexpr u32 FRACTION_BITS = 16;
  Line<Word> line;

  BucketLine() = default;
  DEVICE BucketLine(Word lo, Word hi, u32 bucket_count) : line(lo, hi, bucket_count << FRACTION_BITS) {}
  DEVICE u32 operator()(Word word) const { return line(word) >> FRACTION_BITS; }
  DEVICE Word get_bucket_start(u32 bucket) const { return line.get_bin_start(bucket << FRACTION_BITS); }
};
