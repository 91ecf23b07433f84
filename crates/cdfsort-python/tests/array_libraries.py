"""Converts NumPy arrays to each library and back, checking that the array type and device are preserved."""

import numpy as np

SPIN_KERNEL = """
extern "C" __global__ void spin(long long cycle_count) {
  const long long start = clock64();
  while (clock64() - start < cycle_count) {}
}
"""


class NumPyLibrary:
    def from_numpy(self, keys):
        return keys.copy()

    def to_numpy(self, array):
        assert type(array) is np.ndarray
        return array


class TorchLibrary:
    def __init__(self, device):
        import torch

        self.torch = torch
        self.device = torch.empty(0, device=device).device

    def from_numpy(self, keys):
        return self.torch.tensor(keys, device=self.device)

    def to_numpy(self, array):
        assert isinstance(array, self.torch.Tensor)
        assert array.device == self.device
        return array.cpu().numpy()

    def use_new_stream(self):
        self.synchronize()
        return self.torch.cuda.stream(self.torch.cuda.Stream())

    def synchronize(self):
        self.torch.cuda.synchronize()

    def enqueue_delay(self, cycle_count):
        """Returns a function that tells whether the delay has ended."""
        self.torch.cuda._sleep(cycle_count)
        return self.torch.cuda.current_stream().record_event().query

    def capture_graph(self, function):
        """Returns a function that replays `function` on the current stream, and the arrays of its result."""
        graph = self.torch.cuda.CUDAGraph()
        with self.torch.cuda.graph(graph):
            result = function()
        return graph.replay, result

    def get_allocated_bytes(self):
        return self.torch.cuda.memory_allocated()

    def get_bytes_outside_pool(self):
        free, total = self.torch.cuda.mem_get_info()
        return total - free - self.torch.cuda.memory_reserved()


class CuPyLibrary:
    def __init__(self):
        import cupy

        self.cupy = cupy
        self.graph_pools = []

    def from_numpy(self, keys):
        return self.cupy.asarray(keys)

    def to_numpy(self, array):
        assert isinstance(array, self.cupy.ndarray)
        return array.get()

    def use_new_stream(self):
        self.synchronize()
        return self.cupy.cuda.Stream(non_blocking=True)

    def synchronize(self):
        self.cupy.cuda.Device().synchronize()

    def enqueue_delay(self, cycle_count):
        self.cupy.RawKernel(SPIN_KERNEL, "spin")((1,), (1,), (np.int64(cycle_count),))
        event = self.cupy.cuda.get_current_stream().record()
        return lambda: event.done

    def capture_graph(self, function):
        # CuPy's shared pool would hand the graph's scratch to other arrays.
        pool = self.cupy.cuda.MemoryPool()
        self.graph_pools.append(pool)
        stream = self.use_new_stream()
        with stream, self.cupy.cuda.using_allocator(pool.malloc):
            stream.begin_capture()
            try:
                result = function()
            finally:
                graph = stream.end_capture()
        return graph.launch, result

    def get_allocated_bytes(self):
        return self.cupy.get_default_memory_pool().used_bytes()

    def get_bytes_outside_pool(self):
        free, total = self.cupy.cuda.runtime.memGetInfo()
        return total - free - self.cupy.get_default_memory_pool().total_bytes()


class JaxLibrary:
    def __init__(self, platform):
        import jax

        # The shared tests have 64-bit keys and expect int64 indices.
        jax.config.update("jax_enable_x64", True)
        self.jax = jax
        self.device = jax.devices(platform)[0]

    def from_numpy(self, keys):
        return self.jax.device_put(keys, self.device)

    def to_numpy(self, array):
        assert isinstance(array, self.jax.Array)
        assert array.devices() == {self.device}
        return np.asarray(array)
