// The training kernel, with one block per node, and the kernel that samples for the models that the host fits.
#include "primitives/dependent_launch.cuh"
#include "train/train_node.cuh"

// The host plans the root, because that plan depends on the length alone. `plan_batch` plans all other nodes.
struct TrainPlan {
  Node root;
  u64 root_tile_state_count;
  u32 is_root;
  u32 max_node_count;  // the blocks from this index on clear the tile states
};

extern "C" __global__ void __launch_bounds__(1024)
    train_nodes(const __grid_constant__ KernelParams params, const __grid_constant__ TrainPlan plan) {
  wait_for_previous_kernel();
  const u32 block = blockIdx.x;
  if (IS_PAIR && block >= plan.max_node_count) {
    return clear_tile_states(params, plan.is_root ? plan.root_tile_state_count : params.control->tile_state_count,
                             block - plan.max_node_count, gridDim.x - plan.max_node_count);
  }
  if (!plan.is_root && block >= params.control->node_count) return;

  const Node& node = load_shared_node(plan.is_root ? plan.root : params.nodes[block]);
  if (plan.is_root && threadIdx.x == blockDim.x - 1) {
    *params.control = {};
    *params.wave = {/*first_node=*/0, /*node_count=*/1, /*first_bucket=*/0, node.bucket_count, node.block_count};
    params.nodes[0] = node;
  }
  train_node(params, node, block);
}

// Writes `root.sample_count` words to the start of the scratch, one per thread.
extern "C" __global__ void draw_root_sample(const __grid_constant__ KernelParams params,
                                            const __grid_constant__ Node root) {
  const u32 stratum = blockIdx.x * blockDim.x + threadIdx.x;
  if (stratum >= root.sample_count) return;
  const StratifiedSampler sampler(root.sample_count, root.span.len, root.seed);
  Record records[] = {params.user.load_input_record(sampler.get_sample_index(stratum))};
  params.user.encode_records(records);
  ((Word*)params.scratch)[stratum] = WordRange(root).project(records[0].get_sort_key());
}
