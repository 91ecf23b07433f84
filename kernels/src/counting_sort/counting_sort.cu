// The counting sort for 8- and 16-bit keys. They have so few values that their exact CDF, a histogram, costs less than
// a model of it. Keys-only input is counted and filled in. Keys with values go through one stable scatter per byte.
#include "counting_sort/fill.cuh"
#include "counting_sort/histogram.cuh"
#include "counting_sort/scatter.cuh"
