// What waves with different jobs need: bulk copies, and barriers that not all waves meet. Only
// sm_90 has them, and `cpu` as a model.
//
//   PhaseBarrier          in LDS. A phase ends when enough lanes have arrived and the bytes that
//                         they announced have landed. wait(parity) is for the phase of that parity
//   loadBox(), storeBox() one box of a TensorMap, started by one lane
//   addBox()              a store that adds FP32 elements, each atomically
//   prefetchBox()         brings one to L2, which is coherent, so it may come at any time
//   commitStores()        closes a group of stores, and awaitStores<N>() waits until at most N of
//                         this lane's groups still read LDS
//   fenceForBulk()        between a lane's writes to LDS and a store or a wgmma that reads them
//   syncWave()            orders the lanes of one wave
//   Turn                  lets two groups of waves alternate
//   kHasClusters          if so, loadBoxForPair() also fills the partner workgroup's LDS, and
//                         storeIn() writes to that of any workgroup of the cluster
//   clusterBarrier()      barrier() for all workgroups of the cluster
//   setRegisters<N>()     trades registers among groups of four waves
//   settled(value)        is computed here, so that its inputs' registers are free from here on
//   awaitEarlierKernels() comes before any access to global memory, since a kernel with tensor maps
//                         may start while the one before it still runs
#pragma once

#include <rocm_ck/device/primitives/vector.hpp>
#include <rocm_ck/tensor_map.hpp>

namespace rocm_ck::device {

using detail::TensorMap;

/// The first element of a box.
struct BoxCorner {
    int col;
    int row;
    int plane = 0;
    int volume = 0;
};

} // namespace rocm_ck::device

#if defined(__NVPTX__)
#include <rocm_ck/device/primitives/nvptx_bulk.hpp>
#else
#include <rocm_ck/device/primitives/cpu_bulk.hpp>
#endif
