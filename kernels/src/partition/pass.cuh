// The partition pass for the record layout: stable for pairs, and otherwise unstable.
#pragma once
#include "partition/oversample.cuh"
#if VALUE_BYTES
#include "partition/stable.cuh"
#else
#include "partition/unstable.cuh"
#endif
