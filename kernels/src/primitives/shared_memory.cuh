// The block's dynamic shared memory. The host sets its size at launch, and each kernel defines its layout.
#pragma once

extern __shared__ uint4 shared_memory[];
